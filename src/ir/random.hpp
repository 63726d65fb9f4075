// Counter-based random numbers, built from integer arithmetic so that every device agrees.
#pragma once

#include "ir/builder.hpp"

namespace cellwise::ir {

/// The cell's position in row-major order, in a source function. i64.
Expr linear_cell(Builder& builder);

/// 32 random bits (u32) for the `draw`-th request (u32) of this cell under `seed` (u64).
Expr random_bits(Expr seed, Expr draw);
/// A float32 or float64 that is at least 0 and below 1, made from `random_bits`.
Expr random_fraction(Expr bits, Type type);

}  // namespace cellwise::ir
