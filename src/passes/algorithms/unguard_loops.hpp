// Runs the loops that stand under a branch in every cell, where another algorithm can take them.
//
//   before                                after
//   if (x == y) return 0;                 for (k ...) sum += a[y][k] * a[x][k];
//   for (k ...) sum += a[y][k] * a[x][k]; if (x == y) return 0;
//   return sum;                           return sum;
//
// Sound because what moves is pure and ends after a known number of rounds. The branch may be what
// kept its reads within their arrays, so each gets a test of its own, which the simplifier removes
// where it can. Cells that skipped the loop now waste it, so a loop that few cells reach stays.
#pragma once

#include "ir/function.hpp"

namespace cellwise::passes {

struct Unguarded {
  ir::Function step;
  /// Data decides how many cells needed the loops, so it may be very few.
  bool depends_on_data = false;
};

/// Nothing if no loop can be moved.
std::optional<Unguarded> unguard_loops(const ir::Function& step);

}  // namespace cellwise::passes
