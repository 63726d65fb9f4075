#include "analysis/scatter.hpp"

#include <algorithm>

namespace cellwise::analysis {
namespace {

/// The operation by which every access updates the target, if some do so at an element that varies.
std::optional<ir::Op> sole_update(const ir::Function& step, ir::MemoryId target) {
  std::optional<ir::Op> op;
  bool is_scattered = false;
  for (const ir::Node& node : step.nodes) {
    if (node.memory != target) continue;
    if (node.op != ir::Op::atomic || (op && op != static_cast<ir::Op>(node.immediate))) return {};
    op = static_cast<ir::Op>(node.immediate);
    // An update of a fixed element under a mask reports something rare, such as an error.
    const auto indices = node.indices();
    is_scattered |= step.constant(node.operands[0]).has_value() ||
                    !std::all_of(indices.begin(), indices.end(),
                                 [&](ir::ValueId index) { return step.constant(index); });
  }
  return is_scattered ? op : std::nullopt;
}

}  // namespace

std::vector<PrivateTarget> private_targets(const ir::Function& step, std::int64_t bytes) {
  std::vector<PrivateTarget> targets;
  const std::int64_t cells = ir::count(*step.domain);
  for (const ir::Memory& memory : step.memories) {
    if (memory.role != ir::Role::target) continue;
    const auto id = static_cast<ir::MemoryId>(&memory - step.memories.data());
    const std::int64_t bins = memory.shape.count();
    const std::int64_t size = bins * byte_size(memory.type);
    const auto op = sole_update(step, id);
    if (!op || bins == 0 || size > bytes || cells < 16 * bins || cells < 4096) continue;
    targets.push_back({id, *op});
    bytes -= size;
  }
  return targets;
}

}  // namespace cellwise::analysis
