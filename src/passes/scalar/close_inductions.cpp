// Computes an integer that grows by the same step in every round from the loop's index.
//
//   before                               after
//   %end = loop %n, %p0 (%k, %p) {       loop %n (%k) {
//     %v = load @a true, %p                %v = load @a true, %p0 + %k * %w
//     yield %p + %w                      }
//   }                                    %end = %p0 + max(%n, 0) * %w
//
// Both sides wrap alike. A loop with exits still carries the value, for its result alone.
#include "passes/pass.hpp"
#include "passes/scalar.hpp"

namespace cellwise::passes {
namespace {

using namespace ir;

/// The sum or difference that steps a carried value by something from outside the loop.
const Node* step_of(const Function& function, const Node& loop, std::size_t position) {
  const Region& body = function[loop.regions[0]];
  const ValueId carried = body.parameters[position + 1];
  const Node* next = function.definition(body.yields[position]);
  if (next == nullptr || loop.is_regroupable_loop() || !is_integer(function.type(carried))) {
    return nullptr;
  }
  const auto steps = [&](int side) {
    return next->operands[side] == carried && !is_inside(function, next->operands[1 - side], loop);
  };
  const bool is_step =
      (next->op == Op::add && (steps(0) || steps(1))) || (next->op == Op::sub && steps(0));
  return is_step ? next : nullptr;
}

bool has_induction(const Function& function, const Node& node) {
  for (std::size_t i = 0; node.op == Op::loop && i < node.results.size(); ++i) {
    if (step_of(function, node, i) != nullptr) return true;
  }
  return false;
}

class InductionCloser : public LoopExtender {
 public:
  InductionCloser(const Function& source, Builder& builder) : LoopExtender(source, builder) {}

 private:
  Exprs rewrite(const Node& node) override {
    if (!has_induction(source, node)) return copy(node);
    const Expr count = mapped(node.operands[0]);
    Exprs results = extend_loop(node, count, {}, true, [&](const Exprs& parameters) {
      const Exprs carried = slice(parameters, 1, node.results.size());
      return inline_region(node.regions[0],
                           joined({parameters[0]}, after(node, parameters[0], carried)));
    });
    return exits_of(source, node).empty() ? after(node, maximum(count, 0), results) : results;
  }

  /// Replaces the inductions among `carried` by their values after some rounds.
  Exprs after(const Node& loop, Expr rounds, Exprs carried) {
    for (std::size_t i = 0; i < carried.size(); ++i) {
      const Node* next = step_of(source, loop, i);
      if (next == nullptr) continue;
      const Expr step = mapped(next->operands[is_inside(source, next->operands[0], loop) ? 1 : 0]);
      carried[i] = binary(next->op, mapped(loop.operands[i + 1]), rounds.to(step.type()) * step);
    }
    return carried;
  }
};

}  // namespace

Function close_inductions(Function function) {
  const auto needs_work = [&](const Node& node) { return has_induction(function, node); };
  if (std::ranges::none_of(function.nodes, needs_work)) return function;
  return rewrite_with<InductionCloser>(function);
}

}  // namespace cellwise::passes
