#include "passes/fusion.hpp"

#include <algorithm>

#include "passes/algorithms.hpp"
#include "passes/fusion/inline.hpp"
#include "passes/fusion/merge.hpp"
#include "passes/fusion/steps.hpp"
#include "passes/fusion/sweeps.hpp"

namespace cellwise::passes {
namespace {

/// Drops writes to scratch that no later step reads, and then steps that write nothing.
void remove_dead_work(plan::Plan& chain) {
  std::vector<bool> needed;
  for (const plan::Buffer& buffer : chain.buffers) {
    needed.push_back(buffer.kind != plan::Buffer::Kind::scratch);
  }
  if (chain.stop) needed[*chain.stop] = true;
  const auto is_dead = [&](int slot) { return !needed[chain.storage_of(slot)]; };

  std::vector<plan::Step> kept;
  for (auto step = chain.steps.rbegin(); step != chain.steps.rend(); ++step) {
    StepSummary summary = summarize(chain, step->function);
    if (!summary.reports && std::ranges::all_of(summary.writes, is_dead)) continue;
    if (std::ranges::any_of(summary.writes, is_dead) &&
        !std::holds_alternative<plan::Sweeps>(step->pattern)) {
      ir::Function pruned = without_writes(
          step->function, [&](const ir::Memory& memory) { return is_dead(memory.slot); });
      if (is_map(*step) || keeps_pattern(*step, pruned)) {
        step->function = std::move(pruned);
        summary = summarize(chain, step->function);
      }
    }
    for (const int storage : summary.reads) needed[storage] = true;
    kept.push_back(std::move(*step));
  }
  std::ranges::reverse(kept);
  chain.steps = std::move(kept);
}

}  // namespace

void fuse(plan::Plan& chain, const plan::Capabilities& device) {
  remove_dead_work(chain);
  // First, so that a sweep which is written as several kernels becomes one step.
  merge_consumers(chain);
  remove_dead_work(chain);
  find_sweeps(chain);
  if (chain.steps.size() == 1) return;
  inline_producers(chain, device);
  remove_dead_work(chain);
  // A step that waited for a producer which is now gone may join another.
  merge_consumers(chain);
  remove_dead_work(chain);
}

}  // namespace cellwise::passes
