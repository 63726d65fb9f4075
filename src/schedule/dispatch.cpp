#include "schedule/dispatch.hpp"

#include "schedule/contraction_cpu.hpp"
#include "schedule/contraction_gpu.hpp"
#include "schedule/map.hpp"
#include "schedule/sweeps.hpp"

namespace cellwise::schedule {

void dispatch(Context& context) {
  const plan::Pattern& pattern = context.step.pattern;
  if (std::holds_alternative<plan::Contraction>(pattern)) {
    context.device.is_cpu() ? schedule_cpu_contraction(context) : schedule_gpu_contraction(context);
  } else if (std::holds_alternative<plan::Sweeps>(pattern)) {
    schedule_sweeps(context);
  } else {
    schedule_map(context);
  }
}

}  // namespace cellwise::schedule
