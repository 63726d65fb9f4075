#pragma once

#include "ir/function.hpp"

namespace cellwise::codegen::cpu {

/// Where a program's local and shared memories lie. Small ones are on the stack, where LLVM can
/// keep them in registers, and the rest in the task's scratch space.
struct Layout {
  static constexpr int alignment = 64;

  struct Place {
    std::int64_t bytes = 0;
    std::optional<std::int64_t> scratch_offset;
  };
  std::vector<Place> places;  ///< By memory.
  std::int64_t scratch_bytes = 0;
};

Layout layout_of(const ir::Function& program);

}  // namespace cellwise::codegen::cpu
