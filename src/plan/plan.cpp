#include "plan/plan.hpp"

namespace cellwise::plan {

ir::Memory Plan::add_buffer(Buffer::Kind kind, Type type, const Shape& shape, ir::Role role) {
  constexpr int allocation_alignment = 256;
  buffers.push_back({.kind = kind, .type = type, .shape = shape});
  return {.role = role,
          .type = type,
          .slot = static_cast<int>(buffers.size()) - 1,
          .shape = shape,
          .alignment = kind == Buffer::Kind::scratch ? allocation_alignment : byte_size(type)};
}

int Plan::storage_of(int slot) const {
  return buffers[slot].kind == Buffer::Kind::view ? buffers[slot].base : slot;
}

}  // namespace cellwise::plan
