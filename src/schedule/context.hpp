#pragma once

#include "schedule/schedule.hpp"

namespace cellwise::schedule {

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }

/// What the schedule of one step works with. Its domain has at least one cell.
class Context {
 public:
  Context(const plan::Capabilities& device, const plan::Step& step, Schedule& schedule,
          std::optional<int> stop)
      : device(device), step(step), function(step.function), schedule_(schedule), stop_(stop) {}

  /// A dense buffer that lives until the step ends. Programs declare it with `as_input` or
  /// `as_output`; one program sees a slot in one role, so use Role::target to both read and write.
  ir::Memory scratch(Type type, const Shape& shape);

  /// Adds a program. `build` may count in i64 and index by axis: both are lowered afterwards.
  void launch(std::string_view name, ir::Grid grid, const std::function<void(ir::Builder&)>& build);

  /// The program that `launch` added last. `relaunch` adds it again, perhaps with other slots.
  const ir::Function& last_program() const { return schedule_.programs.back(); }
  void relaunch(ir::Function program) { schedule_.programs.push_back(std::move(program)); }

  /// Schedules another step in this one's place or as a part of it.
  void run(const plan::Step& other);

  const plan::Capabilities& device;
  const plan::Step& step;
  const ir::Function& function;

 private:
  Schedule& schedule_;
  std::optional<int> stop_;  ///< See Plan::stop.
};

ir::Memory as_input(ir::Memory memory);
ir::Memory as_output(ir::Memory memory);

}  // namespace cellwise::schedule
