#pragma once

#include "schedule/context.hpp"

namespace cellwise::schedule {

/// Runs every cell alone. This is right for any step.
void schedule_map(Context& context);

}  // namespace cellwise::schedule
