#pragma once

#include "codegen/cpu/code.hpp"
#include "ir/function.hpp"

namespace cellwise::codegen::cpu {

/// A result, and the rare lanes for which it is not to be used.
struct Attempt {
  Reg value;
  std::optional<Reg> failed{};
};

/// The commonest float32 functions as plain arithmetic, within 4 ULP. A call would spill every
/// vector register, and keep neighbouring vectors from overlapping.
std::optional<Attempt> elementary(ir::Op op, const std::vector<Reg>& operands);

}  // namespace cellwise::codegen::cpu
