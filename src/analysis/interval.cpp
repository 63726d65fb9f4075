#include "analysis/interval.hpp"

#include <algorithm>
#include <cmath>

namespace cellwise::analysis {
namespace {

using ir::Op;

constexpr double infinity = std::numeric_limits<double>::infinity();

int bits_of(Type type) { return 8 * byte_size(type); }
double power_of_two(int exponent) { return std::ldexp(1.0, exponent); }
double magnitude(const Interval& a) { return std::max(-a.low, a.high); }
bool may_be_infinite(const Interval& a) { return magnitude(a) == infinity; }

/// Makes up for the rounding of bounds that stand for 64-bit integers.
Interval outward(Interval a) {
  if (std::abs(a.low) >= exact_limit) a.low = std::nextafter(a.low, -infinity);
  if (std::abs(a.high) >= exact_limit) a.high = std::nextafter(a.high, infinity);
  return a;
}

/// Leaves room for an error of a few units in the last place, and keeps the signs.
Interval loosened(Interval a) {
  constexpr double error = 0x1p-20;
  constexpr double tiny = 0x1p-140;
  a.low = a.low < 0 ? a.low * (1 + error) - tiny : std::clamp(a.low * (1 - error) - tiny, 0., 1e38);
  a.high =
      a.high > 0 ? a.high * (1 + error) + tiny : std::clamp(a.high * (1 - error) + tiny, -1e38, 0.);
  return a;
}

/// The hull of a function that is monotonic in each operand. Where a corner is NaN, as in
/// 0 * infinity, `instead` stands for the points near it.
template <class Function>
Interval corners(const Interval& a, const Interval& b, const Interval& instead, Function function) {
  Interval result = Interval::none();
  for (const double x : {a.low, a.high}) {
    for (const double y : {b.low, b.high}) {
      const double value = function(x, y);
      result = hull(result, std::isnan(value) ? instead : Interval{value, value});
    }
  }
  return result;
}

Interval sum(const Interval& a, const Interval& b) {
  Interval result{a.low + b.low, a.high + b.high};
  if (std::isnan(result.low)) result.low = -infinity;
  if (std::isnan(result.high)) result.high = infinity;
  result.may_be_nan =
      (a.low == -infinity && b.high == infinity) || (a.high == infinity && b.low == -infinity);
  return result;
}

Interval negated(const Interval& a) { return {-a.high, -a.low}; }

Interval product(const Interval& a, const Interval& b) {
  Interval result = corners(a, b, {0, 0}, [](double x, double y) { return x * y; });
  result.may_be_nan =
      (a.contains(0) && may_be_infinite(b)) || (b.contains(0) && may_be_infinite(a));
  return result;
}

Interval quotient(const Interval& a, const Interval& b) {
  const Interval anything{-infinity, infinity, true};
  if (b.contains(0)) return anything;
  return corners(a, b, anything, [](double x, double y) { return x / y; });
}

Interval integer_quotient(const Interval& a, const Interval& b) {
  if (b.contains(0)) {
    return a.low >= 0 && b.low >= 0 ? Interval{0, a.high} : Interval{-magnitude(a), magnitude(a)};
  }
  Interval result = quotient(a, b);
  if (!a.is_exact() || !b.is_exact()) result = loosened(result);
  return {std::trunc(result.low), std::trunc(result.high)};
}

Interval remainder(const Interval& a, const Interval& b, Type type) {
  const bool integral = is_integer(type) || type == Type::whole;
  const double greatest = std::max(0., magnitude(b) - (integral ? 1 : 0));
  return {a.low < 0 ? std::max(a.low, -greatest) : 0, a.high > 0 ? std::min(a.high, greatest) : 0,
          is_float(type) && (b.contains(0) || may_be_infinite(a))};
}

/// The least 2^n - 1 that is at least `value`.
double all_ones(double value) { return value < 1 ? 0 : power_of_two(std::ilogb(value) + 1) - 1; }

Interval bitwise(Op op, const Interval& a, const Interval& b, Type type) {
  if (type == Type::boolean) {
    if (op == Op::bit_and) return {std::min(a.low, b.low), std::min(a.high, b.high)};
    if (op == Op::bit_or) return {std::max(a.low, b.low), std::max(a.high, b.high)};
  }
  if (op == Op::bit_and && (a.low >= 0 || b.low >= 0)) {
    return {0, std::min(a.low >= 0 ? a.high : infinity, b.low >= 0 ? b.high : infinity)};
  }
  if (a.low >= 0 && b.low >= 0) return {0, all_ones(std::max(a.high, b.high))};
  const double limit = all_ones(std::max({a.high, b.high, -a.low - 1, -b.low - 1}));
  return {-limit - 1, limit};
}

Interval shift(Op op, const Interval& a, Interval amount, Type type) {
  if (!amount.within(0, bits_of(type) - 1)) amount = {0, bits_of(type) - 1.};
  return corners(a, amount, {}, [op](double x, double n) {
    return op == Op::shl ? std::ldexp(x, static_cast<int>(n))
                         : std::floor(std::ldexp(x, -static_cast<int>(n)));
  });
}

Interval truth(bool may_fail, bool may_hold) { return {may_fail ? 0. : 1., may_hold ? 1. : 0.}; }

Interval comparison(Op op, const Interval& a, const Interval& b) {
  const bool nan = a.may_be_nan || b.may_be_nan;
  if (op == Op::lt) return truth(nan || a.high >= b.low, a.low < b.high);
  if (op == Op::le) return truth(nan || a.high > b.low, a.low <= b.high);
  const bool may_equal = intersect(a, b).has_numbers();
  const bool may_differ = nan || a.low != b.high || a.high != b.low;
  return op == Op::eq ? truth(may_differ, may_equal) : truth(may_equal, may_differ);
}

template <class Function>
Interval rising(const Interval& a, Function function) {
  return {function(a.low), function(a.high)};
}

Interval truncated(const Interval& a) { return {std::trunc(a.low), std::trunc(a.high)}; }

Interval converted(const Interval& a, Type from, Type to) {
  if (to == Type::boolean) return comparison(Op::ne, a, {0, 0});
  if (!is_float(from) || to == Type::f32 || to == Type::f64) return a;
  if (to == Type::whole) return truncated(a);
  const Interval limits = Interval::of(to);
  const Interval result =
      rising(truncated(a), [&](double x) { return std::clamp(x, limits.low, limits.high); });
  // The greatest 64-bit integer lies just below the bound that stands for it.
  const Interval saturated{std::min(result.low, std::nextafter(limits.high, 0)), result.high};
  const Interval& numbers = byte_size(to) == 8 ? saturated : result;
  return a.may_be_nan ? hull(numbers, {0, 0}) : numbers;
}

Interval float_function(Op op, const Interval& a, Type type) {
  switch (op) {
    case Op::floor: return rising(a, [](double x) { return std::floor(x); });
    case Op::ceil: return rising(a, [](double x) { return std::ceil(x); });
    case Op::trunc: return truncated(a);
    case Op::round_even: return rising(a, [](double x) { return std::nearbyint(x); });
    case Op::sqrt:
      return {std::sqrt(std::max(a.low, 0.)), std::sqrt(std::max(a.high, 0.)), a.low < 0};
    case Op::sin:
    case Op::cos: return loosened({-1, 1, may_be_infinite(a)});
    case Op::tanh:
    case Op::erf: return loosened({-1, 1});
    case Op::exp:
    case Op::exp2: return {0, infinity};
    default: return Interval::of(type);
  }
}

/// Leaves out rounding to float32, and the NaN that comes from an operand.
Interval on_numbers(Op op, Type result, Type type, std::span<const Interval> operands) {
  const Interval& a = operands[0];
  const Interval& b = operands[operands.size() > 1 ? 1 : 0];
  switch (op) {
    case Op::add: return sum(a, b);
    case Op::sub: return sum(a, negated(b));
    case Op::mul: return product(a, b);
    case Op::div: return is_float(type) ? quotient(a, b) : integer_quotient(a, b);
    case Op::rem: return remainder(a, b, type);
    case Op::min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::neg: return negated(a);
    case Op::abs: return {std::max({0., a.low, -a.high}), magnitude(a)};
    case Op::fma: {
      const Interval first = product(a, b);
      Interval total = loosened(sum(type == Type::f32 ? first : loosened(first), operands[2]));
      total.may_be_nan |= first.may_be_nan;
      return total;
    }
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return bitwise(op, a, b, type);
    case Op::bit_not: {
      const double ones = is_signed(type) ? -1 : Interval::of(type).high;
      return ones < exact_limit ? Interval{ones - a.high, ones - a.low} : Interval::of(type);
    }
    case Op::shl:
    case Op::shr: return shift(op, a, b, type);
    case Op::leading_zeros:
    case Op::count_ones: return {0, static_cast<double>(bits_of(type))};
    case Op::eq:
    case Op::ne:
    case Op::lt:
    case Op::le: return comparison(op, a, b);
    case Op::convert: return converted(a, type, result);
    case Op::bitcast: return is_integer(type) && is_integer(result) ? a : Interval::of(result);
    case Op::wrap: return a.may_be_nan ? hull(truncated(a), {0, 0}) : truncated(a);
    default: return is_float(result) ? float_function(op, a, result) : Interval::of(result);
  }
}

}  // namespace

Interval Interval::of(Type type) {
  if (is_float(type)) return {-infinity, infinity, true};
  if (type == Type::boolean) return {0, 1};
  const double half = static_cast<double>(std::uint64_t{1} << (bits_of(type) - 1));
  return is_signed(type) ? Interval{-half, half - 1} : Interval{0, 2 * half - 1};
}

Interval Interval::of(Scalar value) {
  const double number = value.as_double();
  if (std::isnan(number)) return {infinity, -infinity, true};
  if (is_float(value.type)) return {number, number};
  return intersect(outward({number, number}), of(value.type));
}

Interval Interval::none() { return {infinity, -infinity, false}; }

bool Interval::within(const Interval& outer) const {
  return (!may_be_nan || outer.may_be_nan) &&
         (!has_numbers() || (low >= outer.low && high <= outer.high));
}

bool Interval::fits(Type type) const {
  const Interval limits = of(type);
  return within(limits.low, limits.high) && (byte_size(type) < 8 || high < limits.high);
}

std::optional<std::int64_t> Interval::single() const {
  if (low != high || !is_exact() || low != std::trunc(low)) return std::nullopt;
  return static_cast<std::int64_t>(low);
}

Interval hull(const Interval& a, const Interval& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.may_be_nan || b.may_be_nan};
}

Interval intersect(const Interval& a, const Interval& b) {
  const Interval common{std::max(a.low, b.low), std::min(a.high, b.high),
                        a.may_be_nan && b.may_be_nan};
  return common.has_numbers() ? common : Interval{infinity, -infinity, common.may_be_nan};
}

Interval apply(Op op, Type result_type, Type operand_type, std::span<const Interval> operands) {
  if (std::ranges::any_of(operands, &Interval::is_empty)) return Interval::none();
  if (!std::ranges::all_of(operands, &Interval::has_numbers)) return Interval::of(result_type);

  Interval result = on_numbers(op, result_type, operand_type, operands);
  if (!is_float(result_type)) return outward({result.low, result.high});
  result.may_be_nan |= std::ranges::any_of(operands, &Interval::may_be_nan);
  if (result_type == Type::f32) {
    // Rounding keeps order, so rounded bounds bound the rounded values.
    result.low = static_cast<float>(result.low);
    result.high = static_cast<float>(result.high);
  }
  return result;
}

}  // namespace cellwise::analysis
