#include "schedule/sweeps.hpp"

#include <algorithm>
#include <utility>

#include "ir/inliner.hpp"
#include "passes/pipeline.hpp"
#include "schedule/sweeps/cell.hpp"

namespace cellwise::schedule {
namespace {

void rename_slots(ir::Function& function, const std::map<int, int>& names) {
  for (ir::Memory& memory : function.memories) {
    const auto name = names.find(memory.slot);
    if (memory.is_global() && name != names.end()) memory.slot = name->second;
  }
}

/// Passes alternate between the outputs and one spare array each, so as to end in the outputs.
class Alternation {
 public:
  /// Lowers the alignments in `step` to what all of those arrays have.
  Alternation(Context& context, const plan::Sweeps& sweeps, ir::Function& step)
      : last_(sweeps.outputs), inputs_(sweeps.inputs), outputs_(sweeps.outputs) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      ir::Memory& from = *std::ranges::find(step.memories, inputs_[i], &ir::Memory::slot);
      ir::Memory& to = *std::ranges::find(step.memories, outputs_[i], &ir::Memory::slot);
      const ir::Memory spare = context.scratch(to.type, to.shape);
      to.alignment = from.alignment = std::min({to.alignment, from.alignment, spare.alignment});
      spares_.push_back(spare.slot);
    }
  }

  /// The slots of the next pass, by those of the one before, or of the step.
  std::map<int, int> next(int passes_left) {
    const std::vector<int> inputs = std::exchange(has_begun_, true) ? outputs_ : inputs_;
    const std::vector<int>& outputs = passes_left % 2 == 1 ? last_ : spares_;
    std::map<int, int> names;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      names[std::exchange(inputs_[i], inputs[i])] = inputs[i];
      names[std::exchange(outputs_[i], outputs[i])] = outputs[i];
    }
    return names;
  }

 private:
  std::vector<int> last_;
  std::vector<int> spares_;
  std::vector<int> inputs_;
  std::vector<int> outputs_;
  bool has_begun_ = false;
};

/// For a device that no tile fits.
void run_one_by_one(Context& context, SweptCell& cell, Alternation& alternation) {
  for (int done = 0; done < cell.sweeps.count; ++done) {
    rename_slots(cell.step, alternation.next(cell.sweeps.count - done));
    ir::Builder builder(cell.step);
    ir::Inliner inliner(cell.step, builder);
    for (const ir::Node& node : cell.step.nodes) {
      if (node.op != ir::Op::argument || node.immediate != cell.sweeps.phase_scalar) continue;
      inliner.bind(node.result(), builder.index(done % cell.sweeps.period));
    }
    inliner.emit_effects();
    context.run({passes::tidy(builder.finish()), plan::Map{}});
  }
}

}  // namespace

void schedule_sweeps(Context& context) {
  const auto& sweeps = std::get<plan::Sweeps>(context.step.pattern);
  ir::Function step = context.function;
  Alternation alternation(context, sweeps, step);
  SweptCell cell(std::move(step), sweeps);
  const std::optional<SweepPass> pass =
      context.device.is_cpu() ? cpu_sweep_pass(context, cell) : gpu_sweep_pass(context, cell);
  if (!pass) return run_one_by_one(context, cell, alternation);

  const auto passes = static_cast<int>(ceil_div(sweeps.count, pass->most_sweeps));
  int last_depth = 0;
  for (int done = 0; done < passes; ++done) {
    const std::map<int, int> names = alternation.next(passes - done);
    rename_slots(cell.step, names);
    const int depth = (sweeps.count / sweeps.period + done) / passes * sweeps.period;
    if (std::exchange(last_depth, depth) == depth) {
      ir::Function program = context.last_program();
      rename_slots(program, names);
      context.relaunch(std::move(program));
    } else {
      pass->launch(depth);
    }
  }
}

}  // namespace cellwise::schedule
