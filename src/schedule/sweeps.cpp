#include "schedule/sweeps.hpp"

#include <algorithm>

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
  std::vector<analysis::Feedback> feedback;
  std::vector<int> spares;
  for (const auto& [output, input] : sweeps.feeds) {
    feedback.emplace_back(output, input);
    ir::Memory& to = *std::ranges::find(step.memories, output, &ir::Memory::slot);
    ir::Memory& from = *std::ranges::find(step.memories, input, &ir::Memory::slot);
    const ir::Memory spare = context.scratch(to.type, to.shape);
    to.alignment = from.alignment = std::min({to.alignment, from.alignment, spare.alignment});
    spares.push_back(spare.slot);
  }

  const SweptCell cell(step, feedback);
  const SweepPass one_by_one{1, [&](int) { context.run({step, plan::Map{}}); }};
  const SweepPass pass = context.device.is_cpu()
                             ? cpu_sweep_pass(context, cell, sweeps.count)
                             : gpu_sweep_pass(context, cell, sweeps.count).value_or(one_by_one);

  const auto passes = static_cast<int>(ceil_div(sweeps.count, pass.most_sweeps));
  std::map<int, ir::Function> programs;
  for (int done = 0; done < passes; ++done) {
    const int depth = (sweeps.count + done) / passes;
    if (!programs.contains(depth)) {
      pass.launch(depth);
      programs[depth] = context.take_last_program();
    }
    std::map<int, int> names;
    for (std::size_t i = 0; i < spares.size(); ++i) {
      const auto [output, input] = feedback[i];
      const bool ends_in_output = (passes - done) % 2 == 1;
      names[output] = ends_in_output ? output : spares[i];
      if (done > 0) names[input] = ends_in_output ? spares[i] : output;
    }
    ir::Function program = programs[depth];
    rename_slots(program, names);
    context.relaunch(std::move(program));
  }
}

}  // namespace cellwise::schedule
