// Moves a test of a loop's index into its count.
//
//   before                                    after
//   loop 1000, 0 (%k, %s) {                   loop min(1000, %n), 0 (%k, %s) {
//     exit %n <= %k, %s                         yield %s + a[%k]
//     yield %s + a[%k]                        }
//   }
//
//   loop %n, 0 (%k, %s) {                     loop %n - %y, 0 (%j, %s) {
//     yield %y <= %k ? %s + a[%k] : %s          yield %s + a[%y + %j]
//   }                                         }
//
// The rounds that go would have changed nothing. If the loop's only exit gives other values than
// the carried ones, they are computed after the loop. The second form is taken only if the terms do
// not vary with the bound's axis: that is a scan, where the rest tile better with a fixed count.
#include <unordered_map>

#include "analysis/ranges.hpp"
#include "analysis/variation.hpp"
#include "passes/pass.hpp"
#include "passes/scalar.hpp"
#include "passes/scalar/loop_tests.hpp"

namespace cellwise::passes {
namespace {

using namespace ir;
using analysis::Affine;

/// A test that passes just while the index is below `limit`, is at least it, or differs from it.
struct Limit {
  enum class Kind : std::uint8_t { below, from, until };
  LoopTest test;
  Kind kind;
  Affine limit;
};

struct Change {
  std::vector<Limit> limits;
  const Node* moved_exit = nullptr;
};

class LimitFinder {
 public:
  explicit LimitFinder(const Function& function) : function_(function), uses_(function) {}

  Change find(const Node& loop) {
    Change change;
    const std::vector<const Node*> exits = exits_of(function_, loop);
    if (!has_effect(function_, loop) && exits.empty()) find_guards(loop, change);
    for (const LoopTest& test : tests_of(function_, uses_, loop)) {
      const bool moves = test.place != LoopTest::Place::head;
      if (moves && (exits.size() > 1 || !may_move(loop, *exits[0], test))) continue;
      const auto limit = limit_of(loop, test);
      if (!limit || limit->kind == Limit::Kind::from) continue;
      change.limits.push_back(*limit);
      if (moves) change.moved_exit = exits[0];
    }
    return change;
  }

 private:
  bool may_move(const Node& loop, const Node& exit, const LoopTest& test) const {
    const auto is_at_hand = [&](ValueId value) {
      return !is_inside(function_, value, loop) || function_.definition(value) == nullptr;
    };
    const auto& nodes = function_[loop.regions[0]].nodes;
    const auto first_effect = std::ranges::find_if(
        nodes, [&](NodeId id) { return has_effect(function_, function_[id]); });
    return *first_effect == function_.id_of(exit) && exit.operands[0] == test.condition &&
           std::ranges::all_of(std::span(exit.operands).subspan(1), is_at_hand);
  }

  /// Finds the tests under which alone any carried value changes.
  void find_guards(const Node& loop, Change& change) {
    const Region& body = function_[loop.regions[0]];
    std::optional<std::pair<ValueId, bool>> guard;
    std::vector<ValueId> updates;
    for (std::size_t i = 0; i < loop.results.size(); ++i) {
      const Node* choice = function_.definition(body.yields[i], Op::select);
      if (choice == nullptr) return;
      const bool holds = choice->operands[2] == body.parameters[i + 1];
      if (!holds && choice->operands[1] != body.parameters[i + 1]) return;
      if (guard && guard != std::pair(choice->operands[0], holds)) return;
      guard = {choice->operands[0], holds};
      updates.push_back(choice->operands[holds ? 1 : 2]);
    }
    if (!guard) return;
    for (const LoopTest& test : tests_in(function_, uses_, loop, guard->first, guard->second)) {
      const auto limit = limit_of(loop, test);
      if (!limit || limit->kind == Limit::Kind::until) continue;
      if (!variation_) variation_.emplace(function_);
      // Carried values vary with the test itself, so only what they are combined with counts.
      const auto shares_axis = [&](ValueId update) {
        const Node* node = function_.definition(update);
        return node != nullptr && std::ranges::any_of(node->operands, [&](ValueId term) {
                 return !variation_->with_carried(term, loop) &&
                        ((*variation_)[term].places & (*variation_)[test.condition].places) != 0;
               });
      };
      if (std::ranges::none_of(updates, shares_axis)) change.limits.push_back(*limit);
    }
  }

