// Arithmetic on shapes and strides, which are in elements.
#pragma once

#include "ir/interpreter.hpp"

namespace cellwise::runtime {

/// The elements that a view touches, counted from its element 0.
struct Reach {
  std::int64_t first = 0;  ///< Not positive.
  std::int64_t count = 0;
};

/// Throws if the strides do not match the shape, or reach further than any array is long.
Reach reach_of(const Shape& shape, const Shape& strides);
/// Empty strides are dense, and the stride of an axis of one element does not matter.
bool is_dense(const Shape& shape, const Shape& strides);
/// Whether no two elements can share an address.
bool is_disjoint(const Shape& shape, const Shape& strides);
/// Drops axes of one element, and joins neighbours that step evenly. One axis always remains.
void merge_axes(Shape& shape, Shape& strides);

/// Throws unless the memory could hold the array. `what` names it in the message.
void check_host_array(const ir::HostArray& host, std::string_view what);
/// Writes the elements densely.
void gather(void* destination, const ir::HostArray& source);

}  // namespace cellwise::runtime
