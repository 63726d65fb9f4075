#include "passes/algorithms/merges.hpp"

#include <algorithm>
#include <set>

#include "analysis/accumulation.hpp"
#include "passes/dead_code.hpp"
#include "passes/pass.hpp"

namespace cellwise::passes {
namespace {

using analysis::Accumulator;
using ir::Expr;
using ir::Exprs;
using ir::Node;
using ir::Op;
using Kind = Accumulator::Kind;

Expr beats(Op op, Expr challenger, Expr best) {
  return op == Op::min ? challenger < best : challenger > best;
}

/// A proved loop's accumulators, and the carried values added to remember when each was set.
struct Monoid {
  std::vector<Accumulator> rules;
  std::vector<int> stamped;   ///< For each added value, an accumulator whose round it holds.
  std::vector<int> stamp_of;  ///< For each accumulator, the carried value with its round, or -1.

  Monoid(std::vector<Accumulator> accumulators, Math math) : rules(std::move(accumulators)) {
    for (int slot = 0; slot < std::ssize(rules); ++slot) {
      const Kind kind = rules[slot].kind;
      // Only the sign of a zero tells one tied best from another.
      if (kind != Kind::payload && kind != Kind::latest &&
          (kind != Kind::best || math != Math::strict)) {
        stamp_of.push_back(-1);
        continue;
      }
      const auto twin = std::find_if(stamped.begin(), stamped.end(), [&](int other) {
        return kind == Kind::payload && rules[other] == rules[slot];
      });
      stamp_of.push_back(static_cast<int>(rules.size() + (twin - stamped.begin())));
      if (twin == stamped.end()) stamped.push_back(slot);
    }
  }

  bool prefers_later(int slot) const {
    return rules[slot].kind == Kind::latest || rules[slot].later_wins;
  }

  /// Whether the value to keep for `slot` is b's.
  Expr takes_second(int slot, const Exprs& a, const Exprs& b) const {
    const Accumulator& rule = rules[slot];
    const int stamp = stamp_of[slot];
    Expr on_tie = a[0].builder->boolean(false);
    if (stamp >= 0) on_tie = beats(prefers_later(slot) ? Op::max : Op::min, b[stamp], a[stamp]);
    if (rule.kind == Kind::latest) return on_tie;
    const Expr first = a[rule.leader], second = b[rule.leader];
    // Only an initial value can be NaN, and nothing replaces it.
    return beats(rule.op, second, first) | (equal(second, first) & on_tie) |
           unequal(second, second);
  }

  Exprs merge(ir::Builder& builder, const Exprs& a, const Exprs& b) const {
    Exprs merged = a;
    for (int slot = 0; slot < std::ssize(rules); ++slot) {
      if (rules[slot].kind == Kind::combined) {
        merged[slot] = binary(rules[slot].op, a[slot], b[slot]);
        continue;
      }
      const Expr second = takes_second(slot, a, b);
      for (const int part : {slot, stamp_of[slot]}) {
        if (part >= 0) merged[part] = builder.select(second, b[part], a[part]);
      }
    }
    return merged;
  }

  Exprs identity(ir::Builder& builder, const std::vector<Type>& types) const {
    Exprs values;
    for (const Accumulator& rule : rules) {
      values.push_back(builder.constant(analysis::identity_of(rule.op, types[values.size()])));
    }
    // The initial values have round -1, and must win a tie with the identity.
    for (const int slot : stamped) {
      values.push_back(builder.constant(types[values.size()], prefers_later(slot) ? -2 : 0));
    }
    return values;
  }
};

class MergeAttacher : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Exprs rewrite(const Node& node) override {
    if (!probed_.empty()) return probe(node);
    if (node.op != Op::loop || node.results.empty() || !is_near_top(node)) return copy(node);
    analysis::Accumulation proof = analysis::prove_accumulation(source, node);
    if (!proof.is_proved()) return copy(node);
    for (Accumulator& rule : proof.accumulators) {
      if (rule.kind == Kind::unchanged) rule.kind = Kind::latest;
    }
    const Monoid monoid(std::move(proof.accumulators), source.math);

    Exprs operands = mapped(node.operands);
    const Type stamp_type = operands[0].type() == Type::i32 ? Type::i32 : Type::i64;
    operands.resize(operands.size() + monoid.stamped.size(), builder.constant(stamp_type, -1));
    const std::vector<Type> types = ir::types_of({operands.begin() + 1, operands.end()});

    const std::size_t width = types.size();
    Node loop{.op = Op::loop, .flags = node.flags, .operands = ids_of(operands)};
    loop.flags.ordered = false;
    loop.regions = {
        build_region(builder, types_of(operands),
                     [&](const Exprs& given) { return stamped_round(node, monoid, given); }),
        build_region(builder, joined(types, types),
                     [&](const Exprs& both) {
                       return monoid.merge(builder, slice(both, 0, width),
                                           slice(both, width, width));
                     }),
        build_region(builder, {}, [&](const Exprs&) { return monoid.identity(builder, types); })};
    Exprs results = builder.append(std::move(loop), types);
    results.resize(node.results.size());
    return results;
  }

