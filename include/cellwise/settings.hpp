#pragma once

#include <cstdint>
#include <string>

#include "cellwise/device.hpp"
#include "cellwise/rules.hpp"

namespace cellwise {

/// Of one kernel.
struct Settings {
  Math math = Math::standard;
  Boundary boundary = Boundary::error;
  Device device{};
  /// For errors, explanations and profiles. By default, the file and line of the kernel.
  std::string name{};
};

// The rest hold for the whole process. Each starts from the environment variable named beside it.

/// CELLWISE_DEVICE: where kernels that name no device run.
void set_device(Device device);

/// Whether the calls of a chain are merged into fewer passes over memory. Results do not change.
enum class Fusion : std::uint8_t {
  off,
  automatic,  ///< Where the work saved pays for the compile.
  always,
};
/// CELLWISE_FUSION: `off`, `auto` or `always`.
void set_fusion(Fusion fusion);

/// CELLWISE_MEMORY_LIMIT: the most bytes to hold on each GPU. Larger work is cut into blocks. 0 is
/// no limit.
void set_memory_limit(std::int64_t bytes);

/// CELLWISE_CACHE_DIR: where compiled code is kept. An empty path keeps none on disk.
void set_cache_directory(std::string path);

}  // namespace cellwise
