#include "ir/evaluate.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>

namespace cellwise::ir {
namespace {

[[noreturn]] void refuse(Op op, Type type) {
  throw Error(ErrorCode::internal, fmt::format("{} has no {}", name_of(type), name_of(op)));
}

double function_value(Op op, double a, double b) {
  switch (op) {
    case Op::rsqrt: return 1 / std::sqrt(a);
    case Op::cbrt: return std::cbrt(a);
    case Op::exp: return std::exp(a);
    case Op::exp2: return std::exp2(a);
    case Op::expm1: return std::expm1(a);
    case Op::log: return std::log(a);
    case Op::log2: return std::log2(a);
    case Op::log10: return std::log10(a);
    case Op::log1p: return std::log1p(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::erf: return std::erf(a);
    case Op::pow: return std::pow(a, b);
    case Op::atan2: return std::atan2(a, b);
    case Op::hypot: return std::hypot(a, b);
    default: refuse(op, Type::f64);
  }
}

template <class Real>
Real real_value(Op op, Real a, Real b, Real c) {
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::div: return a / b;
    case Op::rem: return std::fmod(a, b);
    case Op::min: return std::isnan(a) || a < b ? a : b;
    case Op::max: return std::isnan(a) || a > b ? a : b;
    case Op::neg: return -a;
    case Op::abs: return std::fabs(a);
    case Op::fma: return std::fma(a, b, c);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::trunc: return std::trunc(a);
    case Op::round_even: return std::nearbyint(a);
    case Op::sqrt: return std::sqrt(a);
    default: return static_cast<Real>(function_value(op, a, b));
  }
}

/// In 128 bits every operand keeps its sign and nothing overflows before the caller wraps it.
std::uint64_t integer_value(Op op, Scalar left, Scalar right) {
  const Type type = left.type;
  const int width = 8 * byte_size(type);
  const auto widen = [&](Scalar value) {
    return is_signed(type) ? __int128_t{value.as_integer()} : __int128_t{value.bits};
  };
  const __int128_t a = widen(left);
  const __int128_t b = widen(right);
  const std::uint64_t pattern = left.bits & (~std::uint64_t{0} >> (64 - width));
  switch (op) {
    case Op::add: return left.bits + right.bits;
    case Op::sub: return left.bits - right.bits;
    case Op::mul: return left.bits * right.bits;
    case Op::div: return b == 0 ? 0 : a / b;
    case Op::rem: return b == 0 ? 0 : a % b;
    case Op::min: return a < b ? a : b;
    case Op::max: return a > b ? a : b;
    case Op::neg: return -a;
    case Op::abs: return a < 0 ? -a : a;
    case Op::mul_high: return static_cast<__uint128_t>(a) * static_cast<__uint128_t>(b) >> width;
    case Op::bit_and: return left.bits & right.bits;
    case Op::bit_or: return left.bits | right.bits;
    case Op::bit_xor: return left.bits ^ right.bits;
    case Op::bit_not: return type == Type::boolean ? left.bits ^ 1 : ~left.bits;
    case Op::shl: return left.bits << (right.bits % width);
    case Op::shr: return a >> (right.bits % width);
    case Op::leading_zeros: return width - static_cast<int>(std::bit_width(pattern));
    case Op::count_ones: return std::popcount(pattern);
    default: refuse(op, type);
  }
}

template <class T>
bool compare(Op op, T a, T b) {
  if (op == Op::eq) return a == b;
  if (op == Op::ne) return a != b;
  return op == Op::lt ? a < b : a <= b;
}

Scalar to_int32(double value) {
  const double low_bits = std::isfinite(value) ? std::fmod(value, 0x1p32) : 0;
  return Scalar::of(static_cast<std::int64_t>(low_bits)).to(Type::i32);
}

}  // namespace

Scalar evaluate(Op op, Type result, std::span<const Scalar> operands) {
  const Scalar a = operands[0];
  const Scalar b = operands.size() > 1 ? operands[1] : a;
  const Scalar c = operands.back();
  switch (op) {
    case Op::select: return a.bits != 0 ? b : c;
    case Op::convert: return a.to(result);
    case Op::bitcast: return Scalar::read(result, &a.bits);
    case Op::wrap: return to_int32(a.as_double());
    default: break;
  }
  if (is_comparison(op)) {
    if (is_float(a.type)) return Scalar::of(compare(op, a.as_double(), b.as_double()));
    if (is_signed(a.type)) return Scalar::of(compare(op, a.as_integer(), b.as_integer()));
    return Scalar::of(compare(op, a.bits, b.bits));
  }
  if (result == Type::f32) {
    const auto real = [](Scalar x) { return std::bit_cast<float>(std::uint32_t(x.bits)); };
    return Scalar::of(real_value(op, real(a), real(b), real(c)));
  }
  if (is_float(result)) {
    return {result, Scalar::of(real_value(op, a.as_double(), b.as_double(), c.as_double())).bits};
  }
  if (op == Op::fma) return Scalar::of(a.bits * b.bits + c.bits).to(result);
  return Scalar::of(integer_value(op, a, b)).to(result);
}

Scalar lowest(Type type) {
  if (is_float(type)) return Scalar::of(-std::numeric_limits<double>::infinity()).to(type);
  return {type, is_signed(type) ? ~highest(type).bits : 0};
}

Scalar highest(Type type) {
  if (is_float(type)) return Scalar::of(std::numeric_limits<double>::infinity()).to(type);
  if (type == Type::boolean) return Scalar::of(true);
  return {type, ~std::uint64_t{0} >> (64 - 8 * byte_size(type) + int{is_signed(type)})};
}

}  // namespace cellwise::ir
