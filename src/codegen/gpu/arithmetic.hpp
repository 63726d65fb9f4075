#pragma once

#include <span>

#include "codegen/gpu/unit.hpp"

namespace cellwise::codegen::gpu {

/// One arithmetic operation on named values. `type` is that of the last operand.
struct Operation {
  ir::Op op;
  Type type;
  Type result;
  std::vector<std::string> operands;
  bool approximate = false;
  Location location{};
};

/// An expression with exactly the operation's meaning, and no undefined behaviour.
std::string expression(Unit& unit, const Operation& operation);

/// Names a function, for NVIDIA's cards, that gives float32 `1 / sqrt(x)` with both roundings.
std::string one_over_root_function(Unit& unit);

}  // namespace cellwise::codegen::gpu
