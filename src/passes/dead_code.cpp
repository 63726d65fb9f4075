// Drops what no effect depends on.
//
//   before                                      after
//   %s, %t = loop %n, 0, 0 (%k, %a, %b) {       %s = loop %n, 0 (%k, %a) {
//     %a2 = add %a, %k                            %a2 = add %a, %k
//     %b2 = mul %b, %a                            yield %a2
//     yield %a2, %b2                            }
//   }                                           result @out %s
//   result @out %s
//
// Liveness starts from the effects, so a value that only feeds itself is dead too.
#include "passes/dead_code.hpp"

#include <utility>

#include "analysis/uses.hpp"
#include "passes/pass.hpp"

namespace cellwise::passes {
namespace {

using namespace ir;

class DeadCode : public Rewriter {
 public:
  DeadCode(const Function& source, Builder& builder, const analysis::Liveness& live)
      : Rewriter(source, builder), live_(live) {}

 private:
  Exprs rewrite(const Node& node) override {
    if (!live_[source.id_of(node)]) return {};
    if (node.op == Op::branch) return rewrite_branch(node);
    if (node.op == Op::loop) return rewrite_loop(node);
    if (node.op != Op::exit) return copy(node);
    builder.exit(mapped(node.operands[0]), kept(*loop_, std::span(node.operands).subspan(1)));
    return {};
  }

  /// Of values that correspond to the node's results, those whose result is live.
  Exprs kept(const Node& node, std::span<const ValueId> values) const {
    Exprs live;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (live_[node.results[i]]) live.push_back(mapped(values[i]));
    }
    return live;
  }

  /// The reverse of `kept`, for one or more sets of results in a row.
  Exprs spread(const Node& node, std::span<const Expr> live, int sets = 1) const {
    Exprs all;
    auto next = live.begin();
    for (int set = 0; set < sets; ++set) {
      for (const ValueId result : node.results) all.push_back(live_[result] ? *next++ : Expr{});
    }
    return all;
  }

  Exprs run_region(const Node& node, int which, const Exprs& arguments) {
    inline_region(node.regions[which], arguments);
    return kept(node, source[node.regions[which]].yields);
  }

  Exprs rewrite_branch(const Node& node) {
    return spread(node, builder.branch(
                            mapped(node.operands[0]), [&] { return run_region(node, 0, {}); },
                            [&] { return run_region(node, 1, {}); }));
  }

  Exprs rewrite_loop(const Node& node) {
    const Exprs initial = kept(node, std::span(node.operands).subspan(1));
    const Exprs operands = joined({mapped(node.operands[0])}, initial);
    const std::vector<Type> types = types_of(initial);
    Node made{.op = Op::loop, .flags = node.flags, .operands = ids_of(operands)};

    const Node* outer = std::exchange(loop_, &node);
    made.regions.push_back(build_region(builder, types_of(operands), [&](const Exprs& received) {
      return run_region(node, 0,
                        joined({received[0]}, spread(node, std::span(received).subspan(1))));
    }));
    loop_ = outer;
    if (node.is_regroupable_loop()) {
      made.regions.push_back(build_region(builder, joined(types, types), [&](const Exprs& both) {
        return run_region(node, 1, spread(node, both, 2));
      }));
      made.regions.push_back(
          build_region(builder, {}, [&](const Exprs&) { return run_region(node, 2, {}); }));
    }
    return spread(node, builder.append(std::move(made), types));
  }

  const analysis::Liveness& live_;
  const Node* loop_ = nullptr;
};

}  // namespace

Function remove_dead_code(Function function) {
  const analysis::Liveness live(function);
  return live.all_live() ? std::move(function) : rewrite_with<DeadCode>(function, live);
}

}  // namespace cellwise::passes
