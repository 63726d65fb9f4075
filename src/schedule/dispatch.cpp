#include "schedule/dispatch.hpp"

#include "schedule/contraction/cpu.hpp"
#include "schedule/contraction/gpu.hpp"
#include "schedule/map.hpp"
#include "schedule/reduction.hpp"
#include "schedule/rows.hpp"
#include "schedule/scan.hpp"
#include "schedule/scatter.hpp"
#include "schedule/sweeps.hpp"

namespace cellwise::schedule {

void dispatch(Context& context) {
  const plan::Pattern& pattern = context.step.pattern;
  if (std::holds_alternative<plan::Contraction>(pattern)) {
    context.device.is_cpu() ? schedule_cpu_contraction(context) : schedule_gpu_contraction(context);
  } else if (std::holds_alternative<plan::Sweeps>(pattern)) {
    schedule_sweeps(context);
  } else if (const auto* reduction = std::get_if<plan::Reduction>(&pattern)) {
    schedule_reduction(context, *reduction);
  } else if (const auto* rows = std::get_if<plan::Rows>(&pattern)) {
    schedule_rows(context, *rows);
  } else if (const auto* scan = std::get_if<plan::Scan>(&pattern)) {
    schedule_scan(context, *scan);
  } else if (std::holds_alternative<plan::Scatter>(pattern)) {
    schedule_scatter(context);
  } else {
    schedule_map(context);
  }
}

}  // namespace cellwise::schedule
