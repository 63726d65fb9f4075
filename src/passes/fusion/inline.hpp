// Computes a map's elements where they are read, in place of storing them.
//
//   before                                  after
//   t[y, x] = a[y, x] * b[y, x]
//   s[y] = sum of t[y, k]                   s[y] = sum of a[y, k] * b[y, k]
//
// An element that is read several times is computed several times, so this is done only where that
// costs less than the memory traffic and the launch that it saves. Sound because a load that runs
// lies inside its array, so the map is evaluated only at its own cells, and nothing in between
// changes the map's inputs. The map stays behind to report its errors, if it can have any.
#pragma once

#include "plan/capabilities.hpp"
#include "plan/plan.hpp"

namespace cellwise::passes {

void inline_producers(plan::Plan& chain, const plan::Capabilities& device);

}  // namespace cellwise::passes