  std::optional<Limit> limit_of(const Node& loop, const LoopTest& test) {
    if (test.right == ValueId::none || !is_integer(function_.type(test.left))) return std::nullopt;
    if (!ranges_) ranges_.emplace(function_);
    const ValueId index = function_[loop.regions[0]].parameters[0];
    const auto gap = add_multiple(ranges_->affine(test.right), ranges_->affine(test.left), -1);
    const std::int64_t slope = gap ? gap->coefficient(index) : 0;
    if (slope != 1 && slope != -1) return std::nullopt;
    auto limit = add_multiple({}, gap->without(index), -slope);
    const auto is_outer = [&](Affine::Term term) { return !is_inside(function_, term.atom, loop); };
    if (!limit || !std::ranges::all_of(limit->terms, is_outer) ||
        !ranges_->of(*limit, ranges_->before(loop)).is_exact()) {
      return std::nullopt;
    }
    if (test.relation == Op::ne) return Limit{test, Limit::Kind::until, *limit};
    if ((test.relation == Op::le) == (slope < 0)) ++limit->constant;
    return Limit{test, slope < 0 ? Limit::Kind::below : Limit::Kind::from, *limit};
  }

  const Function& function_;
  analysis::Uses uses_;
  std::optional<analysis::Ranges> ranges_;
  std::optional<analysis::Variation> variation_;
};

class LoopTightener : public LoopExtender {
 public:
  LoopTightener(const Function& source, Builder& builder,
                const std::unordered_map<NodeId, Change>& changes)
      : LoopExtender(source, builder), changes_(changes) {}

 private:
  Exprs rewrite(const Node& node) override {
    if (const auto change = changes_.find(source.id_of(node)); change != changes_.end()) {
      return tighten(node, change->second);
    }
    const auto passed = node.results.empty() ? passed_.end() : passed_.find(node.results[0]);
    return passed != passed_.end() ? Exprs{builder.boolean(passed->second)} : copy(node);
  }

  Exprs tighten(const Node& loop, const Change& change) {
    const Expr count = mapped(loop.operands[0]);
    Expr first = builder.index(0);
    Expr end = count.to(Type::i64);
    for (const auto& [test, kind, form] : change.limits) {
      const Expr limit = emit(form, builder, Type::i64, [&](ValueId atom) { return mapped(atom); });
      if (kind == Limit::Kind::from) first = maximum(first, limit);
      if (kind == Limit::Kind::below) end = minimum(end, limit);
      if (kind == Limit::Kind::until) end = builder.select(limit < 0, end, minimum(end, limit));
      passed_[test.condition] = test.continues_if;
    }
    Exprs results = extend_loop(loop, end - first, {}, true, [&](Exprs parameters) {
      parameters[0] = (first + parameters[0]).to(count.type());
      return inline_region(loop.regions[0], parameters);
    });
    if (change.moved_exit == nullptr) return results;

    const Region& body = source[loop.regions[0]];
    const Expr rounds = maximum(end, 0);
    map(body.parameters[0], rounds.to(count.type()));
    for (std::size_t i = 0; i < results.size(); ++i) map(body.parameters[i + 1], results[i]);
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i] = builder.select(rounds < count.to(Type::i64),
                                  mapped(change.moved_exit->operands[i + 1]), results[i]);
    }
    return results;
  }

  const std::unordered_map<NodeId, Change>& changes_;
  std::unordered_map<ValueId, bool> passed_;
};

}  // namespace

Function tighten_loops(Function function) {
  if (!contains(function, Op::loop)) return function;
  LimitFinder finder(function);
  std::unordered_map<NodeId, Change> changes;
  for (const Node& node : function.nodes) {
    if (node.op != Op::loop) continue;
    Change change = finder.find(node);
    if (!change.limits.empty()) changes.emplace(function.id_of(node), std::move(change));
  }
  return changes.empty() ? std::move(function) : rewrite_with<LoopTightener>(function, changes);
}

}  // namespace cellwise::passes
