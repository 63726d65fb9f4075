// A loop that a GPU ends by itself. The round becomes one plan, whose last step counts the round
// and copies its condition to a flag; while the flag is set, every step does nothing. The host
// queues rounds in batches, between two sets of state, and looks at the flag after each batch.
#pragma once

#include "runtime/round.hpp"

namespace cellwise::runtime {

/// Nothing if the round cannot be one plan on such a device, does not fit, or met an error. The
/// caller then runs the rounds one by one, which also words the error.
std::optional<Iterated> iterate_on_device(const RecordedRound& round, std::span<const Array> state,
                                          std::span<const Array> outside, std::int64_t limit);

}  // namespace cellwise::runtime
