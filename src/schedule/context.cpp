#include "schedule/context.hpp"

#include "schedule/dispatch.hpp"
#include "schedule/finish.hpp"

namespace cellwise::schedule {

ir::Memory Context::scratch(Type type, const Shape& shape) {
  const int slot = static_cast<int>(schedule_.buffers.size());
  schedule_.buffers.push_back({plan::Buffer::Kind::scratch, type, shape});
  return {.role = ir::Role::target, .type = type, .slot = slot, .shape = shape, .alignment = 64};
}

void Context::launch(std::string_view name, ir::Grid grid,
                     const std::function<void(ir::Builder&)>& build) {
  if (grid.groups == 0) return;
  ir::Builder builder({.name = std::string(name), .math = function.math, .grid = grid});
  ir::Expr running = builder.boolean(true);
  if (stop_) {
    const ir::MemoryId stop = builder.declare(
        {.role = ir::Role::target, .type = Type::i32, .slot = *stop_, .shape = {1}});
    running = equal(builder.load(stop, {builder.index(0)}), 0);
  }
  builder.when(running, [&] { build(builder); });
  schedule_.programs.push_back(finish(builder.finish(), device));
}

void Context::run(const plan::Step& other) {
  if (ir::count(other.function.domain.value()) == 0) return;
  Context context(device, other, schedule_, stop_);
  dispatch(context);
}

ir::Memory as_input(ir::Memory memory) {
  memory.role = ir::Role::input;
  return memory;
}

ir::Memory as_output(ir::Memory memory) {
  memory.role = ir::Role::output;
  return memory;
}

Schedule make_schedule(const plan::Plan& plan, const plan::Capabilities& device) {
  Schedule schedule{.buffers = plan.buffers};
  for (const plan::Step& step : plan.steps) Context(device, step, schedule, plan.stop).run(step);
  return schedule;
}

}  // namespace cellwise::schedule
