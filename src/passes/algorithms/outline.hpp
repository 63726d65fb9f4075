// Moves work into a step of its own, which does it once for each place where it can differ.
//
//   before, on Y x X cells             after: on Y cells               then on Y x X cells
//   %m = loop ... @a %y, %k ...        %m = loop ... @a %x, %k ...     %m = load @t %y
//   store @out (%v - %m), %y, %x       store @t %m, %x                 store @out (%v - %m), %y, %x
//
// Work that stands in a loop's round gets one more axis, for that round. Sound because the
// work is pure, and the new step does it only on values that some cell would have.
#pragma once

#include "analysis/loops.hpp"
#include "plan/plan.hpp"

namespace cellwise::passes {

struct Outlined {
  ir::Function earlier;
  ir::Function rest;
};

/// The values are pure, and stand in one region: the step's own, or the round of a plain top-level
/// loop. In that case they vary with no carried value and with at most two axes, and wherever they
/// can differ some cell runs that loop for all of its `most_rounds`.
Outlined outline(plan::Plan& plan, const analysis::Loops& loops,
                 std::span<const ir::ValueId> values);

}  // namespace cellwise::passes
