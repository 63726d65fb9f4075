#pragma once

#include <cstdint>

namespace cellwise::device {
class Device;
}

namespace cellwise::runtime {

/// Totals for the process.
struct Statistics {
  std::int64_t plans = 0;      ///< Of single calls and of chains.
  std::int64_t compiles = 0;   ///< Programs that no cache had.
  std::int64_t disk_hits = 0;  ///< Programs loaded from the disk cache.
  std::int64_t launches = 0;   ///< Programs run, those in replays included.
  std::int64_t replays = 0;
  std::int64_t downloads = 0;  ///< Round trips to a device other than the CPU.
  std::int64_t uploaded_bytes = 0;
  std::int64_t downloaded_bytes = 0;
};
Statistics statistics();

enum class Counter : std::uint8_t {
  plans,
  compiles,
  disk_hits,
  launches,
  replays,
  downloads,
  uploaded_bytes,
  downloaded_bytes,
};
void count(Counter counter, std::int64_t amount = 1);

struct MemoryUse {
  std::int64_t in_use = 0;    ///< Bytes of arrays and of running work.
  std::int64_t reserved = 0;  ///< Those, and the bytes kept for reuse.
  std::int64_t peak = 0;      ///< The greatest `reserved` since `trim_memory`.
};
MemoryUse memory_use(device::Device& device);
/// `in_use`, summed over every device.
std::int64_t bytes_in_use();
/// Gives the bytes kept for reuse back to the device, and starts a new peak.
void trim_memory(device::Device& device);

}  // namespace cellwise::runtime
