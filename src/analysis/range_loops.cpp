// The ranges of carried values. Each starts as its initial value and grows until a walk of the loop
// confirms it. An accumulator jumps straight to initial + rounds * term; anything else that keeps
// growing climbs a short ladder of limits.
#include <algorithm>
#include <cmath>

#include "analysis/range_solver.hpp"

namespace cellwise::analysis {

using ir::Node;
using ir::Op;
using ir::ValueId;

namespace {

constexpr int most_walks = 16;
constexpr int exact_revisions = 2;

Interval combine(Op op, const Interval& a, const Interval& b) {
  const Interval operands[] = {a, b};
  return apply(op, Type::f64, Type::f64, operands);
}

double next_rung(double value) {
  for (const double rung : {0., 0x1p30 - 1, 0x1p31, 0x1p32 - 1, 0x1p52}) {
    if (value <= rung) return rung;
  }
  return Interval{}.high;
}

Interval widened(const Interval& old, Interval range) {
  if (range.low < old.low) range.low = -next_rung(-range.low);
  if (range.high > old.high) range.high = next_rung(range.high);
  return range;
}

/// A fraction's range depends on the order of its sums, and a partial result's on how it is split.
bool is_tracked(const Node& loop, Type type) {
  return !loop.is_regroupable_loop() && type != Type::f32 && type != Type::f64;
}

}  // namespace

void Ranges::Solver::solve_loop(const Node& loop, Facts facts) {
  if (!exit_results_.empty()) return walk_loop(loop, facts);

  carried_.clear();
  phase_ = Phase::widening;
  int walks = 0;
  do {
    if (++walks == most_walks) phase_ = Phase::giving_up;
    settled_ = true;
    walk_loop(loop, facts);
  } while (!settled_);

  const auto is_loose = [](const auto& entry) {
    return entry.second.needed != entry.second.assumed;
  };
  if (phase_ == Phase::widening && std::ranges::any_of(carried_, is_loose)) {
    phase_ = Phase::narrowing;
    walk_loop(loop, facts);
  }
}

void Ranges::Solver::walk_loop(const Node& loop, Facts facts) {
  const ir::Region& body = function[loop.regions[0]];
  const std::size_t count = loop.results.size();
  const Interval rounds = of(loop.operands[0], facts, query_depth);

  std::vector<Interval> initial(count);
  for (std::size_t i = 0; i < count; ++i) {
    const ValueId parameter = body.parameters[i + 1];
    initial[i] = of(loop.operands[i + 1], facts, query_depth);
    Interval range = Interval::of(function.type(parameter));
    if (is_tracked(loop, function.type(parameter)) && phase_ != Phase::giving_up) {
      Carried& carried = carried_[parameter];
      if (phase_ == Phase::widening) {
        const Interval reach = hull(initial[i], combine(Op::add, initial[i], carried.total.step));
        carried.assumed = intersect(range, hull(carried.assumed, reach));
      }
      range = phase_ == Phase::narrowing ? carried.needed : carried.assumed;
    }
    define(parameter, range, facts);
  }

  const ValueId index = body.parameters[0];
  const Interval indices{0, std::max(rounds.high - 1, 0.)};
  define(index, indices, facts);
  Facts inside = assume_less(facts, index, loop.operands[0], true, true);
  if (const auto first = add_multiple({-1}, known[at(loop.operands[0])].form, 1)) {
    inside = assume_nonnegative(inside, *first);
  }

  exit_results_.emplace_back(count, Interval::none());
  const Facts end = walk(loop.regions[0], inside);
  for (const ir::RegionId merge : std::span(loop.regions).subspan(1)) {
    for (const ValueId parameter : function[merge].parameters) {
      define(parameter, Interval::of(function.type(parameter)), facts);
    }
    walk(merge, facts);
  }
  const std::vector<Interval> exits = std::move(exit_results_.back());
  exit_results_.pop_back();

  for (std::size_t i = 0; i < count; ++i) {
    const Type type = function.type(loop.results[i]);
    Interval result = Interval::of(type);
    if (is_tracked(loop, type)) {
      const Interval next = of(body.yields[i], end, query_depth);
      if (phase_ == Phase::widening) revise(loop, i, initial[i], next, indices.high);
      result = hull(hull(initial[i], next), exits[i]);
    }
    define(loop.results[i], result, facts);
  }
}

void Ranges::Solver::revise(const Node& loop, std::size_t position, const Interval& initial,
                            const Interval& next, double rounds) {
  const ir::Region& body = function[loop.regions[0]];
  const ValueId parameter = body.parameters[position + 1];
  growths_.clear();
  const Growth round = next.is_empty() ? Growth{} : growth(body.yields[position], parameter);
  const Interval drift = combine(Op::mul, hull(round.step, {0, 0}), {0, rounds});

  Carried& carried = carried_[parameter];
  carried.total = {drift, combine(Op::add, round.reset, drift)};
  const Interval reach = hull(combine(Op::add, initial, drift), carried.total.reset);
  const Interval by_rounds = hull(initial, next);
  const bool accumulates = reach.is_exact() && drift.is_exact() && !round.step.within(0, 0);

  const Interval by_growth =
      accumulates ? intersect(reach, Interval::of(function.type(parameter))) : by_rounds;
  carried.needed = by_rounds.within(carried.assumed) ? intersect(by_rounds, by_growth) : by_growth;
  if (carried.needed.within(carried.assumed)) return;
  settled_ = false;
  Interval grown = hull(carried.assumed, carried.needed);
  if (++carried.revisions > exact_revisions) grown = widened(carried.assumed, grown);
  carried.assumed = intersect(grown, Interval::of(function.type(parameter)));
}

Ranges::Solver::Growth Ranges::Solver::growth(ValueId value, ValueId carried) {
  if (value == carried) return {.step = {0, 0}};
  const Growth unrelated{.reset = known[at(value)].range};
  if (value < carried) return unrelated;
  if (const auto found = growths_.find(value); found != growths_.end()) return found->second;
  const Growth derived = derive_growth(value, carried);
  return growths_[value] = derived.step.is_empty() ? unrelated : derived;
}

Ranges::Solver::Growth Ranges::Solver::derive_growth(ValueId value, ValueId carried) {
  Growth result;
  const auto include = [&](ValueId choice) {
    const Growth other = growth(choice, carried);
    result = {hull(result.step, other.step), hull(result.reset, other.reset)};
  };
  const auto plus = [&](Op op, ValueId base, const Interval& amount) {
    const Growth from = growth(base, carried);
    return Growth{combine(op, from.step, amount), combine(op, from.reset, amount)};
  };

  const std::uint32_t position = function[value].position;
  const Node* node = function.definition(value);
  if (node == nullptr) {
    const auto inner = carried_.find(value);
    if (inner == carried_.end()) return {};
    const Node& loop = function[function[function[value].region].owner];
    result = plus(Op::add, loop.operands[position], inner->second.total.step);
    result.reset = hull(result.reset, inner->second.total.reset);
    return result;
  }

  const std::vector<ValueId>& operands = node->operands;
  switch (node->op) {
    case Op::add:
    case Op::sub:
      if (known[at(value)].wraps) break;
      result = plus(node->op, operands[0], known[at(operands[1])].range);
      if (node->op == Op::add && result.step.is_empty()) {
        result = plus(Op::add, operands[1], known[at(operands[0])].range);
      }
      break;
    case Op::min:
    case Op::max:
    case Op::select:
      for (const ValueId choice : std::span(operands).last(2)) include(choice);
      break;
    case Op::branch:
      for (const ir::RegionId arm : node->regions) include(function[arm].yields[position]);
      break;
    case Op::loop:
      if (node->is_regroupable_loop()) break;
      include(operands[position + 1]);
      include(function[node->regions[0]].yields[position]);
      for (const Node* exit : ir::exits_of(function, *node)) include(exit->operands[position + 1]);
      break;
    default: break;
  }
  return result;
}

}  // namespace cellwise::analysis
