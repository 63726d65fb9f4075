#pragma once

#include "ir/function.hpp"

namespace cellwise::passes {

/// Drops the nodes, branch results and carried values that no effect depends on. Every global
/// memory stays declared.
ir::Function remove_dead_code(ir::Function function);

}  // namespace cellwise::passes
