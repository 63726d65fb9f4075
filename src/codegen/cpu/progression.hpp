// Follows integers that rise evenly from thread to thread. Sums and products by constants keep a
// progression always. Clamps, quotients, remainders and widening keep it only for most groups, so
// they add a scalar test to `holds`: `min(x + 1, last)` is consecutive unless the group meets the
// edge, and `x / width` is uniform unless it straddles two rows.
#pragma once

#include "codegen/cpu/group.hpp"
#include "ir/function.hpp"

namespace cellwise::codegen::cpu {

/// Also for a uniform value, whose step is 0.
std::optional<Progression> progression_of(const Lanes& value);

/// The progression of an operation's integer result, if it is likely to have one.
std::optional<Progression> follow(const Group& group, ir::Op op, Type result,
                                  const std::vector<const Lanes*>& operands);

}  // namespace cellwise::codegen::cpu
