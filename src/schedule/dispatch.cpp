#include "schedule/dispatch.hpp"

namespace cellwise::schedule {

void schedule_map(Context& context);

void dispatch(Context& context) { schedule_map(context); }

}  // namespace cellwise::schedule
