#pragma once

#include "schedule/context.hpp"

namespace cellwise::schedule {

void schedule_scatter(Context& context);

}  // namespace cellwise::schedule
