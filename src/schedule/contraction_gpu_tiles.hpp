// A contraction in ordinary arithmetic. A group keeps a few rounds' worth of its rows' and columns'
// operands in shared memory, and each thread keeps a block of cells in registers. While the threads
// work through one such slab, their loads for the next are in flight.
#pragma once

#include "schedule/contraction_gpu_parts.hpp"

namespace cellwise::schedule {

/// One side of a tile.
struct TileSide {
  int threads = 1;
  int cells = 1;  ///< For each thread.
  int lines() const { return threads * cells; }
};

struct Tiling {
  TileSide rows;
  TileSide columns;
  int depth = 1;  ///< The rounds in a slab.
  int threads() const { return rows.threads * columns.threads; }
};

/// Every tiling's depth divides this.
inline constexpr int max_tile_depth = 32;

/// The cycles that the best tiling takes with parts of this length, given one operand a side.
double tiled_cycles(const plan::Capabilities& device, const ContractionTerms& terms,
                    std::int64_t length);
/// Nothing if the operands are too many for the device's shared memory.
std::optional<Tiling> choose_tiling(const plan::Capabilities& device, const ContractionTerms& terms,
                                    std::int64_t length);

/// The program does nothing if there is a `done` and its one element is not 0.
void launch_tiles(Context& context, const ContractionTerms& terms, const ContractionParts& parts,
                  const Tiling& tiling, const std::optional<ir::Memory>& done);

}  // namespace cellwise::schedule
