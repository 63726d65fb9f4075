#pragma once

#include <cstdint>

namespace cellwise::device {

/// Aligned to 256 bytes, on huge pages if large; null if there is no room.
void* allocate_host(std::int64_t bytes);
void release_host(void* block);

/// The calling thread's working space, valid until it asks again. Throws if there is no room.
void* thread_scratch(std::int64_t bytes);

// Large ones use every core.
void copy_host(void* to, const void* from, std::int64_t bytes);
void zero_host(void* to, std::int64_t bytes);

}  // namespace cellwise::device
