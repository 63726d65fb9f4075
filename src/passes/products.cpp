#include "passes/products.hpp"

#include "analysis/loops.hpp"
#include "passes/pass.hpp"
#include "passes/pipeline.hpp"

namespace cellwise::passes {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Function;
using ir::Node;
using ir::Op;
using ir::ValueId;

/// Whether the value is the running product, times at most one term, under conditions on terms.
bool multiplies_once(const Function& step, const analysis::Variation& variation, const Node& loop,
                     ValueId value) {
  const ValueId product = step[loop.regions[0]].parameters[1];
  const auto is_term = [&](ValueId other) { return !variation.with_carried(other, loop); };
  if (const Node* choice = step.definition(value, Op::select)) {
    const std::vector<ValueId>& operands = choice->operands;
    return is_term(operands[0]) && (operands[1] == product || operands[2] == product) &&
           multiplies_once(step, variation, loop, operands[operands[1] == product ? 2 : 1]);
  }
  const Node* next = step.definition(value, Op::mul);
  return next != nullptr && ((next->operands[0] == product && is_term(next->operands[1])) ||
                             (next->operands[1] == product && is_term(next->operands[0])));
}

bool is_float_product(const Function& step, const Node& loop) {
  if (loop.op != Op::loop || loop.parent != ir::RegionId::body || loop.results.size() != 1 ||
      loop.is_regroupable_loop() || !step.constant(loop.operands[0])) {
    return false;
  }
  const Type type = step.type(loop.result());
  const Node* next = step.definition(step[loop.regions[0]].yields[0]);
  return (type == Type::f32 || type == Type::f64) && next != nullptr &&
         (next->op == Op::mul || next->op == Op::select) && analysis::is_plain_loop(step, loop) &&
         multiplies_once(step, analysis::Variation(step), loop, next->result());
}

class ProductBounder : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Exprs with_bounds(Expr factor) {
    const Expr size = builder.apply(Op::abs, {factor});
    return {factor, maximum(size, 1), minimum(size, 1)};
  }

  Exprs rewrite(const Node& node) override {
    if (!is_float_product(source, node)) return copy(node);
    const Type type = source.type(node.result());
    const Expr one = builder.constant(type, 1);
    const auto merge = [](const Exprs& both) {
      return Exprs{both[0] * both[3], both[1] * both[4], both[2] * both[5]};
    };
    const auto round = [&](const Exprs& given) {
      const Expr factor = inline_region(node.regions[0], {given[0], one})[0];
      return merge(joined(slice(given, 1, 3), with_bounds(factor)));
    };
    const Exprs operands =
        joined({mapped(node.operands[0])}, with_bounds(mapped(node.operands[1])));
    const Exprs tried = builder.append(
        {.op = Op::loop,
         .operands = ids_of(operands),
         .regions = {build_region(builder, types_of(operands), round),
                     build_region(builder, std::vector(6, type), merge),
                     build_region(builder, {}, [&](const Exprs&) { return Exprs(3, one); })}},
        std::vector(3, type));
    const double limit = type == Type::f32 ? 0x1p120 : 0x1p1000;
    return builder.branch((tried[1] < limit) & (tried[2] > 1 / limit),
                          [&] { return Exprs{tried[0]}; }, [&] { return copy(node); });
  }
};

}  // namespace

std::optional<Function> bound_products(const Function& step) {
  const auto is_one = [&](const Node& node) { return is_float_product(step, node); };
  if (step.math == Math::strict || std::ranges::none_of(step.nodes, is_one)) return {};
  return tidy(rewrite_with<ProductBounder>(step));
}

}  // namespace cellwise::passes
