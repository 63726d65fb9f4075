#pragma once

#include <cstdint>
#include <string>

namespace cellwise::plan {

enum class DeviceKind : std::uint8_t { cpu, cuda, opencl };

/// What passes and schedules may know about a device.
struct Capabilities {
  DeviceKind kind = DeviceKind::cpu;
  std::string model;  ///< As the vendor names it.

  /// Float32 lanes in a SIMD register, or threads in a warp.
  int lanes = 8;
  int max_threads = 64;  ///< In one group.
  /// CPU threads or multiprocessors. On a CPU it must not influence the order of a sum.
  int cores = 1;
  int vector_registers = 16;

  std::int64_t shared_bytes = 0;  ///< For one group.
  std::int64_t l1_bytes = 0;
  std::int64_t l2_bytes = 0;  ///< Of one CPU core, or of a whole GPU.
  std::int64_t last_cache_bytes = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t max_allocation_bytes = 0;

  /// An OpenCL driver that runs on the host's processor. It takes the GPU schedules.
  bool is_emulated = false;
  bool has_float64 = true;
  /// Without them a device takes float32 arithmetic only under Math::fast.
  bool has_denormals = true;
  /// Whether `shuffle` exists. Its subgroup is a warp on a GPU, and the whole group on a CPU.
  bool has_shuffle = true;
  int compute_capability = 0;  ///< CUDA's, as 90 for 9.0.

  /// Set while a kernel meets a stream of new shapes, each too small to pay for a compile. A
  /// schedule should then keep its program's structure the same from size to size. Results must not
  /// change.
  bool shares_code = false;

  /// On a CPU a group is one task on one core. Its threads, a power of two, are SIMD lanes in
  /// lockstep (several registers wide if there are more than `lanes`), so barriers are free and
  /// shared memory is the task's scratch space.
  bool is_cpu() const { return kind == DeviceKind::cpu; }
};

}  // namespace cellwise::plan
