#pragma once

#include "ir/function.hpp"

namespace cellwise::schedule {

/// Readies a program for a back end: every access gets one index, its offset in elements; the
/// code is tidied; and memories that nothing uses are dropped.
ir::Function finish(const ir::Function& program);

}  // namespace cellwise::schedule
