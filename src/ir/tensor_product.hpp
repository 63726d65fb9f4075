// The contract of Op::tensor_product, which multiplies tiles of float32 matrices that have each
// been split into three bfloat16 pieces.
//
//   tensor_product @pieces SPACING %jobs, %units
//       (%job) { yield %left_unit, %right_unit, %blocks }
//       (%job, %row, %column, %a, %b, %c, %d) { ... }
//
// The memory holds the leading pieces of all the units, then their second pieces, then their third,
// and then one u32 for each unit. If bit 0 of that is clear, the unit's later pieces count as zero
// and are not read.
//
// The groups share out the jobs. For each, the first region says at which units its operands start,
// and how many blocks they have; the rest of the last unit must hold zeros. The other region then
// runs once for every four sums of a row, which lie SPACING columns apart, and must not need the
// rest of the group. SPACING is 1 or `spread`; with 1, `column` divides by 4. Integers are i32.
#pragma once

namespace cellwise::ir::tensor_product {

inline constexpr int compute_capability = 90;
inline constexpr int threads = 288;
inline constexpr int pieces = 3;

/// A block holds this many lines (rows on the left, columns on the right) and rounds.
inline constexpr int lines = 128;
inline constexpr int rounds = 32;
/// Its elements are ordered [round / chunk][line][round % chunk].
inline constexpr int chunk = 8;
/// A unit is this many blocks of the same lines, in the order of their rounds.
inline constexpr int unit_blocks = 3;

/// The wider of the two spacings. Threads then have neighbouring columns.
inline constexpr int spread = 32;

}  // namespace cellwise::ir::tensor_product
