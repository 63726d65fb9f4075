#pragma once

#include "ir/function.hpp"

namespace cellwise::ir {

/// Checks scopes, arities and types. Throws an internal Error that names the broken rule.
void verify(const Function& function);

}  // namespace cellwise::ir
