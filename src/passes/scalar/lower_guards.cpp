// Makes the limits of guarded and capped loops explicit.
//
//   before                          after
//   loop !guarded %limit {          %line = load @status runaway_line
//     exit %done                    %ran_out = loop (%line == 0 ? %limit : 0), true {
//   }                                 exit %done, false
//                                     yield true
//                                   }
//                                   store @status (%line == 0 and %ran_out), 15, runaway_line
//
// Once any cell has reported a runaway, every guarded loop that starts later is skipped, so the
// launch ends soon. Its results are then never read. A capped loop only raises its notice.
#include <utility>

#include "passes/pass.hpp"
#include "passes/scalar.hpp"
#include "passes/scalar/report.hpp"
#include "plan/plan.hpp"

namespace cellwise::passes {
namespace {

using namespace ir;

class GuardLowering : public Rewriter {
 public:
  GuardLowering(const Function& source, Builder& builder, const Memory& status)
      : Rewriter(source, builder), status_(status), capped_(builder) {}

  void run() {
    const MemoryId status = builder.declare(status_);
    const Expr word = builder.index(plan::Status::runaway_line);
    const Expr reported = builder.load(status, {word}).to(Type::i32);
    line_ = builder.local(Type::i32);
    builder.store(line_, {}, reported);
    Rewriter::run();
    if (has_guard_) {
      const Expr line = builder.load(line_, {});
      // If the loops move into an earlier step, `reported` is read again here and may have been set
      // since. A cell that did not run away must not clear it.
      builder.store(status, {word}, line.to(Type::i64), unequal(line, reported) & unequal(line, 0));
    }
    capped_.notify(status_, plan::Status::loop_capped);
  }

 private:
  Exprs rewrite(const Node& node) override {
    if (node.op == Op::exit && in_limited_loop_) {
      return copy(node, joined(mapped(node.operands), {builder.boolean(false)}));
    }
    if (node.op != Op::loop) return copy(node);
    const bool outer = std::exchange(in_limited_loop_, is_limited(node));
    Exprs results = is_limited(node) ? rewrite_limited(node) : copy(node);
    in_limited_loop_ = outer;
    return results;
  }

  Exprs rewrite_limited(const Node& node) {
    const auto is_running = [&] { return equal(builder.load(line_, {}), 0); };
    Expr count = mapped(node.operands[0]);
    if (node.flags.guarded) {
      count = builder.select(is_running(), count, builder.constant(count.type(), 0));
    }
    const Exprs flag{builder.boolean(true)};
    const Builder::Round round = [&](Expr index, const Exprs& carried) {
      const Exprs arguments = joined({index}, slice(carried, 0, node.results.size()));
      return joined(inline_region(node.regions[0], arguments), flag);
    };
    Exprs results =
        builder.loop(count, joined(mapped(std::span(node.operands).subspan(1)), flag), round);
    const Expr ran_out = results.back();
    results.pop_back();
    if (node.flags.guarded) {
      const Expr line = builder.constant(Type::i32, node.location.line + 1);
      builder.store(line_, {}, line, ran_out & is_running());
      has_guard_ = true;
    } else {
      capped_.raise(ran_out);
    }
    return results;
  }

  const Memory& status_;
  Report capped_;
  MemoryId line_ = MemoryId::none;
  bool in_limited_loop_ = false;
  bool has_guard_ = false;
};

}  // namespace

Function lower_guards(Function function, const Memory& status) {
  if (std::ranges::none_of(function.nodes, is_limited)) return function;
  return rewrite_with<GuardLowering>(function, status);
}

}  // namespace cellwise::passes
