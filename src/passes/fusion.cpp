#include "passes/fusion.hpp"

#include <algorithm>

namespace cellwise::passes {
namespace {

void remove_dead_steps(plan::Plan& chain) {
  std::vector<bool> needed(chain.buffers.size());
  for (std::size_t slot = 0; slot < needed.size(); ++slot) {
    needed[slot] = chain.buffers[slot].kind != plan::Buffer::Kind::scratch;
  }
  std::vector<plan::Step> kept;
  for (auto step = chain.steps.rbegin(); step != chain.steps.rend(); ++step) {
    const auto& memories = step->function.memories;
    if (std::ranges::none_of(memories, [&](const ir::Memory& memory) {
          return memory.is_global() && memory.role != ir::Role::input &&
                 needed[chain.storage_of(memory.slot)];
        })) {
      continue;
    }
    for (const ir::Memory& memory : memories) {
      if (memory.is_global()) needed[chain.storage_of(memory.slot)] = true;
    }
    kept.push_back(std::move(*step));
  }
  std::ranges::reverse(kept);
  chain.steps = std::move(kept);
}

}  // namespace

void fuse(plan::Plan& chain, const plan::Capabilities&) { remove_dead_steps(chain); }

}  // namespace cellwise::passes
