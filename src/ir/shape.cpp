#include "cellwise/shape.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cellwise/error.hpp"

namespace cellwise {

std::int64_t Shape::count() const {
  constexpr std::int64_t limit = std::int64_t{1} << 59;
  std::int64_t product = 1;
  bool is_empty = false;
  for (const std::int64_t size : *this) {
    if (size < 0) {
      throw Error(ErrorCode::bad_shape,
                  fmt::format("the shape {} has a negative size", to_string(*this)));
    }
    is_empty |= size == 0;
    // Empty axes count as 1 here, so that the strides of an empty array cannot overflow either.
    if (__builtin_mul_overflow(product, std::max<std::int64_t>(size, 1), &product) ||
        product > limit) {
      throw Error(ErrorCode::limit_exceeded,
                  fmt::format("the shape {} has more than 2^59 elements", to_string(*this)));
    }
  }
  return is_empty ? 0 : product;
}

Shape Shape::dense_strides() const {
  Shape strides = *this;
  std::uint64_t stride = 1;
  for (int axis = rank_ - 1; axis >= 0; --axis) {
    strides[axis] = static_cast<std::int64_t>(stride);
    stride *= static_cast<std::uint64_t>(sizes_[axis]);
  }
  return strides;
}

void Shape::refuse_rank() {
  throw Error(ErrorCode::limit_exceeded, fmt::format("an array has at most {} axes", max_rank));
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const std::int64_t size : shape) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(size);
  }
  return text + "]";
}

}  // namespace cellwise
