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

/// The function is a stencil applied `count` times, its output becoming the input `state`.
struct Sweeps {
  int state = 0;
  int count = 1;
};

using Pattern = std::variant<Map, Contraction, Sweeps>;

struct Step {
  ir::Function function;
  Pattern pattern;
};

/// One line for explain(), such as "contraction of 512 x 64 cells".
std::string describe(const Step& step);

}  // namespace cellwise::plan
