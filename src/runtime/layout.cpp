#include "runtime/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "device/device.hpp"

namespace cellwise::runtime {
namespace {

template <int bytes>
void gather_row(std::byte* to, const std::byte* from, std::int64_t count, std::int64_t stride) {
  for (std::int64_t index = 0; index < count; ++index) {
    std::memcpy(to + index * bytes, from + index * stride * bytes, bytes);
  }
}

std::byte* gather_axis(std::byte* to, const std::byte* from, const ir::HostArray& source,
                       int axis) {
  const std::int64_t bytes = byte_size(source.type);
  const std::int64_t count = source.shape[axis];
  const std::int64_t stride = source.strides[axis];
  if (axis + 1 < source.shape.rank()) {
    for (std::int64_t index = 0; index < count; ++index) {
      to = gather_axis(to, from + index * stride * bytes, source, axis + 1);
    }
    return to;
  }
  if (stride == 1) {
    device::cpu_device().upload({to, 0}, from, count * bytes, device::Queue::compute);
  } else {
    const auto row = bytes == 1   ? gather_row<1>
                     : bytes == 2 ? gather_row<2>
                     : bytes == 4 ? gather_row<4>
                                  : gather_row<8>;
    row(to, from, count, stride);
  }
  return to + count * bytes;
}

}  // namespace

Reach reach_of(const Shape& shape, const Shape& strides) {
  const std::int64_t count = shape.count();
  if (strides.rank() == 0) return {0, count};
  if (strides.rank() != shape.rank()) {
    throw Error(ErrorCode::bad_shape, fmt::format("the strides {} do not fit the shape {}",
                                                  to_string(strides), to_string(shape)))
        .fix("give one stride for each axis");
  }
  if (count == 0) return {};
  Reach reach{0, 1};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto steps = static_cast<double>(shape[axis] - 1);
    if (std::abs(steps * static_cast<double>(strides[axis])) > 0x1p56) {
      throw Error(ErrorCode::limit_exceeded,
                  fmt::format("the strides {} reach past 2^56 elements", to_string(strides)));
    }
    const std::int64_t span = (shape[axis] - 1) * strides[axis];
    reach.first += std::min<std::int64_t>(span, 0);
    reach.count += std::abs(span);
  }
  return reach;
}

bool is_dense(const Shape& shape, const Shape& strides) {
  std::int64_t expected = 1;
  for (int axis = strides.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return shape.count() == 0;
    expected *= shape[axis];
  }
  return true;
}

bool is_disjoint(const Shape& shape, const Shape& strides) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (int axis = 0; axis < strides.rank(); ++axis) {
    if (shape[axis] > 1) axes.emplace_back(std::abs(strides[axis]), shape[axis]);
  }
  std::ranges::sort(axes);
  std::int64_t covered = 1;
  for (const auto& [stride, size] : axes) {
    if (stride < covered) return false;
    covered += stride * (size - 1);
  }
  return true;
}

void merge_axes(Shape& shape, Shape& strides) {
  Shape sizes;
  Shape steps;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    const int last = sizes.rank() - 1;
    if (last >= 0 && steps[last] == strides[axis] * shape[axis]) {
      sizes[last] *= shape[axis];
      steps[last] = strides[axis];
    } else {
      sizes.push_back(shape[axis]);
      steps.push_back(strides[axis]);
    }
  }
  shape = sizes.rank() > 0 ? sizes : Shape{1};
  strides = sizes.rank() > 0 ? steps : Shape{1};
}

void check_host_array(const ir::HostArray& host, std::string_view what) {
  if (reach_of(host.shape, host.strides).count == 0) return;
  if (host.data == nullptr) {
    throw Error(ErrorCode::bad_argument,
                fmt::format("{} has the shape {} but a null address", what, to_string(host.shape)));
  }
  if (reinterpret_cast<std::uintptr_t>(host.data) % byte_size(host.type) != 0) {
    throw Error(ErrorCode::bad_argument,
                fmt::format("{} is not aligned for {} elements", what, name_of(host.type)))
        .fix(fmt::format("give an address that is a multiple of {}", byte_size(host.type)));
  }
}

void gather(void* destination, const ir::HostArray& source) {
  if (source.shape.count() == 0) return;
  ir::HostArray merged = source;
  if (merged.strides.rank() == 0) merged.strides = merged.shape.dense_strides();
  merge_axes(merged.shape, merged.strides);
  gather_axis(static_cast<std::byte*>(destination), static_cast<const std::byte*>(source.data),
              merged, 0);
}

}  // namespace cellwise::runtime
