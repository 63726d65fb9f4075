#pragma once

#include "codegen/gpu/unit.hpp"

namespace cellwise::codegen::gpu {

/// What a TensorCores takes of the group's shared memory: four stages, their barriers, and eight
/// rows of sums for each warp.
inline constexpr std::int64_t tensor_shared_bytes = 4 * 6 * 8192 + 64 + 8 * 8 * 136 * 4;

/// Defines the CUDA class `TensorCores`, which carries out Op::tensor_product on Hopper.
void define_tensor_cores(Unit& unit);

}  // namespace cellwise::codegen::gpu
