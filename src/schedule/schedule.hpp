// From what a plan computes to how a device runs it. A schedule writes programs in the IR, for a
// grid of groups of threads. GPUs and CPUs share that model (see Capabilities::is_cpu), so an
// algorithm is written once wherever only its sizes differ.
#pragma once

#include "ir/builder.hpp"
#include "plan/capabilities.hpp"
#include "plan/plan.hpp"

namespace cellwise::schedule {

/// A plan as programs, which run in order. In each, only memories that are used remain, every
/// access has one index, which is its offset in elements, and the grid has at least one group.
struct Schedule {
  std::vector<plan::Buffer> buffers;  ///< The plan's, and then the schedules' own scratch.
  std::vector<ir::Function> programs;
};

Schedule make_schedule(const plan::Plan& plan, const plan::Capabilities& device);

}  // namespace cellwise::schedule
