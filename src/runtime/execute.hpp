// Runs tasks whose arguments have been computed, for whoever holds the evaluation lock. Either
// function may return with the tasks still pending, because a launch before or in it failed; the
// caller then looks at the pending work afresh.
#pragma once

#include "runtime/chain.hpp"

namespace cellwise::runtime {

/// Leaves each result computed or failed, unless it throws.
void run_alone(const TaskPtr& task);

/// Runs the chain as one fused routine, and fills its kept results. False if nothing ran, because
/// the compile cannot pay yet or the routine cannot be built or does not fit.
bool run_fused(const Chain& chain);

/// The plan that `run_fused` uses, and whether it would use it now.
plan::Plan fused_plan(const Chain& chain);
bool would_fuse(const Chain& chain);

}  // namespace cellwise::runtime
