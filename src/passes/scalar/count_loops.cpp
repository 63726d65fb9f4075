// Gives a count to each guarded or capped loop that steps a whole number toward a fixed bound.
//
//   before                                     after
//   loop !guarded 100000001, %i0 (%k, %i) {    loop !guarded 100000001, %i0 (%_, %from) {
//     exit not (%i < %n), %i                     %end = loop (%ok ? %n - %i0 : 1), %from (%k, %_) {
//     ...                                          %i = add %from, %k
//     yield %i + 1                                 exit not (%ok or %i < %n), %i
//   }                                              ...
//                                                }
//                                                exit %ok or (the inner loop was left), %end
//                                                yield %end
//                                              }
//
// `%ok` says that the bound is finite, the step goes toward it, and nothing wraps or rounds on the
// way. Then the inner loop does all the rounds. Otherwise it does one at a time, under the guard
// and with the test as written. Where `%ok` is proven, here or by drop_guards, the outer loop goes.
// A plain inner loop is written twice instead, counted and then as it was for when `%ok` fails, so
// that one whose bound comes from data can still become a reduction.
#include <cmath>
#include <unordered_map>
#include <utility>

#include "ir/evaluate.hpp"
#include "passes/pass.hpp"
#include "passes/scalar.hpp"
#include "passes/scalar/loop_tests.hpp"

namespace cellwise::passes {
namespace {

using namespace ir;
using Place = LoopTest::Place;

bool counts_exactly(Type type) { return is_integer(type) || type == Type::whole; }

/// Sums of a few numbers within these limits neither wrap nor round in i64 or in `type`.
std::pair<std::int64_t, std::int64_t> limits_of(Type type) {
  const std::int64_t limit = std::int64_t{1} << (type == Type::f32 ? 24 : 50);
  if (is_float(type) || byte_size(type) == 8) return {is_unsigned(type) ? 0 : -limit, limit};
  return {lowest(type).as_integer(), highest(type).as_integer()};
}

/// A value that is `first` in round 0 and grows by `slope` (i64) in each round.
struct Line {
  Expr first;
  Expr slope;
};

class LoopCounter : public Rewriter {
 public:
  LoopCounter(const Function& source, Builder& builder)
      : Rewriter(source, builder), uses_(source) {}

 private:
  /// One attempt to count a loop by one of its tests. It emits code ahead of the loop.
  struct Attempt {
    const Node& loop;
    const LoopTest& test;
    Expr ok;
    Expr count{};
    std::vector<std::pair<std::size_t, Expr>> counters{};  ///< A parameter's position, its step.
    std::vector<std::pair<Line, Type>> paths{};            ///< What must stay within its type.
    std::unordered_map<ValueId, bool> invariant{};
    bool wraps = false;  ///< A whole counter passes through 32 bits.
    int budget = 200;
  };

  Exprs rewrite(const Node& node) override {
    if (node.op == Op::exit && reports_exit_) {
      return copy(node, joined(mapped(node.operands), {builder.boolean(true)}));
    }
    if (node.op == Op::loop) {
      const bool outer = std::exchange(reports_exit_, false);
      Exprs results = rewrite_loop(node);
      reports_exit_ = outer;
      return results;
    }
    Exprs results = copy(node);
    const auto passed = results.empty() ? passed_.end() : passed_.find(node.results[0]);
    if (passed != passed_.end()) {
      const auto [ok, continues_if] = passed->second;
      results[0] = builder.select(ok, builder.boolean(continues_if), results[0]);
    }
    return results;
  }

  Exprs rewrite_loop(const Node& loop) {
    if (!is_limited(loop)) return copy(loop);
    for (const LoopTest& test : tests_of(source, uses_, loop)) {
      Attempt attempt{loop, test, builder.boolean(true)};
      if (find_count(attempt) && attempt.ok.integer() != 0) return emit(attempt);
    }
    return copy(loop);
  }

