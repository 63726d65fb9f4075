#pragma once

#include "schedule/contraction/gpu_parts.hpp"

namespace cellwise::schedule {

/// One side of a tile.
struct TileSide {
  int threads = 1;
  int cells = 1;  ///< For each thread.
  int lines() const { return threads * cells; }
};

/// How a group's threads share a tile. All numbers are powers of two.
struct Tiling {
  TileSide rows;
  TileSide columns;
  int depth = 1;  ///< The rounds in a slab.
  /// Teams that each cover the whole tile, and take rounds in turn. They let a small tile keep a
  /// core busy, but regroup the loop.
  int teams = 1;

  /// Keeps rows of a slab aligned, and moves the next row to other banks.
  static constexpr int padding = 4;

  int cells() const { return rows.cells * columns.cells; }
  int team_threads() const { return rows.threads * columns.threads; }
  int threads() const { return team_threads() * teams; }
};

/// Those that the device and the loop allow, if there is one operand a side. Among those with equal
/// teams, the smaller come later.
std::vector<Tiling> tilings_for(const plan::Capabilities& device, const ContractionTerms& terms);

/// An estimate, for parts of this length.
double tiled_cycles(const plan::Capabilities& device, const ContractionTerms& terms,
                    std::int64_t length, const Tiling& tiling);

/// The same with slabs thin enough for the actual operands, if shared memory can hold any.
std::optional<Tiling> fit_slabs(const plan::Capabilities& device, const ContractionTerms& terms,
                                Tiling tiling);

}  // namespace cellwise::schedule
