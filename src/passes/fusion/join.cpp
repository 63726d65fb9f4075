#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/fusion.hpp"

namespace cellwise::passes {
namespace {

bool names_a_slot_twice(const ir::Function& function) {
  std::vector<int> slots;
  for (const ir::Memory& memory : function.memories) {
    if (memory.is_global()) slots.push_back(memory.slot);
  }
  std::ranges::sort(slots);
  return std::ranges::adjacent_find(slots) != slots.end();
}

/// The function with one memory for each slot, as when a call is given one array twice.
ir::Function merge_memories(const ir::Function& function) {
  ir::Builder builder(function);
  for (const ir::Memory& memory : function.memories) {
    if (memory.is_global()) builder.declare(memory);
  }
  ir::Rewriter(function, builder).run();
  return builder.finish();
}

}  // namespace

void append_call(plan::Plan& chain, const plan::Plan& call, std::span<const int> buffers,
                 std::span<const int> scalars) {
  std::vector<int> slots(buffers.begin(), buffers.end());
  slots.resize(call.buffers.size(), -1);
  for (std::size_t own = 0; own < slots.size(); ++own) {
    if (slots[own] >= 0) continue;
    plan::Buffer buffer = call.buffers[own];
    if (buffer.kind == plan::Buffer::Kind::view) {
      const int base = slots[buffer.base];
      buffer.base = chain.storage_of(base);
      buffer.offset += chain.buffers[base].offset;
    }
    slots[own] = static_cast<int>(chain.buffers.size());
    chain.buffers.push_back(buffer);
  }

  for (plan::Step step : call.steps) {
    for (ir::Memory& memory : step.function.memories) {
      if (memory.is_global()) memory.slot = slots[memory.slot];
    }
    for (ir::Node& node : step.function.nodes) {
      if (node.op == ir::Op::argument) node.immediate = scalars[node.immediate];
    }
    if (names_a_slot_twice(step.function)) step.function = merge_memories(step.function);
    chain.steps.push_back(std::move(step));
  }
}

}  // namespace cellwise::passes
