#include "device/cpu_memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "cellwise/error.hpp"
#include "device/cpu_threads.hpp"

namespace cellwise::device {
namespace {

constexpr std::int64_t alignment = 256;
constexpr std::int64_t huge_page = 2 << 20;
constexpr std::int64_t chunk_bytes = 256 << 10;

void in_chunks(std::int64_t bytes, const std::function<void(std::int64_t, std::int64_t)>& run) {
  if (bytes <= 0) return;
  if (bytes < 4 * chunk_bytes) return run(0, bytes);
  run_in_parallel((bytes + chunk_bytes - 1) / chunk_bytes, 1, [&](auto first, auto last) {
    run(first * chunk_bytes, std::min(last * chunk_bytes, bytes) - first * chunk_bytes);
  });
}

}  // namespace

// Large blocks start at different offsets in their pages. Otherwise the same element of every
// array would compete for one set of the cache.
void* allocate_host(std::int64_t bytes) {
  static std::atomic<unsigned> blocks = 0;
  const bool large = bytes >= huge_page;
  const std::int64_t offset = alignment * (large ? 1 + blocks++ % 16 * 19 : 1);
  void* start = nullptr;
  if (posix_memalign(&start, large ? huge_page : alignment, offset + bytes) != 0) return nullptr;
  if (large) madvise(start, offset + bytes, MADV_HUGEPAGE);
  void* block = static_cast<char*>(start) + offset;
  static_cast<void**>(block)[-1] = start;
  return block;
}

void release_host(void* block) {
  if (block != nullptr) std::free(static_cast<void**>(block)[-1]);
}

void* thread_scratch(std::int64_t bytes) {
  thread_local std::unique_ptr<void, void (*)(void*)> block{nullptr, release_host};
  thread_local std::int64_t capacity = 0;
  if (bytes <= capacity) return block.get();
  block.reset();
  // One huge page maps a packing buffer onto the cache evenly.
  const std::int64_t wanted = bytes >= huge_page / 8 ? std::max(bytes, huge_page) : bytes;
  block.reset(allocate_host(wanted));
  capacity = block ? wanted : 0;
  if (block) return block.get();
  throw Error(ErrorCode::out_of_memory,
              fmt::format("no room for a kernel's {} bytes of local memory", bytes));
}

void copy_host(void* to, const void* from, std::int64_t bytes) {
  if (bytes > 0 && bytes < chunk_bytes) {
    std::memcpy(to, from, bytes);
    return;
  }
  in_chunks(bytes, [&](std::int64_t offset, std::int64_t size) {
    std::memcpy(static_cast<char*>(to) + offset, static_cast<const char*>(from) + offset, size);
  });
}

void zero_host(void* to, std::int64_t bytes) {
  in_chunks(bytes, [&](std::int64_t offset, std::int64_t size) {
    std::memset(static_cast<char*>(to) + offset, 0, size);
  });
}

}  // namespace cellwise::device
