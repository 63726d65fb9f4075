// A contraction in ordinary arithmetic. A group keeps a few rounds' worth of its rows' and columns'
// operands in shared memory, and each thread keeps a block of cells in registers. While the threads
// work through one such slab, their loads for the next are in flight.
#pragma once

#include "schedule/contraction/gpu_tiling.hpp"

namespace cellwise::schedule {

/// The program does nothing if there is a `done` and its one element is not 0.
void launch_tiles(Context& context, const ContractionTerms& terms, const ContractionParts& parts,
                  const Tiling& tiling, const std::optional<ir::Memory>& done);

}  // namespace cellwise::schedule
