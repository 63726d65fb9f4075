#pragma once

#include "codegen/cpu/code.hpp"
#include "ir/function.hpp"

namespace cellwise::codegen::cpu {

/// An operation for which `is_math_function` holds.
Reg math_function(ir::Op op, const std::vector<Reg>& operands, bool approximate);
/// C's fmod.
Reg float_remainder(Reg dividend, Reg divisor);
Reg approximate_quotient(Reg dividend, Reg divisor);

}  // namespace cellwise::codegen::cpu
