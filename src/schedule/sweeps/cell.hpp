// What the CPU and GPU schedules of Sweeps share. Each copies a tile and its halo into fast memory,
// sweeps it there, and writes back the part that is still right. A position in a halo may lie past
// the array's edge: it computes some cell of the array, and no right value ever depends on it.
#pragma once

#include "analysis/stencil.hpp"
#include "schedule/context.hpp"

namespace cellwise::schedule {

/// x and y.
using Point = std::array<ir::Expr, 2>;

class SweptCell {
 public:
  /// A plane's value this far from the cell, as of the last sweep.
  using Neighbour = std::function<ir::Expr(int plane, int dx, int dy)>;
  using Preloaded = std::map<ir::NodeId, ir::Expr>;

  /// A plane, and a distance along x and y.
  using Offset = std::array<int, 3>;

  SweptCell(ir::Function step, const plan::Sweeps& sweeps);

  /// The cell that a position stands for, along one axis.
  ir::Expr coordinate(ir::Expr position, int axis) const;

  // The state in global memory.
  ir::Expr load(int plane, const Point& cell) const;
  void store(int plane, const Point& cell, ir::Expr value, ir::Expr mask) const;

  /// Makes the stencil's steady loads.
  Preloaded preload(const Point& cell) const;
  /// The cell's next value in each plane.
  ir::Exprs sweep(int phase, const Point& cell, const Neighbour& neighbour,
                  const Preloaded& preloaded) const;
  /// Branches to what `emit` makes of the phase of this sweep. A pass starts at phase 0.
  ir::Exprs by_phase(ir::Expr sweep, const std::function<ir::Exprs(int phase)>& emit,
                     int least = 0) const;

  Type type(int plane) const { return step[stencil.planes[plane].input].type; }
  int planes() const { return static_cast<int>(stencil.planes.size()); }

  ir::Function step;  ///< Its slots change from pass to pass.
  const plan::Sweeps sweeps;
  const analysis::Stencil stencil;
  const ir::Cells size;
  /// Where the step's tests of its position all go one way.
  const ir::Box interior;
  /// Every neighbour that `sweep` may ask for.
  const std::vector<Offset> offsets;

 private:
  ir::Expr element(int plane, const Point& cell) const;
};

/// How a device takes one pass over memory.
struct SweepPass {
  int most_sweeps = 1;  ///< A multiple of the period.
  /// Launches a pass from the step's inputs to its outputs.
  std::function<void(int sweeps)> launch;
};

SweepPass cpu_sweep_pass(Context& context, const SweptCell& cell);
/// Nothing if no tile fits the device.
std::optional<SweepPass> gpu_sweep_pass(Context& context, const SweptCell& cell);

}  // namespace cellwise::schedule
