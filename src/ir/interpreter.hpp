// The reference that every device is tested against. It also explains a failed cell.
#pragma once

#include "ir/function.hpp"

namespace cellwise::ir {

/// Host memory that someone else owns.
struct HostArray {
  void* data = nullptr;
  Type type = Type::f32;
  Shape shape;
  Shape strides;  ///< In elements. Empty means dense.
};

/// What a run did that is not an error, but earns a warning.
struct Notices {
  bool read_past_edge = false;
  bool loop_capped = false;
};

/// Runs a source or step function over `box`, or else over all `cells`, in row-major order.
/// `arrays` and `scalars` are indexed by slot; an output with null data is not written. Throws the
/// Error of the first cell that fails, naming the argument, the index and the cell.
Notices interpret(const Function& function, const Cells& cells, std::span<const HostArray> arrays,
                  std::span<const Scalar> scalars = {}, std::optional<Box> box = {});

}  // namespace cellwise::ir
