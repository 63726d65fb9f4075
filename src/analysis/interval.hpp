// Interval arithmetic for every type of the IR.
#pragma once

#include <limits>

#include "ir/function.hpp"

namespace cellwise::analysis {

/// Integers below this size are exact in a float64, and so in a `whole`.
inline constexpr double exact_limit = 0x1p53;

/// The values that something may take. Booleans are 0 and 1. An integer's bounds are exact below
/// `exact_limit` and rounded outward beyond it. It is empty in code that never runs.
struct Interval {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool may_be_nan = false;

  static Interval of(Type type);
  static Interval of(Scalar value);
  static Interval none();

  bool has_numbers() const { return low <= high; }
  bool is_empty() const { return !has_numbers() && !may_be_nan; }
  bool contains(double value) const { return low <= value && value <= high; }
  bool within(double least, double greatest) const {
    return !may_be_nan && low >= least && high <= greatest;
  }
  bool within(const Interval& outer) const;
  /// Never NaN, and below `exact_limit` in size.
  bool is_exact() const { return within(1 - exact_limit, exact_limit - 1); }
  /// Whether an integer type holds all of it.
  bool fits(Type type) const;
  /// Its only value, if that is an exact integer.
  std::optional<std::int64_t> single() const;

  friend bool operator==(const Interval&, const Interval&) = default;
};

Interval hull(const Interval& a, const Interval& b);
Interval intersect(const Interval& a, const Interval& b);

/// What an arithmetic operation on `operand_type` may give. An integer result is not yet wrapped:
/// it does not fit `result_type` if the operation may overflow.
Interval apply(ir::Op op, Type result_type, Type operand_type, std::span<const Interval> operands);

}  // namespace cellwise::analysis
