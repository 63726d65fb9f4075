#include "api/round_log.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "runtime/storage.hpp"

namespace cellwise::detail {

RoundLog::RoundLog(std::uint64_t epoch, bool is_rehearsal)
    : outer_(std::exchange(current_, this)), epoch_(epoch), is_rehearsal_(is_rehearsal) {}

RoundLog::~RoundLog() { current_ = outer_; }

void RoundLog::add(std::uint64_t word) {
  for (RoundLog* log = this; log != nullptr; log = log->outer_) log->print_.add(word);
}

void RoundLog::add(const Shape& shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) add(shape[axis]);
}

void RoundLog::add(const ir::HostArray& host) {
  constexpr std::int64_t most_bytes = 1 << 16;
  const std::int64_t bytes = std::min(host.shape.count() * byte_size(host.type), most_bytes);
  add(std::hash<std::string_view>{}(
      {static_cast<const char*>(host.data), static_cast<std::size_t>(bytes)}));
}

void RoundLog::add(const runtime::Array& array) {
  add(array.shape());
  add(array.offset());
  const runtime::Storage* storage = array.storage().get();
  for (RoundLog* log = this; log != nullptr && storage->epoch < log->epoch_; log = log->outer_) {
    log->print_.add(reinterpret_cast<std::uintptr_t>(storage));
  }
}

void RoundLog::add(const runtime::Kernel& kernel, const runtime::Call& call) {
  // Kernels with the same source share their function.
  add(reinterpret_cast<std::uintptr_t>(&kernel.function()));
  add(call.shape);
  for (const Scalar scalar : call.scalars) add(scalar.bits);
  for (const runtime::Argument& argument : call.arrays) {
    if (const auto* host = std::get_if<ir::HostArray>(&argument)) add(*host);
  }
}

}  // namespace cellwise::detail
