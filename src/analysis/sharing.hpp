// Work outside loops that many cells repeat, such as a short loop that was written out.
#pragma once

#include "analysis/variation.hpp"

namespace cellwise::analysis {

/// How many cells have the same value, if it varies only so.
std::int64_t sharers(const ir::Cells& cells, Varies varies);

/// The top-level values that cells along some axis all compute alike, if that is most of a cell's
/// work and there is enough of it to repay a step. Otherwise none.
std::vector<ir::ValueId> costly_shared_values(const ir::Function& step, const Variation& variation);

/// False if the step is plainly too small for that, which saves the analysis.
bool may_share_values(const ir::Function& step);

}  // namespace cellwise::analysis
