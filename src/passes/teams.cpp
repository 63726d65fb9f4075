#include "passes/teams.hpp"

#include <algorithm>
#include <bit>

namespace cellwise::passes {
namespace {

using plan::Capabilities;
using plan::Teams;

/// Tasks for a CPU, whatever its cores: enough to keep a large one busy.
constexpr std::int64_t cpu_tasks = 32;
/// The operations that repay starting a task, or a second launch.
constexpr std::int64_t cpu_task_work = 1 << 17;
/// The cells whose running values stay in a core's first cache while rows stream past.
constexpr std::int64_t cpu_strip = 4096;
constexpr int gpu_group = 256;

/// The greatest power of two that is at most `wanted`, kept between 1 and `most`.
int power_of_two(std::int64_t wanted, std::int64_t most) {
  const std::int64_t kept = std::max<std::int64_t>(std::min(wanted, most), 1);
  return static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(kept)));
}

/// The threads that a GPU holds at once.
std::int64_t resident_threads(const Capabilities& device) {
  return std::int64_t{device.cores} * 2048;
}

int largest_group(const Capabilities& device) { return std::min(device.max_threads, 512); }

/// Four registers hide the latency of an addition.
int cpu_threads(const Capabilities& device) {
  return std::min(4 * device.lanes, device.max_threads);
}

std::int64_t parts_within(std::int64_t wanted, std::int64_t most) {
  return std::max<std::int64_t>(std::min(wanted, most), 1);
}

int longest_axis(const ir::Cells& cells) {
  return static_cast<int>(std::max_element(cells.begin(), cells.end()) - cells.begin());
}

/// The cost of reads when threads take neighbouring cells or rounds, of which there may be too few.
double cost_with(double reads, std::int64_t neighbours) {
  return (1 + reads) * std::max(1.0, 16.0 / static_cast<double>(neighbours));
}

int cheapest_axis(const ir::Cells& cells, const analysis::ReadCosts& costs) {
  const auto cost = [&](int axis) { return cost_with(costs.along_axis[axis], cells[axis]); };
  // Results are stored along x, so another axis must be clearly better.
  const int other = cost(1) <= cost(2) ? 1 : 2;
  return 2 * cost(other) < cost(0) ? other : 0;
}

bool prefers_rounds(const ir::Cells& cells, std::int64_t rounds, const analysis::ReadCosts& costs) {
  const int axis = cheapest_axis(cells, costs);
  return cost_with(costs.along_loop, rounds) < cost_with(costs.along_axis[axis], cells[axis]);
}

/// A loop to share out, and the lines of cells that each need it.
struct Task {
  ir::Cells lines;
  std::int64_t rounds;
  double work;  ///< Of the loop, for one line.
  analysis::ReadCosts costs;

  std::int64_t count() const { return ir::count(lines); }
  std::int64_t cpu_tasks_repaid() const {
    return static_cast<std::int64_t>(std::min(work * static_cast<double>(count()), 1e15)) /
           cpu_task_work;
  }
};

Teams cpu_teams(const Task& task, bool along_rounds, const Capabilities& device) {
  const std::int64_t tasks = std::min(cpu_tasks, task.cpu_tasks_repaid());
  if (along_rounds) {
    const int size = power_of_two(std::max<std::int64_t>(task.rounds / 4, 8), cpu_threads(device));
    return {.size = size,
            .axis = longest_axis(task.lines),
            .adjacent = true,
            .parts = parts_within(tasks / task.count(), task.rounds / size)};
  }
  const int axis = cheapest_axis(task.lines, task.costs);
  const int lanes = power_of_two(task.lines[axis], cpu_threads(device));
  const std::int64_t strip = task.costs.walks_columns && axis == 0 ? cpu_strip : lanes;
  const std::int64_t groups =
      task.count() / task.lines[axis] * ((task.lines[axis] - 1) / strip + 1);
  return {
      .per_group = lanes, .axis = axis, .parts = parts_within(tasks / groups, task.rounds / 64)};
}

