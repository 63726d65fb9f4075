// How a step that is fed its own results reads them: at what distances from its cell.
#pragma once

#include <map>
#include <variant>

#include "analysis/affine.hpp"

namespace cellwise::analysis {

/// Axes are x and y.
struct Stencil {
  /// One number of each cell that goes from a sweep to the next: a component of an array.
  struct Plane {
    ir::MemoryId input;
    ir::MemoryId output;
    ir::ValueId value;  ///< What a sweep makes of it.
    int component = 0;
    int components = 1;
  };

  struct Reach {
    int low = 0;
    int high = 0;
  };

  /// A load from a plane.
  struct Tap {
    int plane = 0;
    std::array<Affine, 2> place;  ///< The cell that it reads.
    std::array<Reach, 2> reach;   ///< That cell less this one, wherever the load runs.
    /// False if selects discard whatever comes of the load wherever its mask is false.
    bool needs_mask = true;
  };

  std::vector<Plane> planes;
  std::map<ir::NodeId, Tap> taps;
  /// Loads from other inputs that any cell could make before any sweep, and their indices.
  std::map<ir::NodeId, std::vector<Affine>> steady;
  std::array<int, 2> radius{};
  /// Whether the axis is a circle, so that a reach past one end comes in at the other.
  std::array<bool, 2> wraps{};
};

/// The stencil, or in the user's terms why there is none. `state` has the slots of the inputs that
/// are fed back. The step ends by storing, in the same order, each component of their next values.
std::variant<Stencil, std::string_view> stencil_of(const ir::Function& step,
                                                   std::span<const int> state);

}  // namespace cellwise::analysis
