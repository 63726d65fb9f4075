// Translates a program to CUDA C++ or OpenCL C. The text needs no header, and holds no name that a
// user chose.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/function.hpp"

namespace cellwise::codegen::gpu {

enum class Dialect : std::uint8_t { cuda, opencl };

/// What the code may assume of a device and its compiler.
struct Target {
  Dialect dialect = Dialect::opencl;
  /// NVIDIA's, as 90 for 9.0, or else 0. NVIDIA's compilers take inline PTX in either dialect.
  int compute_capability = 0;
  bool float64 = true;
  bool denormals = true;       ///< Of float32.
  bool exact_division = true;  ///< Float32 division and square root are correctly rounded.
  bool atomics64 = true;
  bool is_pocl_on_cpu = false;  ///< It needs a workaround that is not standard OpenCL C.
};

inline constexpr const char* entry_name = "cellwise_kernel";

/// How the entry point is called. It takes each global memory, as a pointer in CUDA and as a buffer
/// and an offset in bytes in OpenCL, and then the 64 bits of each scalar.
struct Interface {
  int threads = 1;
  std::vector<int> scalar_slots;
  std::int64_t shared_bytes = 0;

  /// CUDA declares this much in the code. A program that needs more gets it all from the launch.
  static constexpr std::int64_t static_shared_limit = 48 * 1024;
  std::int64_t dynamic_shared_bytes() const {
    return shared_bytes > static_shared_limit ? shared_bytes : 0;
  }
};

Interface interface_of(const ir::Function& program);

/// Throws if the target cannot give the program its meaning.
std::string emit(const ir::Function& program, const Target& target);

}  // namespace cellwise::codegen::gpu
