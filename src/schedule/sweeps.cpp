#include "schedule/sweeps.hpp"

#include <algorithm>
#include <utility>

#include "schedule/sweeps_cell.hpp"

namespace cellwise::schedule {
namespace {

void rename_slots(ir::Function& function, const std::map<int, int>& names) {
  for (ir::Memory& memory : function.memories) {
    const auto name = names.find(memory.slot);
    if (memory.is_global() && name != names.end()) memory.slot = name->second;
  }
}

}  // namespace

// Passes alternate between the outputs and one spare array each, so as to end in the outputs.
void schedule_sweeps(Context& context) {
  const auto& sweeps = std::get<plan::Sweeps>(context.step.pattern);
  ir::Function step = context.function;
  std::vector<analysis::Feedback> now;  // The slots of the pass at hand.
  std::vector<int> spares;
  for (const auto& [output, input] : sweeps.feeds) {
    now.emplace_back(output, input);
    ir::Memory& to = *std::ranges::find(step.memories, output, &ir::Memory::slot);
    ir::Memory& from = *std::ranges::find(step.memories, input, &ir::Memory::slot);
    const ir::Memory spare = context.scratch(to.type, to.shape);
    to.alignment = from.alignment = std::min({to.alignment, from.alignment, spare.alignment});
    spares.push_back(spare.slot);
  }

  SweptCell cell(std::move(step), now);
  const SweepPass one_by_one{1, [&](int) { context.run({cell.step, plan::Map{}}); }};
  const SweepPass pass = context.device.is_cpu()
                             ? cpu_sweep_pass(context, cell, sweeps.count)
                             : gpu_sweep_pass(context, cell, sweeps.count).value_or(one_by_one);

  const auto passes = static_cast<int>(ceil_div(sweeps.count, pass.most_sweeps));
  int last_depth = 0;
  for (int done = 0; done < passes; ++done) {
    std::map<int, int> names;
    for (std::size_t i = 0; i < now.size(); ++i) {
      auto& [output, input] = now[i];
      const int next_input = done > 0 ? output : input;
      const int next_output = (passes - done) % 2 == 1 ? sweeps.feeds[i].output : spares[i];
      names[std::exchange(input, next_input)] = next_input;
      names[std::exchange(output, next_output)] = next_output;
    }
    rename_slots(cell.step, names);
    const int depth = (sweeps.count + done) / passes;
    if (std::exchange(last_depth, depth) == depth) {
      ir::Function program = context.last_program();
      rename_slots(program, names);
      context.relaunch(std::move(program));
    } else {
      pass.launch(depth);
    }
  }
}

}  // namespace cellwise::schedule
