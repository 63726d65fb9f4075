#pragma once

#include "runtime/definition.hpp"

namespace cellwise::runtime {

std::string explain_call(Definition& definition, const Call& call, Detail detail);

}  // namespace cellwise::runtime
