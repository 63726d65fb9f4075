#include "schedule/contraction/cpu_extremum.hpp"

#include <algorithm>

#include "ir/evaluate.hpp"

namespace cellwise::schedule {

using namespace ir;

std::optional<Extremum> Extremum::of(const ContractionTerms& terms) {
  if (terms.carried.size() != 1 || !is_float(terms.carried[0]) || terms.operands.size() != 2)
    return {};
  const Region& body = terms.step[terms.loop.regions[0]];
  const auto is_extremum = [](const Node* node) {
    return node != nullptr && (node->op == Op::min || node->op == Op::max);
  };
  const Node* next = terms.step.definition(body.yields[0]);
  if (!is_extremum(next)) return {};
  const int carried = next->operands[0] == body.parameters[1] ? 0 : 1;
  const Node* term = terms.step.definition(next->operands[1 - carried]);
  if (next->operands[carried] != body.parameters[1] || term == nullptr ||
      (!is_extremum(term) && term->op != Op::add)) {
    return {};
  }
  const std::array operands{terms.operands[0].value, terms.operands[1].value};
  if (!std::ranges::is_permutation(term->operands, operands)) return {};
  return Extremum{next->op, term->op};
}

Expr Extremum::plain_round(Expr left, Expr right, Expr carried) const {
  const auto apply = [](Op op, Expr a, Expr b) {
    return op == Op::add ? a + b : a.builder->select(op == Op::min ? a < b : a > b, a, b);
  };
  return apply(keep, apply(combine, left, right), carried);
}

Expr Extremum::is_hazard(Expr bound) const {
  const Type type = bound.type();
  if (combine != Op::add) return bound.builder->boolean(false);
  return equal(bound, bound.builder->constant(keep == Op::min ? lowest(type) : highest(type)));
}

}  // namespace cellwise::schedule