  /// Emits the value ahead of the loop, if no round changes it.
  bool hoist(Attempt& attempt, ValueId value) {
    if (!is_inside(source, value, attempt.loop)) return true;
    if (const auto known = attempt.invariant.find(value); known != attempt.invariant.end()) {
      return known->second;
    }
    const Node* node = source.definition(value);
    // Reading early could report an edge that the loop as written never passes.
    const bool may_read = !attempt.test.is_guarded && node != nullptr &&
                          node->parent == attempt.loop.regions[0] && is_pure(source, *node);
    const bool moves = node != nullptr && (is_arithmetic(node->op) || node->op == Op::check ||
                                           may_read || is_cheap_choice(*node));
    const bool invariant = moves && std::ranges::all_of(inputs_of(source, *node), [&](ValueId in) {
                             return hoist(attempt, in);
                           });
    if (invariant) visit(*node);
    return attempt.invariant[value] = invariant;
  }

  bool is_cheap_choice(const Node& node) const {
    const auto is_empty = [&](RegionId arm) { return source[arm].nodes.empty(); };
    return node.op == Op::branch && std::ranges::all_of(node.regions, is_empty);
  }

  /// The value as i64, on condition that it is small.
  Expr small(Attempt& attempt, Expr value) {
    const Type type = value.type();
    if (is_float(type) || byte_size(type) == 8) {
      const auto [low, high] = limits_of(type);
      attempt.ok = attempt.ok & (value >= low) & (value <= high);
    }
    return value.to(Type::i64);
  }

  /// The x of JavaScript's `x | 0`.
  std::optional<ValueId> wrapped_whole(ValueId value) const {
    const Node* widened = source.definition(value, Op::convert);
    const Node* wrap =
        widened != nullptr ? source.definition(widened->operands[0], Op::wrap) : nullptr;
    if (wrap == nullptr || source.type(value) != Type::whole ||
        source.type(wrap->operands[0]) != Type::whole) {
      return std::nullopt;
    }
    return wrap->operands[0];
  }

  /// What has been added to `counter` to give `value`.
  std::optional<Expr> step_of(Attempt& attempt, ValueId value, ValueId counter) {
    if (value == counter) return builder.index(0);
    const Node* node = source.definition(value);
    if (node == nullptr || --attempt.budget < 0) return std::nullopt;
    const std::vector<ValueId>& operands = node->operands;
    if (node->op == Op::branch || node->op == Op::select) {
      const auto arm = [&](int which) {
        const ValueId given = node->op == Op::select
                                  ? operands[which + 1]
                                  : source[node->regions[which]].yields[source[value].position];
        return step_of(attempt, given, counter);
      };
      const auto first = arm(0);
      const auto second = arm(1);
      return first && second && first->id == second->id ? first : std::nullopt;
    }
    if (const auto unwrapped = wrapped_whole(value)) {
      attempt.wraps = true;
      return step_of(attempt, *unwrapped, counter);
    }
    if (node->op != Op::add && node->op != Op::sub) return std::nullopt;
    const bool swapped = node->op == Op::add && hoist(attempt, operands[0]);
    if (!swapped && !hoist(attempt, operands[1])) return std::nullopt;
    const auto before = step_of(attempt, operands[swapped ? 1 : 0], counter);
    if (!before) return std::nullopt;
    return binary(node->op, *before, small(attempt, mapped(operands[swapped ? 0 : 1])));
  }

  std::optional<Line> counter_line(Attempt& attempt, ValueId counter) {
    const Region& body = source[attempt.loop.regions[0]];
    const std::size_t position = source[counter].position;
    if (source[counter].region != attempt.loop.regions[0] || position == 0) return std::nullopt;
    const auto step = step_of(attempt, body.yields[position - 1], counter);
    if (!step) return std::nullopt;
    attempt.counters.emplace_back(position, *step);
    const Line line{mapped(attempt.loop.operands[position]), *step};
    if (attempt.wraps) {
      // A tail test lets the counter take one more step.
      attempt.paths.emplace_back(line, Type::i32);
      attempt.paths.emplace_back(Line{line.first + step->to(line.first.type()), *step}, Type::i32);
    }
    return line;
  }

