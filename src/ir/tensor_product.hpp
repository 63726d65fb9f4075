// The contract of Op::tensor_product, which multiplies tiles of float32 matrices that have each
// been split into three bfloat16 pieces.
//
//   tensor_product @pieces SPACING %jobs, %piece_blocks, %left_whole, %right_whole
//       (%job) { yield %left_block, %right_block, %blocks }
//       (%job, %row, %column, %a, %b, %c, %d) { ... }
//
// The groups share out the jobs. For each, the first region says where its blocks of the leading
// piece start and how many follow; the second and third pieces lie `piece_blocks` further on each.
// The last region then runs once for every four sums of a row, which lie SPACING columns apart, and
// must not need the rest of the group. SPACING is 1 or `spread`; with 1, `column` divides by 4.
// `left_whole` and `right_whole` say that only the leading piece is not 0. Blocks up to the next
// multiple of `blocks_together` must exist and hold zeros. Integers are i32.
#pragma once

namespace cellwise::ir::tensor_product {

inline constexpr int compute_capability = 90;
inline constexpr int threads = 288;
inline constexpr int pieces = 3;

/// A block holds this many lines (rows on the left, columns on the right) and rounds.
inline constexpr int lines = 128;
inline constexpr int rounds = 32;
inline constexpr int blocks_together = 3;
/// Its elements are ordered [round / chunk][line][round % chunk].
inline constexpr int chunk = 8;

/// The wider of the two spacings. Threads then have neighbouring columns.
inline constexpr int spread = 32;

}  // namespace cellwise::ir::tensor_product
