#pragma once

#include <cstdint>

namespace cellwise {

/// How freely the compiler may treat floating-point arithmetic.
enum class Math : std::uint8_t {
  standard,  ///< May fuse a multiply with an add, and regroup sums.
  strict,    ///< Neither.
  fast,      ///< Both, and may approximate division and functions.
};

/// What a read past an edge gives.
enum class Boundary : std::uint8_t {
  error,
  zero,
  clamp,
  wrap,
  mirror,  ///< Reflects with the edge element repeated: -1 reads 0, -2 reads 1.
};

}  // namespace cellwise
