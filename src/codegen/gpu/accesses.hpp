// Finds how a thread's loads and stores lie relative to each other.
//
//   %a = load @m %i             float4 p = *(float4*)(m + i);
//   %b = load @m (%i + 1)       a = p.x, b = p.y, c = p.z, d = p.w;
//   %c = load @m (%i + 2)       e = (m + i)[64];
//   %d = load @m (%i + 3)
//   %e = load @m (%i + 64)
//
// A pack needs indices that are provably consecutive and aligned. Its loads happen at the first of
// them and its stores at the last, so nothing in between may depend on that memory. The device's
// compiler cannot find either form itself, because the IR's arithmetic wraps.
#pragma once

#include <set>
#include <vector>

#include "ir/function.hpp"

namespace cellwise::codegen::gpu {

/// An index that is `anchor - anchor_offset + offset` in the wrapping arithmetic of its type.
struct Index {
  ir::ValueId anchor = ir::ValueId::none;
  std::int64_t anchor_offset = 0;
  std::int64_t offset = 0;
};

/// Two or four loads or stores of consecutive elements, in the order of their addresses.
struct Pack {
  std::vector<ir::NodeId> members;
  /// Where they all happen. Every mask is known there, or is arithmetic on values that are.
  ir::NodeId place = ir::NodeId::none;
};

struct Accesses {
  std::vector<Index> indices;  ///< By node.
  std::vector<int> pack_of;    ///< By node; -1 for none.
  std::vector<Pack> packs;
  /// The inputs that a loop loads from just before a barrier, for use after it.
  std::set<ir::MemoryId> read_ahead;
};

Accesses find_accesses(const ir::Function& program);

}  // namespace cellwise::codegen::gpu
