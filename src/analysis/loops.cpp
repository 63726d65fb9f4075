#include "analysis/loops.hpp"

#include <algorithm>
#include <cstdlib>

namespace cellwise::analysis {

using ir::Node;
using ir::Op;
using ir::ValueId;

namespace {

/// Elements this far apart share no cache line.
constexpr std::int64_t far_stride = 16;

/// How far an offset moves when one atom grows by 1. An offset that moves in another way leaps.
std::int64_t stride_of(const Affine& offset, auto is_the_atom, auto moves_with_it) {
  std::int64_t stride = 0;
  for (const auto& [atom, coefficient] : offset.terms) {
    if (is_the_atom(atom)) {
      stride += coefficient;
    } else if (moves_with_it(atom)) {
      return far_stride;
    }
  }
  return std::clamp(stride, -far_stride, far_stride);
}

/// Also takes apart the sums that might wrap, which is good enough for a guess at a stride.
Affine ignoring_overflow(const Loops& loops, const Affine& form, int depth = 4) {
  Affine whole{form.constant};
  for (const auto& [atom, coefficient] : form.terms) {
    const Node* node = depth > 0 ? loops.step.definition(atom) : nullptr;
    const auto operand = [&](int i) {
      return ignoring_overflow(loops, loops.ranges.affine(node->operands[i]), depth - 1);
    };
    std::optional<Affine> part;
    if (node != nullptr && (node->op == Op::add || node->op == Op::sub)) {
      part = add_multiple(operand(0), operand(1), node->op == Op::add ? 1 : -1);
    } else if (node != nullptr && node->op == Op::convert &&
               is_integer(loops.step.type(node->operands[0]))) {
      part = operand(0);
    }
    whole = add_multiple(whole, part.value_or(Affine::of(atom)), coefficient).value_or(whole);
  }
  return whole;
}

/// An element that all threads read is fetched once.
double cost_of(std::int64_t stride) {
  return stride == 0 ? 0.25 : static_cast<double>(std::abs(stride));
}

}  // namespace

std::vector<const Node*> loops_in(const ir::Function& function, ir::RegionId region) {
  std::vector<const Node*> loops;
  for (const ir::NodeId id : function[region].nodes) {
    if (function[id].op == Op::loop) loops.push_back(&function[id]);
  }
  return loops;
}

std::vector<const Node*> regroupable_loops(const ir::Function& step) {
  std::vector<const Node*> loops = loops_in(step);
  std::erase_if(loops, [](const Node* loop) { return !loop->is_regroupable_loop(); });
  return loops;
}

bool is_plain_loop(const ir::Function& function, const Node& loop) {
  return is_pure(function, loop) && exits_of(function, loop).empty();
}

std::set<ir::NodeId> needs_of(const ir::Function& function, std::vector<ValueId> values,
                              const std::function<bool(const Node&)>& follows) {
  std::set<ir::NodeId> needs;
  while (!values.empty()) {
    const Node& node = *function.definition(values.back());
    values.pop_back();
    if ((follows && !follows(node)) || !needs.insert(function.id_of(node)).second) continue;
    for (const ValueId input : inputs_of(function, node)) values.push_back(input);
  }
  return needs;
}

std::set<const Node*> repeatable_loops(const ir::Function& step) {
  std::set<const Node*> loops;
  std::vector<bool> repeatable(step.values.size());
  const auto is_repeatable = [&](ValueId value) -> bool { return repeatable[at(value)]; };
  for (const ir::NodeId id : step.body().nodes) {
    const Node& node = step[id];
    // A loop with a guard looks at the status, to see whether another cell has run away.
    const bool only_reads =
        is_pure(step, node) || (node.op == Op::load && step[node.memory].is_global());
    if (!only_reads || !std::ranges::all_of(inputs_of(step, node), is_repeatable)) continue;
    for (const ValueId result : node.results) repeatable[at(result)] = true;
    if (node.op == Op::loop && !node.results.empty()) loops.insert(&node);
  }
  return loops;
}

std::vector<ValueId> captures_of(const ir::Function& function, const Node& loop) {
  return inputs_of(function, Node{.op = loop.op, .regions = loop.regions});
}

std::span<const ValueId> initial_values(const Node& loop) {
  return std::span(loop.operands).subspan(1);
}

ValueId index_of(const ir::Function& function, const Node& loop) {
  return function[loop.regions[0]].parameters[0];
}

std::int64_t Loops::most_rounds(const Node& loop) const {
  if (const auto count = moving_count(loop)) {
    return std::max<std::int64_t>(count->least + (*step.domain)[count->axis] - 1, 0);
  }
  return static_cast<std::int64_t>(std::clamp(ranges[loop.operands[0]].high, 0.0, exact_limit));
}

std::int64_t Loops::likely_rounds(const Node& loop) const {
  constexpr std::int64_t plausible = 1 << 24;
  const std::int64_t most = most_rounds(loop);
  if (most < plausible || step.constant(loop.operands[0]) || moving_count(loop)) return most;
  std::int64_t elements = 0;
  step.walk(loop.regions[0], [&](const Node& node) {
    if (node.op == Op::load && variation.with_index(node.result(), loop)) {
      elements = std::max(elements, step[node.memory].shape.count());
    }
  });
  // Cells with counts of their own probably divide the array among them.
  const bool is_own = variation[loop.operands[0]].with_cell();
  return elements == 0 ? 1024 : (elements - 1) / (is_own ? ir::count(*step.domain) : 1) + 1;
}

double Loops::work(const Node& loop) const {
  auto round = static_cast<double>(step[loop.regions[0]].nodes.size() + 1);
  for (const Node* inner : loops_in(step, loop.regions[0])) round += work(*inner);
  return round * static_cast<double>(likely_rounds(loop));
}

Varies Loops::varies(std::span<const ValueId> values) const {
  Varies all;
  for (const ValueId value : values) all = all | variation[value];
  return all;
}

ReadCosts Loops::read_costs(const Node& loop) const {
  ReadCosts costs;
  int direction = 0;
  step.walk(loop.regions[0], [&](const Node& node) {
    if (node.op != Op::load) return;
    const Affine offset =
        ignoring_overflow(*this, ranges.offset(node).value_or(Affine::of(node.result())));
    const std::int64_t by_round = stride_of(
        offset, [&](ValueId atom) { return atom == index_of(step, loop); },
        [&](ValueId atom) { return variation.with_loop(atom, loop); });
    direction += static_cast<int>(std::clamp<std::int64_t>(by_round, -1, 1));
    costs.along_loop += cost_of(by_round);
    for (int axis = 0; axis < 3; ++axis) {
      const auto is_coordinate = [&](ValueId atom) {
        const Node* cell = step.definition(atom, Op::cell);
        return cell != nullptr && cell->immediate == axis;
      };
      const std::int64_t by_cell = stride_of(
          offset, is_coordinate, [&](ValueId atom) { return variation[atom].with_axis(axis); });
      costs.along_axis[axis] += cost_of(by_cell);
      if (axis > 0) continue;
      costs.walks_columns |=
          by_cell != 0 && std::abs(by_cell) < far_stride && std::abs(by_round) == far_stride;
      costs.has_common_reads |= by_cell == 0 && by_round != 0;
    }
  });
  costs.runs_backward = direction < 0;
  return costs;
}

std::optional<MovingCount> Loops::moving_count(const Node& loop) const {
  const Affine& count = ranges.affine(loop.operands[0]);
  if (count.terms.size() != 1 || std::abs(count.terms[0].coefficient) != 1) return {};
  const Node* cell = step.definition(count.terms[0].atom, Op::cell);
  if (cell == nullptr) return {};
  const int axis = static_cast<int>(cell->immediate);
  const bool backward = count.terms[0].coefficient < 0;
  return MovingCount{axis, backward, count.constant - (backward ? (*step.domain)[axis] - 1 : 0)};
}

std::optional<MovingCount> Loops::prefix_count(const Node& loop) const {
  const auto count = moving_count(loop);
  if (!count || !is_plain_loop(step, loop)) return {};
  if ((rounds_vary(loop) | varies(initial_values(loop))).with_axis(count->axis)) return {};
  return count;
}

const Node* Loops::prefix_loop(int axis) const {
  const auto rank = [&](const Node* loop) {
    return std::pair(loop->is_regroupable_loop(), most_rounds(*loop));
  };
  const Node* found = nullptr;
  const std::set<const Node*> repeatable = repeatable_loops(step);
  for (const Node* loop : loops_in(step)) {
    const auto count = prefix_count(*loop);
    if (!count || count->axis != axis || !repeatable.contains(loop)) continue;
    if (found == nullptr || rank(found) < rank(loop)) found = loop;
  }
  return found;
}

}  // namespace cellwise::analysis
