// Copies that change how elements are laid out or stored.
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "library/source.hpp"

namespace cellwise::library {

Array convert(const Array& array, Type type, Device device) {
  const Shape& shape = array.shape();
  const bool is_flat = shape.rank() > 3;
  const auto& kernel =
      kernel_for({"copy", {array.type(), type}, {shape.rank()}}, [&](Source& source) {
        const ir::MemoryId input = source.input(array.type(), shape.rank());
        source.give(source.read(input, source.coordinates(is_flat ? 1 : shape.rank())).to(type));
      });
  if (!is_flat) return run(kernel, shape, {array}, device);
  return reshape(run(kernel, {shape.count()}, {array}, device), shape);
}

Array reshape(const Array& array, const Shape& shape, Device device) {
  if (shape.count() != array.shape().count()) {
    throw Error(ErrorCode::bad_shape,
                fmt::format("the shape {} has {} elements, and cannot become {}, which has {}",
                            to_string(array.shape()), array.shape().count(), to_string(shape),
                            shape.count()));
  }
  return (array.is_dense() ? array : convert(array, array.type(), device))
      .view(shape, shape.dense_strides());
}

Array in_memory_order(const Array& array) {
  Shape shape = array.shape(), strides = array.strides();
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (int axis = 0; axis < shape.rank(); ++axis) axes.emplace_back(strides[axis], shape[axis]);
  std::ranges::sort(axes, std::greater());
  for (int axis = 0; axis < shape.rank(); ++axis) std::tie(strides[axis], shape[axis]) = axes[axis];
  return array.view(shape, strides);
}

Array transpose(const Array& array, Device device) {
  Shape shape = array.shape(), strides = array.strides();
  const int last = shape.rank() - 1;
  if (last < 1) {
    throw Error(ErrorCode::bad_shape,
                fmt::format("a transpose needs two axes, and the shape is {}", to_string(shape)));
  }
  std::swap(shape[last - 1], shape[last]);
  std::swap(strides[last - 1], strides[last]);
  return convert(array.view(shape, strides), array.type(), device);
}

}  // namespace cellwise::library
