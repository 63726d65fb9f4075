#pragma once

#include "runtime/array.hpp"

namespace cellwise::runtime {

/// What one round computes from the state.
struct Round {
  std::vector<Array> state;  ///< The next state, of the same types and shapes.
  /// One element, which is not 0 when the loop should stop after this round.
  std::optional<Array> done;
};

struct Iterated {
  std::vector<Array> state;
  std::int64_t rounds = 0;
  bool converged = false;
};

/// Repeats a chain on the device, at most `limit` times. `round` is called once, on stand-ins that
/// may be passed to kernels but not read. Within another loop's round, a loop with a condition has
/// not run yet when it returns, so it gives stand-ins and reports no rounds.
Iterated iterate(std::vector<Array> state, std::int64_t limit,
                 const std::function<Round(const std::vector<Array>&)>& round);

}  // namespace cellwise::runtime
