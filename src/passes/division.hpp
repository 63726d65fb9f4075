#pragma once

#include "ir/builder.hpp"

namespace cellwise::passes {

/// The quotient or remainder (`op`) by a constant of at least 2, without dividing, so that it stays
/// fast when constants become a program's arguments. The dividend is not negative, and has 32 bits
/// unless the divisor is a power of two.
ir::Expr divide_by_multiplying(ir::Op op, ir::Expr dividend, std::uint64_t divisor);

}  // namespace cellwise::passes
