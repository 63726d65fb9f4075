#include "analysis/contraction.hpp"

#include <algorithm>
#include <set>

#include "analysis/loops.hpp"

namespace cellwise::analysis {

using ir::Node;
using ir::Op;
using ir::ValueId;

namespace {

/// Whether the node only computes with its operands and with what its regions capture.
bool only_computes(const ir::Function& step, const Node& node) {
  bool computes = !reads_memory(node.op) && node.op != Op::loop;
  for (const ir::RegionId region : node.regions) {
    step.walk(region, [&](const Node& inner) {
      computes = computes && !reads_memory(inner.op) && inner.op != Op::loop;
    });
  }
  return computes;
}

/// The values that cannot be computed without the carried values. That includes every result of a
/// branch of which some result needs them.
std::set<ValueId> needing_carried(const ir::Function& step, const Node& loop) {
  const ir::Region& round = step[loop.regions[0]];
  std::set<ValueId> values(round.parameters.begin() + 1, round.parameters.end());
  for (const ir::NodeId id : round.nodes) {
    const auto is_one = [&](ValueId input) { return values.contains(input); };
    if (std::ranges::any_of(inputs_of(step, step[id]), is_one)) {
      values.insert(step[id].results.begin(), step[id].results.end());
    }
  }
  return values;
}

bool is_product(const ir::Function& step, const Node& loop, const ContractionForm& form) {
  const ir::Region& round = step[loop.regions[0]];
  if (round.yields.size() != 1 || form.left.size() != 1 || form.right.size() != 1) return false;
  const Node* next = step.definition(round.yields[0], Op::fma);
  return next != nullptr && next->operands[2] == round.parameters[1] &&
         std::minmax(next->operands[0], next->operands[1]) ==
             std::minmax(form.left[0], form.right[0]);
}

}  // namespace

std::optional<ContractionForm> contraction_form(const ir::Function& step,
                                                const Variation& variation, const Node& loop,
                                                int rows, int columns) {
  ContractionForm form{.loop = step.id_of(loop),
                       .depth = step.integer(loop.operands[0]).value_or(0)};
  if (form.depth < 1 || !is_plain_loop(step, loop)) return {};

  // Walks back from the next carried values, until what it meets belongs to one side.
  std::vector<ValueId> pending = step[loop.regions[0]].yields;
  std::set<ValueId> seen;
  const std::set<ValueId> running = needing_carried(step, loop);
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (!seen.insert(value).second) continue;
    const Node* node = step.definition(value);
    if (node != nullptr && (node->op == Op::constant || node->op == Op::argument)) continue;
    if (node == nullptr && value != index_of(step, loop)) continue;

    const bool with_columns = variation[value].with_axis(columns);
    const bool with_both = with_columns && variation[value].with_axis(rows);
    if (node == nullptr || (!with_both && !running.contains(value))) {
      (with_columns ? form.right : form.left).push_back(value);
    } else if (only_computes(step, *node)) {
      for (const ValueId input : inputs_of(step, *node)) pending.push_back(input);
    } else {
      return {};
    }
  }

  const auto moves = [&](const std::vector<ValueId>& side, int axis) {
    return std::any_of(side.begin(), side.end(), [&](ValueId value) {
      return variation[value].with_axis(axis) && variation.with_index(value, loop);
    });
  };
  if (!moves(form.left, rows) || !moves(form.right, columns)) return {};
  form.is_product = is_product(step, loop, form);
  return form;
}

std::optional<ContractionForm> contraction_form(const ir::Function& step) {
  const Variation variation(step);
  const auto rank = [&](const ContractionForm& form) {
    return std::pair(step[form.loop].is_regroupable_loop(), form.depth);
  };
  std::optional<ContractionForm> chief;
  const std::set<const Node*> repeatable = repeatable_loops(step);
  for (const Node* loop : loops_in(step)) {
    if (!repeatable.contains(loop)) continue;
    auto form = contraction_form(step, variation, *loop, 1, 0);
    if (form && (!chief || rank(*chief) < rank(*form))) chief = std::move(form);
  }
  return chief;
}

}  // namespace cellwise::analysis
