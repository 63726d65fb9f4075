// Settings of the whole process. Each starts from the environment variable named beside it.
#pragma once

#include <cstdint>
#include <string>

namespace cellwise::runtime {

enum class Fusion : std::uint8_t {
  off,
  automatic,  ///< Where the work saved pays for the compile.
  always,     ///< However small the work is.
};

/// CELLWISE_FUSION: `off`, `auto` or `always`.
Fusion fusion();
void set_fusion(Fusion fusion);

/// CELLWISE_MEMORY_LIMIT: the most bytes to hold on each device other than the CPU. 0 is no limit.
std::int64_t memory_limit();
void set_memory_limit(std::int64_t bytes);

/// CELLWISE_CACHE_DIR: where compiled code is kept. Empty keeps none on disk.
std::string cache_directory();
void set_cache_directory(std::string path);

}  // namespace cellwise::runtime
