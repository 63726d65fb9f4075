#pragma once

#include "schedule/context.hpp"

namespace cellwise::schedule {

/// Runs a map whose top-level `loads` move through memory with y, while its stores move with x. A
/// group reads their tile along y into shared memory, and then runs the tile's cells along x.
void schedule_transposed_map(Context& context, std::span<const ir::ValueId> loads);

}  // namespace cellwise::schedule