  std::optional<Line> derive_line(Attempt& attempt, const Node& node) {
    const std::vector<ValueId>& operands = node.operands;
    const bool converts = node.op == Op::convert || node.op == Op::wrap;
    const bool is_linear = node.op == Op::add || node.op == Op::sub || node.op == Op::neg ||
                           node.op == Op::mul || converts;
    const Type type = source.type(node.result());
    if (!is_linear || (node.op != Op::convert && !counts_exactly(type))) return std::nullopt;
    const auto a = line_of(attempt, operands.front());
    const auto b = operands.size() == 1 ? a : line_of(attempt, operands.back());
    if (!a || !b) return std::nullopt;
    if (converts) {
      // The operand's own numbers must fit the new type too.
      attempt.paths.emplace_back(*a, type);
      return type == Type::boolean ? std::nullopt
                                   : std::optional(Line{a->first.to(type), a->slope});
    }
    if (node.op == Op::neg) return Line{-a->first, -a->slope};
    const Expr first = binary(node.op, a->first, b->first);
    if (node.op != Op::mul) {
      small(attempt, a->first);
      small(attempt, b->first);
      return Line{first, binary(node.op, a->slope, b->slope)};
    }
    constexpr double greatest_factor = 1 << 10;
    const auto factor = source.constant(operands[1]);
    if (!factor || !(std::abs(factor->as_double()) <= greatest_factor)) return std::nullopt;
    return Line{first, small(attempt, a->slope * factor->as_integer())};
  }

  std::optional<Line> line_of(Attempt& attempt, ValueId value) {
    if (hoist(attempt, value)) return Line{mapped(value), builder.index(0)};
    if (--attempt.budget < 0) return std::nullopt;
    const Node* node = source.definition(value);
    if (node == nullptr && !counts_exactly(source.type(value))) return std::nullopt;
    const auto line = node == nullptr ? counter_line(attempt, value) : derive_line(attempt, *node);
    if (line) attempt.paths.emplace_back(*line, source.type(value));
    return line;
  }

  bool find_count(Attempt& attempt) {
    const LoopTest& test = attempt.test;
    const Type type = source.type(test.left);
    if (type == Type::boolean) return false;
    auto left = line_of(attempt, test.left);
    auto right = test.right == ValueId::none ? Line{builder.constant(type, 0), builder.index(0)}
                                             : line_of(attempt, test.right);
    if (!left || !right || attempt.counters.empty()) return false;

    if (!counts_exactly(type)) {
      // One side is a whole number, so the other may be rounded without changing the answer.
      const auto rounded = [&](Expr value, bool up) {
        const Expr whole = builder.apply(up ? Op::ceil : Op::floor, {value});
        if (test.relation == Op::ne) attempt.ok = attempt.ok & equal(whole, value);
        return whole;
      };
      left->first = rounded(left->first, test.relation == Op::le);
      right->first = rounded(right->first, test.relation != Op::le);
    }
    const Expr start = small(attempt, left->first);
    Expr gap = small(attempt, right->first) - start;
    Expr speed = left->slope - right->slope;
    if (test.relation == Op::le) gap = gap + 1;
    if (test.relation == Op::ne) {
      gap = builder.select(speed < 0, -gap, gap);
      speed = builder.apply(Op::abs, {speed});
      attempt.ok = attempt.ok & (gap >= 0);
      if (speed.integer() != 1) attempt.ok = attempt.ok & equal(gap % speed, 0);
    }
    if (speed.integer() && *speed.integer() <= 0) return false;
    attempt.ok = attempt.ok & (speed > 0);

    const Expr passes = (gap + (speed - 1)) / speed;
    for (const auto& [line, within] : attempt.paths) keep_within(attempt, line, within, passes);
    const int more = test.place == Place::head ? 0 : test.place == Place::next ? 2 : 1;
    attempt.count = more == 0 ? passes : maximum(passes, 0) + more;
    return true;
  }

