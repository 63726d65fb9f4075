#pragma once

#include "device/device.hpp"

namespace cellwise::runtime {

/// A program, ready to launch. Its scalars are those in `scalar_slots`, and then `lifted`.
struct Code {
  std::shared_ptr<const device::Executable> executable;
  std::vector<int> scalar_slots;
  /// Empty if the program was compiled with all its constants.
  std::vector<std::uint64_t> lifted;
};

/// Finds the code in memory or on disk, or else compiles it. Once a program has been seen with a
/// few sets of constants, further ones share general code (see Skeleton), unless `bake` is set.
Code code_for(device::Device& device, const ir::Function& program, bool bake);

}  // namespace cellwise::runtime
