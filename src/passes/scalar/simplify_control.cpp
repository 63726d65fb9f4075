// Takes out of branches and loops what does not need them.
//
//   before                                   after
//   loop %n, %i0, %w (%k, %i, %same) {       loop %n, %i0 (%k, %i) {
//     branch %done { exit true, %i, %same }    exit %done, %i
//     ...                                      ...
//     yield %next, %same                       yield %next
//   }                                        }
//
// What follows an arm that always leaves needs no branch, and if that arm only computes a little
// it becomes a conditional exit, since arithmetic may be done early. A carried value that no path
// changes is its initial value, and a branch's result that both arms agree on is that value.
#include <unordered_map>

#include "passes/pass.hpp"
#include "passes/scalar.hpp"

namespace cellwise::passes {
namespace {

using namespace ir;

/// Whether all that the arm does before `exit` is a little arithmetic.
bool is_brief(const Function& function, RegionId arm, const Node& exit) {
  constexpr int most_operations = 4;
  const std::vector<NodeId>& nodes = function[arm].nodes;
  const auto end = std::ranges::find(nodes, function.id_of(exit));
  return end - nodes.begin() <= most_operations && std::all_of(nodes.begin(), end, [&](NodeId id) {
           return is_arithmetic(function[id].op) && !is_math_function(function[id].op);
         });
}

/// Of a branch that can be simplified, the arm that always leaves its loop.
std::optional<int> leaving_arm(const Function& function, const Node& node) {
  for (int arm = 0; node.op == Op::branch && arm < 2; ++arm) {
    const Node* exit = final_exit(function, node.regions[arm]);
    const bool is_bare = node.results.empty() && function[node.regions[1 - arm]].nodes.empty();
    if (exit != nullptr && (!is_bare || is_brief(function, node.regions[arm], *exit))) return arm;
  }
  return std::nullopt;
}

/// For each result or parameter that is only another value under a new name, that value.
class Copies {
 public:
  explicit Copies(const Function& function) : function_(function) {
    // Nodes come after those nested in them, so inner copies are known first.
    for (const Node& node : function.nodes) {
      if (node.op == Op::branch) find_in_branch(node);
      if (node.op == Op::loop) find_in_loop(node);
    }
  }

  bool empty() const { return originals_.empty(); }
  ValueId original(ValueId value) const {
    for (auto found = originals_.find(value); found != originals_.end();
         found = originals_.find(value)) {
      value = found->second;
    }
    return value;
  }

 private:
  void find_in_branch(const Node& node) {
    for (std::size_t i = 0; i < node.results.size(); ++i) {
      const ValueId first = original(function_[node.regions[0]].yields[i]);
      if (first == original(function_[node.regions[1]].yields[i])) {
        originals_.emplace(node.results[i], first);
      }
    }
  }

  void find_in_loop(const Node& node) {
    const Region& body = function_[node.regions[0]];
    const std::vector<const Node*> exits = exits_of(function_, node);
    for (std::size_t i = 0; i < node.results.size(); ++i) {
      const ValueId initial = original(node.operands[i + 1]);
      const ValueId parameter = body.parameters[i + 1];
      const auto is_same = [&](ValueId value) {
        return original(value) == parameter || original(value) == initial;
      };
      // A partial result of a regrouped loop starts from the identity instead.
      if (node.is_regroupable_loop() || !is_same(body.yields[i])) continue;
      originals_.emplace(parameter, initial);
      const auto keeps = [&](const Node* exit) { return is_same(exit->operands[i + 1]); };
      if (std::ranges::all_of(exits, keeps)) originals_.emplace(node.results[i], initial);
    }
  }

  const Function& function_;
  std::unordered_map<ValueId, ValueId> originals_;
};

class ControlSimplifier : public LoopExtender {
 public:
  ControlSimplifier(const Function& source, Builder& builder, const Copies& copies)
      : LoopExtender(source, builder), copies_(copies) {}

 private:
  Exprs rewrite(const Node& node) override {
    if (node.op == Op::branch) return resolved(node.results, rewrite_branch(node));
    if (node.op != Op::loop) return copy(node);
    const RegionId body = node.regions[0];
    const auto round = [&](const Exprs& parameters) {
      return inline_region(body, resolved(source[body].parameters, parameters));
    };
    return resolved(node.results, extend_loop(node, mapped(node.operands[0]), {}, true, round));
  }

  Exprs resolved(const std::vector<ValueId>& values, Exprs replacements) const {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const ValueId original = copies_.original(values[i]);
      if (original != values[i]) replacements[i] = mapped(original);
    }
    return replacements;
  }

  Exprs rewrite_branch(const Node& node) {
    const std::optional<int> arm = leaving_arm(source, node);
    if (!arm) return copy(node);
    const RegionId leaving = node.regions[*arm];
    const Node& exit = *final_exit(source, leaving);
    const auto leave = [&](Expr condition) {
      for (auto id = source[leaving].nodes.begin(); *id != source.id_of(exit); ++id)
        visit(source[*id]);
      builder.exit(condition, mapped(std::span(exit.operands).subspan(1)));
    };
    const Expr condition = *arm == 0 ? mapped(node.operands[0]) : !mapped(node.operands[0]);
    if (is_brief(source, leaving, exit)) {
      leave(condition);
    } else {
      builder.when(condition, [&] { leave(builder.boolean(true)); });
    }
    return inline_region(node.regions[1 - *arm], {});
  }

  const Copies& copies_;
};

}  // namespace

Function simplify_control(Function function) {
  const Copies copies(function);
  const auto leaves = [&](const Node& node) { return leaving_arm(function, node).has_value(); };
  if (copies.empty() && std::ranges::none_of(function.nodes, leaves)) return function;
  return rewrite_with<ControlSimplifier>(function, copies);
}

}  // namespace cellwise::passes
