#include "analysis/sharing.hpp"

#include <algorithm>
#include <set>

#include "analysis/loops.hpp"

namespace cellwise::analysis {
namespace {

using ir::Node;
using ir::Op;
using ir::ValueId;

/// In operations. A cell pays this much to read a value from a table instead.
constexpr int table_cost = 8;
/// The search takes quadratic time.
constexpr std::size_t most_nodes = 2000;
constexpr int least_saving = 64;
constexpr std::int64_t least_cells = 1 << 14;

int cost_of(const Node& node) {
  if (is_math_function(node.op)) return 16;
  if (node.op == Op::div || node.op == Op::sqrt) return 4;
  return is_leaf(node.op) ? 0 : 1;
}

int cost_of(const ir::Function& step) {
  int cost = 0;
  for (const Node& node : step.nodes) cost += cost_of(node);
  return cost;
}

/// The cost of the nodes that the values need, or 0 if they cannot be moved to another step.
int cost_of(const ir::Function& step, const std::vector<ValueId>& values) {
  int cost = 0;
  for (const ir::NodeId id : needs_of(step, values)) {
    if (!is_pure(step, step[id])) return 0;
    cost += cost_of(step[id]);
  }
  return cost;
}

/// The values that do not vary along the axis, but feed something that does.
std::set<ValueId> frontier(const ir::Function& step, const Variation& variation, int axis) {
  const auto varies = [&](ValueId value) { return variation[value].with_axis(axis); };
  std::set<ValueId> values;
  for (const ir::NodeId id : step.body().nodes) {
    const std::vector<ValueId> inputs = inputs_of(step, step[id]);
    if (std::ranges::none_of(inputs, varies)) continue;
    for (const ValueId input : inputs) {
      if (!varies(input) && !is_leaf(step.definition(input)->op)) values.insert(input);
    }
  }
  return values;
}

}  // namespace

std::int64_t sharers(const ir::Cells& cells, Varies varies) {
  std::int64_t count = 1;
  for (int axis = 0; axis < 3; ++axis) count *= varies.with_axis(axis) ? 1 : cells[axis];
  return count;
}

bool may_share_values(const ir::Function& step) {
  return ir::count(*step.domain) >= least_cells && cost_of(step) >= least_saving;
}

std::vector<ValueId> costly_shared_values(const ir::Function& step, const Variation& variation) {
  const auto is_loop = [](const Node& node) { return node.op == Op::loop; };
  if (!may_share_values(step) || step.nodes.size() > most_nodes ||
      std::ranges::any_of(step.nodes, is_loop))
    return {};
  for (int axis = 0; axis < 3; ++axis) {
    if ((*step.domain)[axis] < 4) continue;
    std::vector<ValueId> values;
    for (const ValueId value : frontier(step, variation, axis)) {
      // Work that is the same in all cells is done once by every thread at most.
      if (variation[value].with_cell() && cost_of(step, {value}) > table_cost)
        values.push_back(value);
    }
    const auto saving = cost_of(step, values) - table_cost * std::ssize(values);
    if (saving >= least_saving && 2 * saving >= cost_of(step)) return values;
  }
  return {};
}

}  // namespace cellwise::analysis
