#pragma once

#include "schedule/context.hpp"

namespace cellwise::schedule {

/// Runs several sweeps of a stencil for each pass over memory, with the same bits as one by one.
void schedule_sweeps(Context& context);

}  // namespace cellwise::schedule
