#pragma once

#include "schedule/context.hpp"

namespace cellwise::schedule {

void schedule_scan(Context& context, const plan::Scan& scan);

}  // namespace cellwise::schedule