  Exprs stamped_round(const Node& loop, const Monoid& monoid, const Exprs& parameters) {
    const Exprs given(parameters.begin(), parameters.begin() + 1 + std::ssize(monoid.rules));
    Exprs next = inline_region(loop.regions[0], given);
    for (const int slot : monoid.stamped) {
      const Accumulator& rule = monoid.rules[slot];
      const Expr was_set = monoid.prefers_later(slot)
                               ? overwrites(loop, given, slot)
                               : beats(rule.op, next[rule.leader], given[1 + rule.leader]);
      const Expr stamp = parameters[1 + next.size()];
      next.push_back(builder.select(was_set, given[0].to(stamp.type()), stamp));
    }
    return next;
  }

  /// Deeper loops are never shared out.
  bool is_near_top(const Node& loop) const {
    const ir::NodeId owner = source[loop.parent].owner;
    return owner == ir::NodeId::none || source[owner].parent == ir::RegionId::body;
  }

  /// A round that does not set a value hands back whatever it is given, and one that does cannot
  /// hand back both 0 and 1.
  Expr overwrites(const Node& loop, Exprs arguments, int slot) {
    Expr differs = builder.boolean(false);
    probed_ = {source[loop.regions[0]].parameters[1 + slot]};
    for (const int value : {0, 1}) {
      Expr& given = arguments[1 + slot];
      given = builder.constant(given.type(), value);
      differs = differs | unequal(inline_region(loop.regions[0], arguments)[slot], given);
    }
    probed_.clear();
    return differs;
  }

  /// Repeats only the part of the round that the probed value flows through.
  Exprs probe(const Node& node) {
    const auto is_probed = [&](ir::ValueId value) { return probed_.contains(value); };
    const auto is_at_hand = [&](ir::ValueId value) { return builder.in_scope(mapped(value)); };
    if (std::ranges::any_of(inputs_of(source, node), is_probed)) {
      probed_.insert(node.results.begin(), node.results.end());
    } else if (std::ranges::all_of(node.results, is_at_hand)) {
      return mapped(node.results);
    }
    return copy(node);
  }

  std::set<ir::ValueId> probed_;
};

class MergeDropper : public ir::Rewriter {
 public:
  MergeDropper(const ir::Function& source, ir::Builder& builder,
               const std::function<bool(const Node&)>& is_chosen)
      : Rewriter(source, builder), is_chosen_(is_chosen) {}

 private:
  Exprs rewrite(const Node& node) override {
    if (!node.is_regroupable_loop() || is_chosen_(node)) return copy(node);
    Node written = node;
    written.regions.resize(1);
    written.flags.ordered = false;
    return copy(written);
  }

  const std::function<bool(const Node&)>& is_chosen_;
};

class Detacher : public ir::Rewriter {
 public:
  Detacher(const ir::Function& source, ir::Builder& builder, const Node& loop, bool reversed)
      : Rewriter(source, builder), loop_(loop), reversed_(reversed) {}

 private:
  Exprs rewrite(const Node& node) override {
    if (&node != &loop_) return copy(node);
    const Exprs operands = mapped(node.operands);
    const Exprs identity = inline_region(node.regions[2], {});
    const Exprs total = reversed_ ? run_backward(operands[0], identity)
                                  : copy(node, joined({operands[0]}, identity));
    return merge({operands.begin() + 1, operands.end()}, total);
  }

  Exprs merge(const Exprs& earlier, const Exprs& later) {
    return inline_region(loop_.regions[1], joined(earlier, later));
  }

  Exprs run_backward(Expr count, const Exprs& identity) {
    const Exprs operands = joined({count}, identity);
    const std::size_t width = identity.size();
    const bool commutes = analysis::rounds_commute(source, loop_);
    const auto round = [&](const Exprs& given) {
      const Exprs carried = slice(given, 1, width);
      const Exprs next = inline_region(
          loop_.regions[0], joined({count - 1 - given[0]}, commutes ? carried : identity));
      return commutes ? next : merge(next, carried);
    };
    const auto swapped = [&](const Exprs& both) {
      return merge(slice(both, width, width), slice(both, 0, width));
    };
    Node loop{.op = Op::loop, .flags = loop_.flags, .operands = ids_of(operands)};
    loop.regions = {build_region(builder, types_of(operands), round),
                    build_region(builder, types_of(joined(identity, identity)), swapped),
                    copy_region(loop_.regions[2], {})};
    return builder.append(std::move(loop), types_of(identity));
  }

  const Node& loop_;
  bool reversed_;
};

}  // namespace

ir::Function attach_merges(const ir::Function& step) { return rewrite_with<MergeAttacher>(step); }

ir::Function keep_merges(const ir::Function& step,
                         const std::function<bool(const Node&)>& is_chosen) {
  return remove_dead_code(rewrite_with<MergeDropper>(step, is_chosen));
}

ir::Function detach_initial(const ir::Function& step, const Node& loop, bool reversed) {
  return rewrite_with<Detacher>(step, loop, reversed);
}

}  // namespace cellwise::passes
