#include "codegen/cpu/layout.hpp"

namespace cellwise::codegen::cpu {

Layout layout_of(const ir::Function& program) {
  std::int64_t stack_left = 32 << 10;
  Layout layout;
  for (const ir::Memory& memory : program.memories) {
    Layout::Place& place = layout.places.emplace_back();
    if (memory.is_global()) continue;
    const int copies = memory.role == ir::Role::local ? program.grid->threads : 1;
    const std::int64_t bytes = memory.shape.count() * byte_size(memory.type) * copies;
    place.bytes = (bytes + Layout::alignment - 1) / Layout::alignment * Layout::alignment;
    if (place.bytes <= stack_left) {
      stack_left -= place.bytes;
    } else {
      place.scratch_offset = layout.scratch_bytes;
      layout.scratch_bytes += place.bytes;
    }
  }
  return layout;
}

}  // namespace cellwise::codegen::cpu
