#pragma once

#include "ir/builder.hpp"

namespace cellwise::passes {

/// The quotient or remainder (`op`) of a 32-bit integer that is not negative by a constant of at
/// least 2, without dividing. It stays fast when its constants become a program's arguments.
ir::Expr divide_by_multiplying(ir::Op op, ir::Expr dividend, std::uint32_t divisor);

}  // namespace cellwise::passes
