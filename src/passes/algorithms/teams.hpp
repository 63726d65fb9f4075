// Chooses how threads share a loop: so that neighbouring threads read neighbouring elements, and
// so that there are enough of them. These choices fix the order of a sum, so on a CPU they never
// look at the number of cores.
#pragma once

#include "analysis/loops.hpp"
#include "plan/capabilities.hpp"
#include "plan/step.hpp"

namespace cellwise::passes {

/// Whether threads had better take neighbouring rounds than neighbouring cells.
bool prefers_rounds(const analysis::Loops& loops, const ir::Node& loop);

/// Nothing if a thread for each cell serves as well.
std::optional<plan::Reduction> reduction_for(const analysis::Loops& loops, const ir::Node& loop,
                                             const plan::Capabilities& device);

/// For loops that do not vary with x. Nothing if the rows are too few and too long for a group
/// each.
std::optional<plan::Rows> rows_for(const analysis::Loops& loops,
                                   const std::vector<const ir::Node*>& shared,
                                   const plan::Capabilities& device);

/// For a loop that has a prefix count along `axis`.
plan::Scan scan_for(const analysis::Loops& loops, const ir::Node& loop, int axis,
                    const plan::Capabilities& device);

}  // namespace cellwise::passes
