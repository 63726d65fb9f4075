// Moves a loop into a step of its own, which runs it once for each place where it can differ.
//
//   before, on Y x X cells             after: on Y cells               then on Y x X cells
//   %m = loop ... @a %y, %k ...        %m = loop ... @a %x, %k ...     %m = load @t %y
//   store @out (%v - %m), %y, %x       store @t %m, %x                 store @out (%v - %m), %y, %x
//
// A loop that stands in another loop's round gets one more axis, for that round. Sound because the
// loop is pure, and the new step runs it only on values that some cell would have.
#pragma once

#include "analysis/loops.hpp"
#include "plan/plan.hpp"

namespace cellwise::passes {

struct Outlined {
  ir::Function earlier;
  ir::Function rest;
};

/// The loop is pure, and top-level or in the round of a plain top-level loop. In that case it
/// varies with no carried value and with at most two axes, and wherever it can differ some cell
/// runs the outer loop for all of its `most_rounds`.
Outlined outline(plan::Plan& plan, const analysis::Loops& loops, const ir::Node& loop);

}  // namespace cellwise::passes
