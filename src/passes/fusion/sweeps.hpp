// Turns a run of stencils, each fed by those before it, into a single Sweeps step.
//
//   before                                  after
//   u1 = f(u0, q)                           u3 = f(u0, q), 3 sweeps
//   u2 = f(u1, q)
//   u3 = f(u2, q)
//
// The state is every array that a later step of the run will read, so a wave that looks two steps
// back has two. Stencils that take turns become one function, which branches on the turn.
//
// Sound because nothing else reads the arrays in between. Errors and notices must not depend on the
// state: they are then the same in every cycle, and steps before the run report them once.
#pragma once

#include "plan/plan.hpp"

namespace cellwise::passes {

void find_sweeps(plan::Plan& chain);

}  // namespace cellwise::passes
