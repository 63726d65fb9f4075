#pragma once

#include <variant>

#include "ir/function.hpp"

namespace cellwise::plan {

// A step's function always says, cell by cell, what the step computes: the interpreter can run it,
// and so can the Map schedule. Its pattern says what shape the function is known to have, and holds
// every choice that fixes the order of a sum, so that fusion cannot change a result.

/// Every cell runs alone, with its loops in the written order.
struct Map {};

/// One top-level loop combines values that vary with (z, y, k) and values that vary with (z, x, k).
struct Contraction {};

/// The function is a stencil applied `count` times.
struct Sweeps {
  /// Slots: after each sweep, each output becomes the input at the same place.
  std::vector<int> inputs;
  std::vector<int> outputs;
  int count = 1;
  /// Several stencils may take turns: the scalar argument in this slot, an i32 that the schedule
  /// supplies, is the number of the sweep modulo `period`.
  int period = 1;
  int phase_scalar = 0;
};

/// How threads share a loop. A team runs it for one cell, or for one line of cells.
struct Teams {
  int size = 1;            ///< Threads in a team: a power of two.
  int per_group = 1;       ///< A power of two, no more than the cells along `axis`.
  int axis = 0;            ///< The teams of a group take neighbouring cells along this.
  bool adjacent = false;   ///< Neighbouring threads are of one team, not of neighbouring teams.
  std::int64_t parts = 1;  ///< Groups that each take a stretch of the rounds.
  int run = 1;             ///< The neighbouring rounds that a thread takes at a time.
  int batch = 1;           ///< The runs whose reads a thread starts together.
  int turns = 1;           ///< The cells along `axis` that a team serves in turn, batch by batch.
};

/// Threads share the one top-level loop that has merge regions. Its count may differ from cell to
/// cell only if teams take no turns.
struct Reduction {
  Teams teams;
};

/// The top-level loops that have merge regions have constant counts, and do not vary with x. A team
/// runs them once for a row, and then finishes the row's cells.
struct Rows {
  Teams teams;
};

/// Each cell along `axis` runs one round more of a top-level loop than its neighbour, so one pass
/// along the axis serves them all. The loop has merge regions if threads or parts share it.
struct Scan {
  int axis = 0;
  Teams teams;
};

/// Cells update small targets atomically, so each group collects its own updates first.
struct Scatter {};

/// Outside a loop that its pattern names, a step may hold any other work, and other loops run in
/// the written order.
using Pattern = std::variant<Map, Contraction, Sweeps, Reduction, Rows, Scan, Scatter>;

struct Step {
  ir::Function function;
  Pattern pattern;
};

/// One line for explain(), such as "contraction of 512 x 64 cells".
std::string describe(const Step& step);

}  // namespace cellwise::plan
