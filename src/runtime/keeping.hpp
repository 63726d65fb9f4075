// Which of a chain's results are written to memory. A result that someone still holds need not be:
// most are temporaries, or handles that a collector has yet to find. It keeps its recipe instead,
// and is computed again in the rare case that it is asked for.
#pragma once

#include "runtime/chain.hpp"

namespace cellwise::runtime {

/// Keeps what `wanted` and the `later` tasks read, and the held results that are costly to
/// compute again or that were asked for the last time this chain ran. With `loop_continues` it
/// also keeps each kernel's latest result, which the next round is likely to read.
/// Gives a hash of the chain's structure, for `note_fused_away`.
std::size_t choose_kept_results(Chain& chain, std::span<const Array> wanted,
                                std::span<const TaskPtr> later, bool loop_continues);

/// Call once the chain has run.
void note_fused_away(const Chain& chain, std::size_t structure);
/// Learns from each result that was fused away and is now asked for, by `wanted` or by a new task.
void note_asked_for(std::span<const Array> wanted, std::span<const TaskPtr> tasks);

}  // namespace cellwise::runtime
