#include "runtime/array.hpp"

#include <fmt/core.h>

#include <new>
#include <utility>

#include "api/round_log.hpp"
#include "cellwise/detail/any_array.hpp"
#include "library/library.hpp"

namespace cellwise::detail {

void check_count(const Shape& shape, std::size_t count) {
  if (static_cast<std::size_t>(shape.count()) == count) return;
  throw Error(ErrorCode::bad_shape,
              fmt::format("an array of shape {} has {} numbers, but the host memory has {}",
                          to_string(shape), shape.count(), count));
}

void refuse_host_copy(const Shape& shape) {
  throw Error(ErrorCode::out_of_memory,
              fmt::format("the host has no room for an array of shape {}", to_string(shape)))
      .fix("read it in slices");
}

AnyArray::AnyArray() noexcept { new (bytes_) runtime::Array; }

AnyArray::AnyArray(runtime::Array&& array) noexcept {
  static_assert(sizeof(array) <= sizeof(bytes_) && alignof(runtime::Array) <= alignof(AnyArray));
  new (bytes_) runtime::Array(std::move(array));
}

AnyArray::AnyArray(const AnyArray& other) noexcept { new (bytes_) runtime::Array(other.held()); }

AnyArray::AnyArray(AnyArray&& other) noexcept : AnyArray(std::move(other.held())) {}

AnyArray& AnyArray::operator=(const AnyArray& other) noexcept {
  if (this != &other) held() = other.held();
  return *this;
}

AnyArray& AnyArray::operator=(AnyArray&& other) noexcept {
  held() = std::move(other.held());
  return *this;
}

AnyArray::~AnyArray() { held().~Array(); }

runtime::Array& AnyArray::held() {
  return *std::launder(reinterpret_cast<runtime::Array*>(bytes_));
}

const runtime::Array& AnyArray::held() const { return const_cast<AnyArray*>(this)->held(); }

const runtime::Array& AnyArray::get() const {
  if (!held().defined()) {
    throw Error(ErrorCode::bad_argument, "this array holds nothing")
        .because("it was never assigned to, or it was moved from");
  }
  if (RoundLog* log = RoundLog::current()) log->add(held());
  return held();
}

AnyArray AnyArray::copy_of(const HostData& host, Device device) {
  const ir::HostArray elements{const_cast<void*>(host.data), host.type, host.shape};
  if (RoundLog* log = RoundLog::current()) log->add(elements);
  return runtime::Array::copy_of(elements, device.get());
}

AnyArray AnyArray::zeros(Type type, const Shape& shape, Device device) {
  return runtime::Array::zeros(type, shape, device.get());
}

const Shape& AnyArray::shape() const { return get().shape(); }

void AnyArray::wait() const { get().wait(); }

void AnyArray::read(void* destination, std::size_t count) const {
  check_count(shape(), count);
  get().read(destination);
}

AnyArray AnyArray::view(const Shape& shape, const Shape& strides, std::int64_t offset) const {
  const runtime::Array flat = library::reshape(get(), {this->shape().count()});
  // The runtime keeps a view within the storage, of which this array may be only a part.
  runtime::Array view = flat.view(shape, strides, offset);
  std::int64_t lowest = offset, highest = offset;
  for (int axis = 0; axis < shape.rank() && shape.count() > 0; ++axis) {
    (strides[axis] < 0 ? lowest : highest) += (shape[axis] - 1) * strides[axis];
  }
  if (shape.count() > 0 && (lowest < 0 || highest >= flat.shape()[0])) {
    throw Error(ErrorCode::out_of_bounds,
                fmt::format("this view reaches from element {} to {} of an array that has {}",
                            lowest, highest, flat.shape()[0]));
  }
  return view;
}

AnyArray AnyArray::slice(int axis, std::int64_t begin, std::int64_t end, std::int64_t step) const {
  Shape sizes = shape(), strides = get().strides();
  const std::int64_t size = sizes[axis];
  const bool fits = step > 0 ? 0 <= begin && begin <= end && end <= size
                             : -1 <= end && end <= begin && begin < size;
  if (step == 0 || !fits) {
    throw Error(ErrorCode::out_of_bounds,
                fmt::format("cannot take {} up to {} in steps of {} on axis {} of the shape {}",
                            begin, end, step, axis, to_string(sizes)));
  }
  sizes[axis] = begin == end ? 0 : (end - begin - (step > 0 ? 1 : -1)) / step + 1;
  const std::int64_t offset = begin == end ? 0 : begin * strides[axis];
  if (sizes[axis] > 1) strides[axis] *= step;
  return get().view(sizes, strides, offset);
}

AnyArray AnyArray::at(std::int64_t index) const {
  if (index < 0 || index >= shape()[0]) {
    throw Error(ErrorCode::out_of_bounds,
                fmt::format("index {} is outside the shape {}", index, to_string(shape())));
  }
  Shape sizes, strides;
  for (int axis = 1; axis < shape().rank(); ++axis) {
    sizes.push_back(shape()[axis]);
    strides.push_back(get().strides()[axis]);
  }
  if (sizes.rank() == 0) return slice(0, index, index + 1, 1);
  return get().view(sizes, strides, index * get().strides()[0]);
}

AnyArray AnyArray::permuted(const Shape& axes) const {
  Shape sizes = shape(), strides = get().strides();
  std::array<bool, Shape::max_rank> taken{};
  for (int axis = 0; axis < axes.rank(); ++axis) {
    const std::int64_t from = axes[axis];
    if (from < 0 || from >= axes.rank() || std::exchange(taken[from], true)) {
      throw Error(ErrorCode::bad_argument,
                  fmt::format("{} does not name each axis once", to_string(axes)));
    }
    sizes[axis] = shape()[from];
    strides[axis] = get().strides()[from];
  }
  return get().view(sizes, strides);
}

AnyArray AnyArray::reshaped(const Shape& shape) const { return library::reshape(get(), shape); }

AnyArray AnyArray::to(Device device) const {
  return device.get() ? get().to(*device.get()) : *this;
}

}  // namespace cellwise::detail
