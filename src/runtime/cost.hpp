// Rough costs, from sizes alone. They decide where work runs and when a compile pays, and never
// what a result is.
#pragma once

#include "plan/capabilities.hpp"
#include "plan/plan.hpp"

namespace cellwise::runtime {

/// The operations of a step or a program, over all its cells or threads.
double work_of(const ir::Function& function);
double work_of(const plan::Plan& plan);

struct Speeds {
  double operations_per_second;
  double bytes_per_second;
  double launch_seconds;
  double compile_seconds;
};

constexpr Speeds cpu_speeds{3e10, 1e10, 3e-7, 0.01};
constexpr Speeds gpu_speeds{1e13, 1e12, 3e-6, 0.06};

inline const Speeds& speeds_of(const plan::Capabilities& device) {
  return device.is_cpu() ? cpu_speeds : gpu_speeds;
}

}  // namespace cellwise::runtime
