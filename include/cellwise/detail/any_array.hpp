// The type-erased core under Array.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cellwise/device.hpp"
#include "cellwise/shape.hpp"
#include "cellwise/type.hpp"

namespace cellwise::runtime {
class Array;
}

namespace cellwise::detail {

/// Dense host elements that someone else owns.
struct HostData {
  const void* data = nullptr;
  Type type = Type::f32;
  Shape shape;
};

/// Throws unless an array of this shape has `count` numbers.
void check_count(const Shape& shape, std::size_t count);
[[noreturn]] void refuse_host_copy(const Shape& shape);

/// A runtime::Array, held in place so that a result costs no allocation. The components of a vector
/// are one more, last, axis.
class AnyArray {
 public:
  AnyArray() noexcept;
  AnyArray(runtime::Array&& array) noexcept;
  AnyArray(const AnyArray& other) noexcept;
  AnyArray(AnyArray&& other) noexcept;
  AnyArray& operator=(const AnyArray& other) noexcept;
  AnyArray& operator=(AnyArray&& other) noexcept;
  ~AnyArray();

  static AnyArray copy_of(const HostData& host, Device device);
  static AnyArray zeros(Type type, const Shape& shape, Device device);

  /// Throws if the array was never given a value, or was moved from.
  const runtime::Array& get() const;
  const Shape& shape() const;

  void wait() const;
  void read(void* destination, std::size_t count) const;

  AnyArray view(const Shape& shape, const Shape& strides, std::int64_t offset) const;
  AnyArray slice(int axis, std::int64_t begin, std::int64_t end, std::int64_t step) const;
  /// Drops the first axis, unless it is the only one.
  AnyArray at(std::int64_t index) const;
  /// Axes past those listed stay where they are.
  AnyArray permuted(const Shape& axes) const;
  AnyArray reshaped(const Shape& shape) const;
  AnyArray to(Device device) const;

 private:
  friend class AnyKernel;

  runtime::Array& held();
  const runtime::Array& held() const;

  alignas(8) std::byte bytes_[144];
};

}  // namespace cellwise::detail
