// Bounds on what is compiled. docs/javascript-kernels.md states them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cellwise::javascript::limits {

inline constexpr std::size_t request_bytes = std::size_t{64} << 20;
/// Of syntax, counted through calls. It bounds the recursion of the lowering.
inline constexpr int nesting = 1000;
/// Pieces of syntax visited, over every inlined call and every attempt at a loop's types.
inline constexpr std::int64_t work = 2'000'000;
inline constexpr std::size_t operations = 200'000;
inline constexpr std::size_t local_elements = 16'384;
/// Of arrays and objects inside each other.
inline constexpr int value_depth = 16;
/// Of a loop that cannot be counted, in one cell.
inline constexpr std::int64_t rounds = 100'000'000;

}  // namespace cellwise::javascript::limits