/// Each thread takes at least `least_share` rounds.
Teams gpu_teams(const Task& task, bool along_rounds, int least_share, const Capabilities& device) {
  const std::int64_t wanted = resident_threads(device) / task.count();
  const std::int64_t most = task.rounds / least_share;
  Teams teams{.adjacent = along_rounds};
  if (along_rounds) {
    teams.axis = longest_axis(task.lines);
    teams.size =
        power_of_two(std::max<std::int64_t>({most / 4, std::min<std::int64_t>(wanted, most),
                                             std::min<std::int64_t>(task.rounds / 2, 8)}),
                     std::min(wanted > gpu_group ? 512 : gpu_group, device.max_threads));
  } else {
    teams.axis = cheapest_axis(task.lines, task.costs);
    // Narrower groups reach more multiprocessors, down to the 32 bytes that memory hands out.
    const int width = power_of_two(std::max<std::int64_t>(task.count() * 2 / device.cores, 8), 32);
    teams.per_group = power_of_two(task.lines[teams.axis], std::min(width, device.max_threads));
    teams.size = power_of_two(std::min(wanted, most), largest_group(device) / teams.per_group);
  }
  const int filling = std::min(gpu_group, device.max_threads) / teams.size;
  teams.per_group = std::max(teams.per_group, power_of_two(task.lines[teams.axis], filling));
  // A second launch pays only where the first would leave most of the device idle for long.
  const std::int64_t parts = wanted / teams.size;
  if (parts >= 4 && task.work / teams.size >= 512) {
    teams.parts = parts_within(parts, most / teams.size);
  }
  return teams;
}

}  // namespace

bool prefers_rounds(const analysis::Loops& loops, const ir::Node& loop) {
  return prefers_rounds(*loops.step.domain, loops.most_rounds(loop), loops.read_costs(loop));
}

std::optional<plan::Reduction> reduction_for(const analysis::Loops& loops, const ir::Node& loop,
                                             const Capabilities& device) {
  const Task task{*loops.step.domain, loops.most_rounds(loop), loops.work(loop),
                  loops.read_costs(loop)};
  const bool along_rounds = prefers_rounds(task.lines, task.rounds, task.costs);
  const Teams teams = device.is_cpu() ? cpu_teams(task, along_rounds, device)
                                      : gpu_teams(task, along_rounds, 8, device);
  const bool streams_rows = device.is_cpu() && task.costs.walks_columns && task.rounds >= 64;
  if (teams.size == 1 && teams.parts == 1 && teams.axis == 0 && !streams_rows) return {};
  return plan::Reduction{teams};
}

std::optional<plan::Rows> rows_for(const ir::Cells& cells, std::int64_t rounds,
                                   const Capabilities& device) {
  const ir::Cells rows{1, cells[1], cells[2]};
  const std::int64_t width = std::max(cells[0], rounds);
  const std::int64_t enough = device.is_cpu() ? cpu_tasks / 2 : device.cores;
  if (ir::count(rows) < enough && width > (1 << 15)) return {};
  Teams teams{.axis = longest_axis(rows), .adjacent = true};
  if (device.is_cpu()) {
    teams.size = power_of_two(std::max<std::int64_t>(width / 2, device.lanes), cpu_threads(device));
    return plan::Rows{teams};
  }
  // Sixteen elements a thread stay in registers, and few rows are better spread more thinly.
  const std::int64_t spread =
      std::max<std::int64_t>(resident_threads(device) / ir::count(rows), 32);
  teams.size = power_of_two(std::max((width - 1) / 8, std::min(spread, width / 2)),
                            std::min(device.max_threads, 1024));
  teams.per_group =
      power_of_two(rows[teams.axis], std::min(gpu_group, device.max_threads) / teams.size);
  return plan::Rows{teams};
}

plan::Scan scan_for(const analysis::Loops& loops, const ir::Node& loop, int axis,
                    const Capabilities& device) {
  Task task{*loops.step.domain, loops.most_rounds(loop), loops.work(loop), {}};
  task.lines[axis] = 1;
  // The stores decide: there are as many of them as there are rounds.
  task.costs.along_axis = {1, 16, 16};
  task.costs.walks_columns = true;
  const bool along_rounds = loop.is_regroupable_loop() && task.lines[0] < (device.is_cpu() ? 4 : 8);

  plan::Scan scan{.axis = axis};
  if (device.is_cpu()) {
    scan.teams = cpu_teams(task, along_rounds, device);
    scan.teams.size = std::min(scan.teams.size, device.lanes);
    scan.run = along_rounds ? 1 : 4;
    // Parts read everything twice, so narrow strips are the better way to make tasks.
    if (task.count() >= (along_rounds ? 4 : 256)) scan.teams.parts = 1;
  } else {
    scan.run = along_rounds ? 4 : 16;
    scan.teams = gpu_teams(task, along_rounds, scan.run, device);
    if (task.count() / scan.teams.per_group >= device.cores / 2) scan.teams.parts = 1;
  }
  if (!loop.is_regroupable_loop()) {
    scan.teams.size = 1;
    scan.teams.parts = 1;
  }
  return scan;
}

}  // namespace cellwise::passes
