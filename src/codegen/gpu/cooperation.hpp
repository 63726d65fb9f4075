// The operations by which threads work together, as helper functions.
#pragma once

#include "codegen/gpu/unit.hpp"

namespace cellwise::codegen::gpu {

/// Names a function (pointer, value) that adds to an element, or takes its min or max, atomically.
/// For elements of one or two bytes it may rewrite the rest of their aligned 32-bit word unchanged.
std::string atomic_function(Unit& unit, ir::Op op, const ir::Memory& memory);

/// Names a function (value, lane).
std::string shuffle_function(Unit& unit, Type type);

}  // namespace cellwise::codegen::gpu
