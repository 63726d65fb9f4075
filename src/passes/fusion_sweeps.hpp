// Turns a run of one stencil, each step fed by the last, into a single Sweeps step.
//
//   before                                  after
//   u1 = f(u0, q)                           u3 = f(u0, q), 3 sweeps
//   u2 = f(u1, q)
//   u3 = f(u2, q)
//
// Sound because nothing else reads the states in between. Errors and notices must not depend on the
// state: they are then the same in every sweep, and one step before the run reports them.
#pragma once

#include "plan/plan.hpp"

namespace cellwise::passes {

void find_sweeps(plan::Plan& chain);

}  // namespace cellwise::passes
