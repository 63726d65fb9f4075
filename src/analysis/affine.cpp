#include "analysis/affine.hpp"

#include <algorithm>

namespace cellwise::analysis {
namespace {

/// Adds factor * amount, and says whether the total stays small enough to negate and to add to.
bool accumulate(std::int64_t& total, std::int64_t amount, std::int64_t factor) {
  constexpr std::int64_t limit = std::int64_t{1} << 62;
  return !__builtin_mul_overflow(amount, factor, &amount) &&
         !__builtin_add_overflow(total, amount, &total) && total > -limit && total < limit;
}

}  // namespace

std::int64_t Affine::coefficient(ir::ValueId atom) const {
  const auto term = std::ranges::find(terms, atom, &Term::atom);
  return term == terms.end() ? 0 : term->coefficient;
}

Affine Affine::without(ir::ValueId atom) const {
  Affine rest = *this;
  std::erase_if(rest.terms, [atom](const Term& term) { return term.atom == atom; });
  return rest;
}

std::optional<Affine> add_multiple(const Affine& left, const Affine& right, std::int64_t factor) {
  Affine sum{left.constant};
  if (!accumulate(sum.constant, right.constant, factor)) return std::nullopt;
  sum.terms.reserve(left.terms.size() + right.terms.size());
  auto next = left.terms.begin();
  for (const auto& [atom, coefficient] : right.terms) {
    while (next != left.terms.end() && next->atom < atom) sum.terms.push_back(*next++);
    std::int64_t total = next != left.terms.end() && next->atom == atom ? next++->coefficient : 0;
    if (!accumulate(total, coefficient, factor)) return std::nullopt;
    if (total != 0) sum.terms.push_back({atom, total});
  }
  sum.terms.insert(sum.terms.end(), next, left.terms.end());
  return sum;
}

ir::Expr emit(const Affine& form, ir::Builder& builder, Type type,
              const std::function<ir::Expr(ir::ValueId atom)>& value_of) {
  ir::Expr sum;
  for (const auto& [atom, coefficient] : form.terms) {
    const ir::Expr value = value_of(atom).to(type);
    const bool subtracts = sum.defined() && coefficient < 0;
    const std::int64_t factor = subtracts ? -coefficient : coefficient;
    const ir::Expr term = factor == 1 ? value : factor == -1 ? -value : value * factor;
    sum = !sum.defined() ? term : subtracts ? sum - term : sum + term;
  }
  if (!sum.defined()) return builder.constant(type, form.constant);
  return form.constant == 0 ? sum : sum + form.constant;
}

}  // namespace cellwise::analysis
