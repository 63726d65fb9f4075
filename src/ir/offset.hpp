#pragma once

#include "ir/builder.hpp"

namespace cellwise::ir {

/// How many elements from element 0 an access with these indices goes, by the memory's strides.
Expr element_offset(Builder& builder, const Memory& memory, const Exprs& indices);

}  // namespace cellwise::ir
