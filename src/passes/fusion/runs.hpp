// Finds where a chain repeats itself: a cycle of maps, each fed by those shortly before it.
#pragma once

#include <map>

#include "passes/fusion/steps.hpp"

namespace cellwise::passes {

/// An array that a run hands on, as seen from just before some step.
struct Earlier {
  int age = 1;  ///< How many steps before that one it was made.
  ir::MemoryId output{};
  friend auto operator<=>(const Earlier&, const Earlier&) = default;
};

struct Run {
  int first = 0;  ///< Among the chain's steps.
  int length = 0;
  /// For each step of the cycle, the inputs that the run itself feeds. The others never change.
  std::vector<std::map<ir::MemoryId, Earlier>> fed;
  /// What stands for the arrays that would have been made before the first step.
  std::map<Earlier, ir::Memory> initial;

  int period() const { return static_cast<int>(fed.size()); }
  /// What this step of the cycle or a later one will read, youngest first. Nothing else that the
  /// run makes is wanted outside it.
  std::vector<Earlier> live_before(int phase) const;
};

/// The runs of at least three cycles, in order.
std::vector<Run> find_runs(const plan::Plan& chain);

}  // namespace cellwise::passes
