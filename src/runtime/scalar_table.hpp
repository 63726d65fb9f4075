// A recording fixes its launches' arguments, so a loop that passes its step number or a new seed
// could never be replayed. With the numbers in a table, only the table changes between replays.
//
//   before                       after
//   %t = argument 3 : f32        %at = argument 3 : i32          (always given 3)
//                                %t = bitcast (convert (load @table %at) : u32) : f32
#pragma once

#include "schedule/schedule.hpp"

namespace cellwise::runtime {

/// Adds a last, external buffer that holds Scalar::bits by slot, and makes each argument the
/// position of its value there.
schedule::Schedule with_scalar_table(schedule::Schedule schedule, std::int64_t scalars);

}  // namespace cellwise::runtime
