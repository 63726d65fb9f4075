#pragma once

#include "schedule/context.hpp"

namespace cellwise::schedule {

/// A Contraction step on a CPU. Each cell still takes its terms in the written order.
void schedule_cpu_contraction(Context& context);

}  // namespace cellwise::schedule
