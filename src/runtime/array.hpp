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

enum class Detail : std::uint8_t { plan, code };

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

  /// A dense array that is the whole of a storage.
  Array(std::shared_ptr<Storage> storage, Type type, const Shape& shape);

  /// False for an array that was default-constructed or moved from.
  bool defined() const { return storage_ != nullptr; }
  void require_defined() const;
  Type type() const { return type_; }
  const Shape& shape() const { return shape_; }
  const Shape& strides() const { return strides_; }
  /// In elements, from the start of the storage.
  std::int64_t offset() const { return offset_; }
  const std::shared_ptr<Storage>& storage() const { return storage_; }
  bool is_dense() const;

  /// Where calls that read it will run. Null for host data that may go anywhere.
  device::Device* device() const;
  /// The same value, on that device.
  Array to(device::Device& device) const;
  /// Whether it is still a recipe, which holds no memory of its own.
  bool is_pending() const;
  /// The size of its storage, or, while it is pending, of the computed arrays its recipe reads.
  std::int64_t pinned_bytes() const;

  /// Any view of the same storage, `offset` elements on from this one. Throws if it would leave it.
  /// Empty strides mean dense.
  Array view(const Shape& shape, const Shape& strides, std::int64_t offset = 0) const;

  /// This view of a new storage, which holds `values` in the view and is unchanged around it.
  /// Nothing is copied if nothing else refers to the old storage by the time the work runs.
  Array assigned(const Array& values) const;

  /// Starts computing the array, and does not wait for a GPU to finish.
  void start() const;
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

/// Plans the arrays' pending work together and runs it. Throws the error of the first that has one.
void wait(std::span<const Array> arrays);
/// What `wait` would do: the calls, their devices, what fuses and each transfer. Runs nothing.
std::string explain(std::span<const Array> arrays, Detail detail = Detail::plan);

}  // namespace cellwise::runtime
