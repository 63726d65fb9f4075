// Tasks that are too large for their device.
#pragma once

#include "runtime/chain.hpp"

namespace cellwise::runtime {

/// Whether its arguments, results and scratch cannot all be on its device at once.
bool must_stream(const Task& task);
/// The same for a fused chain, whose calls must then run one by one.
bool is_too_large(const Chain& chain, const Routine& routine);

/// As `run_alone`, but the arguments and results stay on the host and pass through in pieces.
void run_streamed(const Task& task);

}  // namespace cellwise::runtime
