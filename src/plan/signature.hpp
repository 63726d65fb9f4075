#pragma once

#include "ir/function.hpp"

namespace cellwise::plan {

struct Layout {
  Shape shape;
  Shape strides;      ///< In elements. Empty means dense.
  int alignment = 1;  ///< As ir::Memory::alignment.
  friend bool operator==(const Layout&, const Layout&) = default;
};

/// The values that an integer or whole scalar argument is promised to take.
struct ScalarBounds {
  std::int64_t low = 0;
  std::int64_t high = 0;
  friend bool operator==(const ScalarBounds&, const ScalarBounds&) = default;
};

/// The facts about a call that a plan may rely on. They are also its guard: the plan serves every
/// call that meets them.
struct Signature {
  Shape shape;  ///< Of the whole output, with one to three axes.
  /// The cells to compute, if not all. They keep their coordinates, in reads and in stores, so a
  /// window onto part of an array is bound with the whole shape and an offset that may be negative.
  std::optional<ir::Box> box;
  std::vector<Layout> arrays;                        ///< By slot, outputs included.
  std::vector<std::optional<ScalarBounds>> scalars;  ///< By slot.
  friend bool operator==(const Signature&, const Signature&) = default;
};

}  // namespace cellwise::plan
