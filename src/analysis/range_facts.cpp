// What a condition says about values, and the bounds that follow for an affine form.
#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/range_solver.hpp"

namespace cellwise::analysis {

using ir::Node;
using ir::Op;
using ir::ValueId;

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Only this many of the newest facts are consulted, which keeps a query's cost constant.
constexpr int facts_consulted = 64;
constexpr int deepest_condition = 8;

/// The float next to `value` in the given direction.
double next_float(double value, double direction, Type type) {
  if (type != Type::f32) return std::nextafter(value, direction);
  const auto rounded = static_cast<float>(value);
  return rounded == value ? std::nextafter(rounded, static_cast<float>(direction)) : value;
}

std::int64_t floor_div(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

/// The form with `atom` replaced.
std::optional<Affine> substitute(const Affine& form, ValueId atom, const Affine& replacement) {
  return add_multiple(form.without(atom), replacement, form.coefficient(atom));
}

}  // namespace

std::uint64_t Ranges::Solver::marks(const Affine& form) {
  std::uint64_t all = 0;
  for (const Affine::Term& term : form.terms) all |= mark(term.atom);
  return all;
}

template <class Visit>
void Ranges::Solver::for_each(Facts facts, std::uint64_t marks, Visit visit) const {
  for (int seen = 0; seen < facts_consulted && (head(facts).marks & marks) != 0; ++seen) {
    visit(head(facts));
    facts = head(facts).rest;
  }
}

Ranges::Facts Ranges::Solver::push(Facts facts, Fact fact) {
  const Fact& rest = head(facts);
  fact.rest = facts;
  fact.form_marks = rest.form_marks | marks(fact.form);
  fact.marks = rest.marks | fact.form_marks | (fact.value == ValueId::none ? 0 : mark(fact.value));
  fact.impossible |= rest.impossible;
  facts_.push_back(std::move(fact));
  return static_cast<Facts>(facts_.size() - 1);
}

Interval Ranges::Solver::stated_range(ValueId value, Facts facts) const {
  Interval range = known[at(value)].range;
  for_each(facts, mark(value), [&](const Fact& fact) {
    if (fact.value == value && fact.kind == Fact::Kind::in_range) {
      range = intersect(range, fact.range);
    }
  });
  return range;
}

bool Ranges::Solver::is_nonzero(ValueId value, Facts facts) const {
  bool found = false;
  for_each(facts, mark(value), [&](const Fact& fact) {
    found |= fact.value == value && fact.kind == Fact::Kind::nonzero;
  });
  return found;
}

Ranges::Facts Ranges::Solver::assume_range(Facts facts, ValueId value, Interval range) {
  if (known[at(value)].integral) {
    range = {std::ceil(range.low), std::floor(range.high), range.may_be_nan};
  }
  const Interval old = stated_range(value, facts);
  range = intersect(range, old);
  if (range == old) return facts;
  return push(facts, {.value = value, .range = range, .impossible = range.is_empty()});
}

std::optional<std::pair<ValueId, std::int64_t>> Ranges::Solver::as_quotient(ValueId value) const {
  const Node* node = function.definition(value, Op::div);
  if (node == nullptr || !is_integer(function.type(value))) return std::nullopt;
  const Affine& divisor = known[at(node->operands[1])].form;
  if (!divisor.is_constant() || divisor.constant < 2) return std::nullopt;
  return std::pair(node->operands[0], divisor.constant);
}

Ranges::Facts Ranges::Solver::assume_nonnegative(Facts facts, const Affine& form, int depth) {
  const Interval range = sum_of_terms(form, facts);
  if (range.low >= 0) return facts;
  if (range.high < 0) return push(facts, {.impossible = true});

  if (form.terms.size() > 1) {
    facts = push(facts, {.kind = Fact::Kind::nonnegative, .form = form});
  } else if (const auto [atom, factor] = form.terms[0];
             static_cast<double>(std::abs(form.constant)) < exact_limit) {
    const auto limit = static_cast<double>(floor_div(form.constant, std::abs(factor)));
    facts = assume_range(facts, atom,
                         factor > 0 ? Interval{-limit, infinity} : Interval{-infinity, limit});
  }
  if (depth > 1) return facts;

  for (const auto& [atom, factor] : form.terms) {
    const Node* node = function.definition(atom);
    if (node == nullptr || !known[at(atom)].range.is_exact()) continue;
    if (node->op == Op::min || node->op == Op::max) {
      const auto first = substitute(form, atom, known[at(node->operands[0])].form);
      const auto second = substitute(form, atom, known[at(node->operands[1])].form);
      if (!first || !second) continue;
      // Below a minimum is below both operands. Below a maximum is below one of them.
      const bool both = (node->op == Op::min) == (factor > 0);
      if (both || sum_of_terms(*second, facts).high < 0) {
        facts = assume_nonnegative(facts, *first, depth + 1);
      }
      if (both || sum_of_terms(*first, facts).high < 0) {
        facts = assume_nonnegative(facts, *second, depth + 1);
      }
    } else if (const auto quotient = as_quotient(atom); quotient && factor == 1) {
      // rest + x / c >= 0 gives c * rest + x >= 0, once the quotient is known to round down.
      const auto [dividend, divisor] = *quotient;
      const Affine rest = form.without(atom);
      if (known[at(dividend)].range.low < 0 && sum_of_terms(rest, facts).high >= 0) continue;
      if (const auto scaled = add_multiple(known[at(dividend)].form, rest, divisor)) {
        facts = assume_nonnegative(facts, *scaled, depth + 1);
      }
    }
  }
  return facts;
}

/// `numbers` says that neither is NaN. Otherwise the order holds only if neither is.
Ranges::Facts Ranges::Solver::assume_less(Facts facts, ValueId left, ValueId right, bool strict,
                                          bool numbers) {
  const Interval a = of(left, facts, 0);
  const Interval b = of(right, facts, 0);
  const Type type = function.type(left);
  const bool integral = known[at(left)].integral && known[at(right)].integral;
  const bool by_form = integral && (!is_float(type) || (a.is_exact() && b.is_exact()));
  if (by_form) {
    if (auto gap = add_multiple(known[at(right)].form, known[at(left)].form, -1)) {
      gap->constant -= strict ? 1 : 0;
      return assume_nonnegative(facts, *gap);
    }
  }
  const bool steps = strict && is_float(type);
  if (numbers || !b.may_be_nan) {
    const double high = steps ? next_float(b.high, -infinity, type) : b.high;
    facts = assume_range(facts, left, {-infinity, high, !numbers});
  }
  if (numbers || !a.may_be_nan) {
    const double low = steps ? next_float(a.low, infinity, type) : a.low;
    facts = assume_range(facts, right, {low, infinity, !numbers});
  }
  return facts;
}

Ranges::Facts Ranges::Solver::assume_unequal(Facts facts, ValueId left, ValueId right) {
  const Known& a = known[at(left)];
  const Known& b = known[at(right)];
  const bool exact = !is_float(function.type(left)) || (a.range.is_exact() && b.range.is_exact());
  if (!a.integral || !b.integral || !exact) return facts;
  const std::optional<Affine> gap = add_multiple(b.form, a.form, -1);
  if (!gap) return facts;
  const Interval range = of(*gap, facts);
  if (range.low == 0) return assume_less(facts, left, right, true, true);
  if (range.high == 0) return assume_less(facts, right, left, true, true);
  if (b.form != Affine{}) return facts;
  return push(facts, {.kind = Fact::Kind::nonzero, .value = left});
}

/// `a && b` and `a || b` arrive as a choice of which one arm cannot give the assumed value.
Ranges::Facts Ranges::Solver::assume_choice(Facts facts, ValueId condition, ValueId if_true,
                                            ValueId if_false, bool holds, int depth) {
  const bool first = stated_range(if_true, facts).contains(holds);
  const bool second = stated_range(if_false, facts).contains(holds);
  if (first && second) return facts;
  return assume(assume(facts, condition, first, depth), first ? if_true : if_false, holds, depth);
}

Ranges::Facts Ranges::Solver::assume(Facts facts, ValueId condition, bool holds, int depth) {
  const double truth = holds ? 1 : 0;
  const Facts stated = assume_range(facts, condition, {truth, truth});
  const Node* node = function.definition(condition);
  if (stated == facts || head(stated).impossible) return stated;
  if (node == nullptr || ++depth > deepest_condition) return stated;
  facts = stated;

  const std::vector<ValueId>& operands = node->operands;
  switch (node->op) {
    case Op::bit_not: return assume(facts, operands[0], !holds, depth);
    case Op::bit_and:
    case Op::bit_or:
      if (holds != (node->op == Op::bit_and)) return facts;
      return assume(assume(facts, operands[0], holds, depth), operands[1], holds, depth);
    case Op::select:
      return assume_choice(facts, operands[0], operands[1], operands[2], holds, depth);
    case Op::branch: {
      const std::uint32_t position = function[condition].position;
      return assume_choice(facts, operands[0], function[node->regions[0]].yields[position],
                           function[node->regions[1]].yields[position], holds, depth);
    }
    case Op::lt:
    case Op::le: {
      const bool strict = (node->op == Op::lt) == holds;
      return assume_less(facts, operands[holds ? 0 : 1], operands[holds ? 1 : 0], strict, holds);
    }
    case Op::eq:
    case Op::ne:
      if (holds != (node->op == Op::eq)) return assume_unequal(facts, operands[0], operands[1]);
      facts = assume_less(facts, operands[0], operands[1], false, true);
      return assume_less(facts, operands[1], operands[0], false, true);
    default: return facts;
  }
}

Interval Ranges::Solver::sum_of_terms(const Affine& form, Facts facts) const {
  const auto constant = static_cast<double>(form.constant);
  Interval sum{constant, constant};
  double low_size = std::abs(constant);
  double high_size = low_size;
  for (const auto& [atom, coefficient] : form.terms) {
    const Interval range = stated_range(atom, facts);
    if (!range.has_numbers()) return range.may_be_nan ? Interval{} : Interval::none();
    const auto factor = static_cast<double>(coefficient);
    const double low = factor * (factor > 0 ? range.low : range.high);
    const double high = factor * (factor > 0 ? range.high : range.low);
    sum.low += low;
    sum.high += high;
    low_size += std::abs(low);
    high_size += std::abs(high);
  }
  constexpr double rounding = 0x1p-48;
  if (low_size >= exact_limit) sum.low -= low_size * rounding;
  if (high_size >= exact_limit) sum.high += high_size * rounding;
  return {std::isnan(sum.low) ? -infinity : sum.low, std::isnan(sum.high) ? infinity : sum.high};
}

/// Improves `best`, a lower bound on sign * form. Taking away a multiple of something nonnegative
/// leaves a form that is no greater, and whose own bound may be better because atoms cancel.
double Ranges::Solver::bound(Affine form, int sign, double best, Facts facts) const {
  constexpr int most_steps = 3;
  for (int step = 0; step < most_steps; ++step) {
    std::optional<Affine> improved;
    const auto take_away = [&](const Affine& nonnegative) {
      std::int64_t tried = 0;
      for (const auto& [atom, coefficient] : nonnegative.terms) {
        const std::int64_t times = sign * form.coefficient(atom) / coefficient;
        if (times <= 0 || std::exchange(tried, times) == times) continue;
        std::optional<Affine> rest = add_multiple(form, nonnegative, -sign * times);
        if (!rest) continue;
        const Interval range = sum_of_terms(*rest, facts);
        const double candidate = sign > 0 ? range.low : -range.high;
        if (candidate <= best) continue;
        best = candidate;
        improved = std::move(rest);
      }
    };

    for (const auto& [atom, coefficient] : form.terms) {
      const auto quotient = as_quotient(atom);
      if (!quotient || known[at(quotient->first)].range.low < 0) continue;
      // x - c * (x / c) lies in 0 .. c - 1.
      auto slack =
          add_multiple(known[at(quotient->first)].form, Affine::of(atom), -quotient->second);
      if (slack && sign * coefficient > 0) slack = add_multiple({quotient->second - 1}, *slack, -1);
      if (slack) take_away(*slack);
    }
    for_each(facts, head(facts).form_marks & marks(form), [&](const Fact& fact) {
      if (fact.kind == Fact::Kind::nonnegative) take_away(fact.form);
    });
    if (!improved) break;
    form = std::move(*improved);
  }
  return best;
}

Interval Ranges::Solver::of(const Affine& form, Facts facts) {
  if (head(facts).impossible) return Interval::none();
  const Interval range = sum_of_terms(form, facts);
  const auto is_quotient = [&](Affine::Term term) { return as_quotient(term.atom).has_value(); };
  const bool related = (head(facts).form_marks & marks(form)) != 0 ||
                       (form.terms.size() > 1 && std::ranges::any_of(form.terms, is_quotient));
  if (!related || !range.has_numbers()) return range;
  return intersect(range, {bound(form, 1, range.low, facts), -bound(form, -1, -range.high, facts)});
}

}  // namespace cellwise::analysis