  /// Requires the line to stay in the type until the test fails.
  void keep_within(Attempt& attempt, const Line& line, Type type, Expr passes) {
    const auto [low, high] = limits_of(type);
    const Expr first = small(attempt, line.first);
    if (type != line.first.type()) attempt.ok = attempt.ok & (first >= low) & (first <= high);
    const auto slope = line.slope.integer();
    if (!slope || std::abs(*slope) > 1 << 10) {
      // Keeps the product below from wrapping.
      const Expr reach = passes.to(Type::f64) * line.slope.to(Type::f64);
      attempt.ok = attempt.ok & (builder.apply(Op::abs, {reach}) <= 0x1p60);
    }
    const Expr last = first + passes * line.slope;
    const Expr yes = builder.boolean(true);
    attempt.ok = attempt.ok & builder.select(line.slope > 0, last <= high, yes) &
                 builder.select(line.slope < 0, last >= low, yes);
  }

  /// Whether the test is all that leaves the loop, and no loop within would be doubled again.
  bool is_plain(const Attempt& attempt) const {
    bool is_innermost = true;
    source.walk(attempt.loop.regions[0],
                [&](const Node& node) { is_innermost &= !is_limited(node); });
    return is_innermost && attempt.test.place <= Place::tail &&
           exits_of(source, attempt.loop).size() == 1;
  }

  Exprs emit(const Attempt& attempt) {
    const Node& loop = attempt.loop;
    const Exprs initial = mapped(std::span(loop.operands).subspan(1));
    if (attempt.ok.integer() == 1) return emit_rounds(attempt, initial, false);
    if (is_plain(attempt)) {
      Attempt certain = attempt;
      certain.ok = builder.boolean(true);
      certain.count = builder.select(attempt.ok, attempt.count, builder.index(0));
      Exprs counted = emit_rounds(certain, initial, false);
      return builder.branch(attempt.ok, [&] { return counted; }, [&] { return copy(loop); });
    }
    const Builder::Round round = [&](Expr /*index*/, const Exprs& carried) {
      Exprs results = emit_rounds(attempt, carried, true);
      const Expr left = results.back();
      results.pop_back();
      builder.exit(attempt.ok | left, results);
      return results;
    };
    return builder.loop(mapped(loop.operands[0]), initial, round, loop.flags);
  }

  /// With `reports_exit`, one more result says whether an exit was taken.
  Exprs emit_rounds(const Attempt& attempt, const Exprs& initial, bool reports_exit) {
    const LoopTest& test = attempt.test;
    const Exprs flag = reports_exit ? Exprs{builder.boolean(false)} : Exprs{};
    const Builder::Round round = [&](Expr index, const Exprs& carried) {
      Exprs arguments = joined({index}, slice(carried, 0, initial.size()));
      for (const auto& [position, step] : attempt.counters) {
        const Expr from = initial[position - 1];
        arguments[position] = from + (index * step).to(from.type());
      }
      reports_exit_ = reports_exit;
      if (test.place <= Place::tail) passed_[test.condition] = {attempt.ok, test.continues_if};
      Exprs yields = inline_region(attempt.loop.regions[0], arguments);
      passed_.erase(test.condition);
      // Kept as a plain step, the counter's last value has a closed form.
      for (const auto& [position, step] : attempt.counters) {
        const Expr stepped = carried[position - 1] + step.to(carried[position - 1].type());
        yields[position - 1] = builder.select(attempt.ok, stepped, yields[position - 1]);
      }
      return joined(yields, flag);
    };
    return builder.loop(builder.select(attempt.ok, attempt.count, builder.index(1)),
                        joined(initial, flag), round);
  }

  analysis::Uses uses_;
  /// Tests that cannot fail while their loop's `ok` holds, and the value they then have.
  std::unordered_map<ValueId, std::pair<Expr, bool>> passed_;
  bool reports_exit_ = false;
};

}  // namespace

Function count_loops(Function source) {
  if (std::ranges::none_of(source.nodes, is_limited)) return source;
  return rewrite_with<LoopCounter>(source);
}

}  // namespace cellwise::passes
