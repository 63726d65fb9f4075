#pragma once

#include "ir/function.hpp"

namespace cellwise::ir {

/// The meaning of arithmetic, shared by the interpreter and constant folding. Functions of a
/// float32 are computed in float64 and rounded once.
Scalar evaluate(Op op, Type result, std::span<const Scalar> operands);

/// The least and greatest values of a type: the infinities, for floats.
Scalar lowest(Type type);
Scalar highest(Type type);

}  // namespace cellwise::ir
