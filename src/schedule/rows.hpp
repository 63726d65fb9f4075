#pragma once

#include "schedule/context.hpp"

namespace cellwise::schedule {

void schedule_rows(Context& context, const plan::Rows& rows);

}  // namespace cellwise::schedule
