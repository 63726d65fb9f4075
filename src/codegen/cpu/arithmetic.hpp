#pragma once

#include "codegen/cpu/code.hpp"
#include "ir/function.hpp"

namespace cellwise::codegen::cpu {

/// An arithmetic operation, with the IR's meaning, on scalars and vectors of one width. A lane's
/// result depends neither on that width nor on the other lanes.
Reg compute(ir::Op op, Type result, const std::vector<Reg>& operands, ir::Flags flags = {});

}  // namespace cellwise::codegen::cpu
