#pragma once

#include "schedule/context.hpp"

namespace cellwise::schedule {

/// Runs the schedule that suits the step's pattern and the device.
void dispatch(Context& context);

}  // namespace cellwise::schedule
