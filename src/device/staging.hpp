#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <mutex>

#include "device/device.hpp"

namespace cellwise::device {

/// Moves ordinary host memory to or from a GPU through a ring of pinned chunks. While the bus
/// carries one chunk, the host's cores copy another.
class Staging {
 public:
  /// Starts moving the `bytes` at `offset` of the whole between a chunk and the device.
  using Transfer = std::function<std::shared_ptr<Event>(std::byte* chunk, std::int64_t offset,
                                                        std::int64_t bytes)>;

  /// `pin` gives page-locked memory, which is kept for good.
  explicit Staging(std::function<void*(std::int64_t bytes)> pin) : pin_(std::move(pin)) {}

  /// Returns once the last chunk is on its way.
  void upload(const void* from, std::int64_t bytes, const Transfer& transfer);
  void download(void* to, std::int64_t bytes, const Transfer& transfer);

 private:
  static constexpr std::int64_t chunk_bytes = 4 << 20;
  static constexpr std::int64_t ring_size = 4;

  struct Chunk {
    std::byte* data = nullptr;
    std::shared_ptr<Event> busy_until;
  };

  /// The chunk at a place in the ring, once no transfer uses it.
  Chunk& take(std::int64_t place);

  std::function<void*(std::int64_t)> pin_;
  std::mutex mutex_;
  std::array<Chunk, ring_size> ring_;
  std::int64_t uploaded_chunks_ = 0;
};

}  // namespace cellwise::device
