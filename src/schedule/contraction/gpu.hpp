#pragma once

#include "schedule/context.hpp"

namespace cellwise::schedule {

/// Runs a Contraction step in tiles, on tensor cores where they apply and pay.
void schedule_gpu_contraction(Context& context);

}  // namespace cellwise::schedule
