#include "runtime/array.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "runtime/copy.hpp"
#include "runtime/devices.hpp"
#include "runtime/evaluate.hpp"
#include "runtime/layout.hpp"

namespace cellwise::runtime {
namespace {

/// A view that spans no more than this is fetched whole, which is quicker than compiling a copy.
constexpr std::int64_t fetched_whole_bytes = 1 << 20;

std::int64_t checked_bytes(Type type, const Shape& shape, const device::Device* device) {
  const std::int64_t bytes = shape.count() * byte_size(type);
  require_room(bytes, device);
  return bytes;
}

/// Null if the device has no room. The array then waits on the host until work needs it.
BlockPtr try_allocate(device::Device& device, std::int64_t bytes) {
  try {
    return allocate(device, bytes);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    return nullptr;
  }
}

}  // namespace

Array::Array(std::shared_ptr<Storage> storage, Type type, const Shape& shape)
    : storage_(std::move(storage)), type_(type), shape_(shape), strides_(shape.dense_strides()) {}

Array Array::copy_of(const HostArray& host, device::Device* device) {
  check_host_array(host, "the host array");
  if (device != nullptr && !is_host(*device) && runtime::is_dense(host.shape, host.strides)) {
    const std::int64_t bytes = checked_bytes(host.type, host.shape, device);
    if (BlockPtr block = try_allocate(*device, bytes)) {
      upload(*block, host.data, bytes);
      return {make_storage(bytes, device, std::move(block)), host.type, host.shape};
    }
  }
  return filled(host.type, host.shape, [&](void* data) { gather(data, host); }, device);
}

Array Array::zeros(Type type, const Shape& shape, device::Device* device) {
  return {std::make_shared<Storage>(checked_bytes(type, shape, device), device), type, shape};
}

Array Array::filled(Type type, const Shape& shape, const std::function<void(void*)>& fill,
                    device::Device* device) {
  const std::int64_t bytes = checked_bytes(type, shape, nullptr);
  BlockPtr block = allocate(device::cpu_device(), bytes);
  fill(block->base);
  return {make_storage(bytes, device, std::move(block)), type, shape};
}

void Array::require_defined() const {
  if (defined()) return;
  throw Error(ErrorCode::bad_argument, "the array holds nothing")
      .because("it was never given a value, or was moved from");
}

bool Array::is_dense() const { return runtime::is_dense(shape_, strides_); }
device::Device* Array::device() const { return storage_ ? storage_->home() : nullptr; }
bool Array::is_pending() const { return storage_ && storage_->state() == Storage::State::pending; }

Array Array::to(device::Device& device) const {
  if (this->device() == &device) return *this;
  settle({this, 1});
  Array moved = *this;
  moved.storage_ = storage_->moved_to(device);
  return moved;
}

std::int64_t Array::pinned_bytes() const {
  if (!is_pending()) return storage_ ? storage_->bytes : 0;
  std::int64_t bytes = 0;
  std::unordered_set<const Storage*> seen;
  for (const TaskPtr& task : tasks_behind({this, 1})) {
    for (const Array& array : task->arrays) {
      if (!array.is_pending() && seen.insert(array.storage_.get()).second) {
        bytes += array.storage_->bytes;
      }
    }
  }
  return bytes;
}

Array Array::view(const Shape& shape, const Shape& strides, std::int64_t offset) const {
  require_defined();
  const Reach reach = reach_of(shape, strides);
  const std::int64_t size = storage_->bytes / byte_size(type_);
  if (reach.count > 0 &&
      (offset < -offset_ - reach.first || offset > size - offset_ - reach.first - reach.count)) {
    throw Error(ErrorCode::out_of_bounds,
                fmt::format("a view with the shape {}, strides {} and offset {} leaves its array "
                            "of {} elements",
                            to_string(shape), to_string(strides), offset, size));
  }
  Array view = *this;
  view.shape_ = shape;
  view.strides_ = strides.rank() > 0 ? strides : shape.dense_strides();
  if (reach.count > 0) view.offset_ += offset;
  return view;
}

void Array::start() const {
  require_defined();
  if (is_pending()) evaluate({this, 1}, Demand::start);
}

void Array::wait() const { runtime::wait({this, 1}); }

void Array::read(void* destination) const {
  settle({this, 1});
  if (shape_.count() == 0) return;
  if (destination == nullptr) throw Error(ErrorCode::bad_argument, "the destination is null");
  const Reach reach = reach_of(shape_, strides_);
  const int size = byte_size(type_);
  if (is_dense()) {
    storage_->read(destination, offset_ * size, reach.count * size);
  } else if (const BlockPtr block = storage_->host_copy()) {
    gather(destination, {block->data() + offset_ * size, type_, shape_, strides_});
  } else if (reach.count * size <= fetched_whole_bytes) {
    std::vector<std::byte> bytes(reach.count * size);
    storage_->read(bytes.data(), (offset_ + reach.first) * size, reach.count * size);
    gather(destination, {bytes.data() - reach.first * size, type_, shape_, strides_});
  } else {
    dense_copy(*this, storage_->holder()).read(destination);
  }
}

void wait(std::span<const Array> arrays) {
  settle(arrays);
  const device::Device* finished = nullptr;
  for (const Array& array : arrays) {
    device::Device* holder = array.storage()->holder();
    if (holder == nullptr || holder == finished) continue;
    holder->finish();
    finished = holder;
  }
}

}  // namespace cellwise::runtime
