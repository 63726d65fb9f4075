#pragma once

#include "ir/builder.hpp"

namespace cellwise::trace {

/// How many rounds `cw::range(begin, end, step)` makes: 0 or less if none. All are i64.
ir::Expr count_rounds(ir::Expr begin, ir::Expr end, ir::Expr step);

}  // namespace cellwise::trace
