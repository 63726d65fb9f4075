// Plans a chain of calls together. Each call is planned alone first, which fixes the order of its
// sums, so a chain gives the same bits fused and unfused.
#pragma once

#include <span>

#include "plan/capabilities.hpp"
#include "plan/plan.hpp"

namespace cellwise::passes {

/// Adds one call's steps to a chain. `buffers` and `scalars` give the chain's slot for each of the
/// call's own. Where `buffers` has none, or -1, the chain gets a new buffer like the call's.
///
/// The caller declares the chain's buffers: `external` for its inputs and for results that someone
/// holds, `scratch` for results that nobody does, and a `view` for each other layout under which a
/// buffer that the chain writes is seen. All users of one slot must agree on its layout. Calls that
/// share their status buffer, scalars and other inputs can be recognised as a repeated stencil.
void append_call(plan::Plan& chain, const plan::Plan& call, std::span<const int> buffers,
                 std::span<const int> scalars);

/// Removes work that reaches no external or status buffer, merges steps where that pays, and turns
/// a repeated stencil into Sweeps. Slots keep their numbers; scratch may be left unused.
void fuse(plan::Plan& chain, const plan::Capabilities& device);

}  // namespace cellwise::passes
