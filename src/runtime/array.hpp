#pragma once

#include <functional>
#include <memory>

#include "ir/interpreter.hpp"

namespace cellwise::device {
class Device;
}

namespace cellwise::runtime {

using ir::HostArray;

/// Elements on some device, or the pending work that will make them, or the error that it met.
class Storage;

/// A value: nothing changes what an array holds. Copies and views share its storage.
class Array {
 public:
  Array() = default;

  // With a null device the array goes wherever its first reader runs.
  static Array copy_of(const HostArray& host, device::Device* device = nullptr);
  static Array zeros(Type type, const Shape& shape, device::Device* device = nullptr);
  /// `fill` writes the dense elements straight into memory that suits the device.
  static Array filled(Type type, const Shape& shape, const std::function<void(void*)>& fill,
                      device::Device* device = nullptr);

  Type type() const { return type_; }
  const Shape& shape() const { return shape_; }
  const Shape& strides() const { return strides_; }
  bool is_dense() const;

  /// Any view of the same storage, `offset` elements on from this one. Throws if it would leave it.
  Array view(const Shape& shape, const Shape& strides, std::int64_t offset = 0) const;

  /// Computes the array, and throws its error if it has one.
  void wait() const;
  /// Waits, then writes the elements densely.
  void read(void* destination) const;

 private:
  std::shared_ptr<Storage> storage_;
  Type type_ = Type::f32;
  Shape shape_;
  Shape strides_;
  std::int64_t offset_ = 0;
};

}  // namespace cellwise::runtime
