// The part of each array that a step touches.
#pragma once

#include "ir/function.hpp"

namespace cellwise::analysis {

/// A box of elements, slowest axis first. It has one axis, in row-major order, for an array of
/// several that some access reaches by a single index.
struct Window {
  Shape origin;
  Shape size;
  friend bool operator==(const Window&, const Window&) = default;
};

/// By slot, a window that holds every element that the step reads or writes when it is given these
/// scalars. Nothing for a slot that it cannot touch.
std::vector<std::optional<Window>> footprint(const ir::Function& step,
                                             std::span<const Scalar> scalars);

}  // namespace cellwise::analysis
