#pragma once

#include "ir/function.hpp"
#include "plan/capabilities.hpp"

namespace cellwise::schedule {

/// Readies a program for a back end: every access gets one index, its offset in elements; the
/// code is tidied; and memories that nothing uses are dropped. An index is an i64 unless it is
/// below 2^30 in size, so a back end may split a constant off it without overflow.
/// Tidying fits code to its sizes, so a program that must serve many only loses what is dead.
ir::Function finish(const ir::Function& program, const plan::Capabilities& device);

}  // namespace cellwise::schedule
