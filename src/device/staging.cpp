#include "device/staging.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "device/cpu_threads.hpp"

namespace cellwise::device {
namespace {

/// One core copies at a fraction of the bus's speed.
void copy_on_all_cores(std::byte* to, const std::byte* from, std::int64_t bytes) {
  constexpr std::int64_t piece = 128 << 10;
  if (bytes <= 2 * piece) {
    std::memcpy(to, from, bytes);
    return;
  }
  run_in_parallel(bytes, piece, [&](std::int64_t first, std::int64_t last) {
    std::memcpy(to + first, from + first, last - first);
  });
}

}  // namespace

Staging::Chunk& Staging::take(std::int64_t place) {
  Chunk& chunk = ring_[place % ring_size];
  if (chunk.data == nullptr) chunk.data = static_cast<std::byte*>(pin_(chunk_bytes));
  if (const auto event = std::exchange(chunk.busy_until, nullptr)) event->wait();
  return chunk;
}

void Staging::upload(const void* from, std::int64_t bytes, const Transfer& transfer) {
  const std::lock_guard lock(mutex_);
  for (std::int64_t offset = 0; offset < bytes; offset += chunk_bytes) {
    const std::int64_t size = std::min(chunk_bytes, bytes - offset);
    Chunk& chunk = take(uploaded_chunks_++);
    copy_on_all_cores(chunk.data, static_cast<const std::byte*>(from) + offset, size);
    chunk.busy_until = transfer(chunk.data, offset, size);
  }
}

void Staging::download(void* to, std::int64_t bytes, const Transfer& transfer) {
  const std::lock_guard lock(mutex_);
  const std::int64_t chunks = (bytes + chunk_bytes - 1) / chunk_bytes;
  const auto size = [&](std::int64_t i) { return std::min(chunk_bytes, bytes - i * chunk_bytes); };
  for (std::int64_t requested = 0, arrived = 0; arrived < chunks; ++arrived) {
    for (; requested < std::min(chunks, arrived + ring_size); ++requested) {
      Chunk& chunk = take(requested);
      chunk.busy_until = transfer(chunk.data, requested * chunk_bytes, size(requested));
    }
    copy_on_all_cores(static_cast<std::byte*>(to) + arrived * chunk_bytes, take(arrived).data,
                      size(arrived));
  }
}

}  // namespace cellwise::device
