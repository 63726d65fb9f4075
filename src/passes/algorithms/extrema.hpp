#pragma once

#include "ir/function.hpp"

namespace cellwise::passes {

/// Lets each regroupable loop that keeps its best term by a comparison use one instruction for it.
ir::Function loosen_extrema(ir::Function step);

}  // namespace cellwise::passes
