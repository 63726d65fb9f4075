// Each function reduces its argument to a short interval and evaluates a minimax polynomial there.
#include "codegen/cpu/elementary.hpp"

#include <cmath>
#include <numbers>

namespace cellwise::codegen::cpu {
namespace {

using ir::Op;
using namespace std::numbers;

/// Adding this rounds a float32 to a whole number, which then stands in its lowest bits.
constexpr double rounder = 0x1.8p23;
constexpr std::uint32_t sign_bit = 0x80000000;

/// The coefficient of the highest power comes first.
Reg polynomial(Reg x, std::initializer_list<double> coefficients) {
  std::optional<Reg> sum;
  for (const double coefficient : coefficients) {
    sum = sum ? sum->fma(x, coefficient) : x.like(coefficient);
  }
  return *sum;
}

/// NaN passes through.
Reg clamp(Reg x, double low, double high) {
  const Reg raised = (x < low).select(x.like(low), x);
  return (raised > high).select(x.like(high), raised);
}

/// value * 2^n with one rounding, where `shifted` is n + rounder and |n| is below 250.
Reg scale(Reg value, Reg shifted) {
  Code& code = *value.code;
  if (code.target.isa == Isa::avx512 && value.width() == 16) {
    LLVMValueRef current_rounding = code.constant(Scalar::of(4)).ref;
    return value.with(
        code.intrinsic("llvm.x86.avx512.mask.scalef.ps.512", {},
                       {value.ref, (shifted - rounder).ref, value.ref,
                        LLVMConstAllOnes(code.type_of(Type::u16)), current_rounding}));
  }
  const Reg both = shifted.bitcast(Type::i32) + 2 * 127;
  const Reg half = both >> 1;
  return value * (half << 23).bitcast(Type::f32) * ((both - half) << 23).bitcast(Type::f32);
}

Reg exponential(Reg x) {
  x = clamp(x, -105, 90);
  const Reg shifted = x.fma(log2e, rounder);
  const Reg n = shifted - rounder;
  const Reg r = n.fma(0x1.05c610p-29, n.fma(-0x1.62e430p-1, x));
  return scale(
      polynomial(r, {0.00138259574, 0.00836909097, 0.0416682102, 0.166665167, 0.49999994, 1, 1}),
      shifted);
}

/// Takes a float32 or a float64, and gives a float32.
Reg power_of_two(Reg x) {
  x = clamp(x, -152, 130);
  const Reg shifted = x.cast(Type::f32) + rounder;
  const Reg r = (x - (shifted - rounder).cast(x.type)).cast(Type::f32);
  return scale(polynomial(r, {0.000153306231, 0.00133913034, 0.00961849652, 0.0555035882,
                              0.240226477, 0.693147182, 1}),
               shifted);
}

/// A positive normal number as (1 + fraction) * 2^exponent, with |fraction| at most a third.
struct Split {
  Reg exponent;
  Reg fraction;
  Reg is_abnormal;
};

Split split(Reg x) {
  constexpr std::int32_t two_thirds = 0x3f2aaaab;
  const Reg bits = x.bitcast(Type::i32);
  const Reg exponent = (bits - two_thirds) >> 23;
  return {exponent, (bits - (exponent << 23)).bitcast(Type::f32) - 1,
          (bits.bitcast(Type::u32) - 0x00800000) >= 0x7f000000};
}

/// `unit` is the logarithm of e in the wanted base.
Attempt logarithm(Reg x, double unit) {
  const auto [exponent, f, is_abnormal] = split(x);
  const Reg rest = f * polynomial(f, {0.140367404, -0.153835952, 0.139933914, -0.164170295,
                                      0.200113446, -0.250077486, 0.333331943, -0.499999374});
  const Reg small = unit == 1 ? f.fma(rest, f) : f.fma(unit, f * rest * unit);
  return {exponent.cast(Type::f32).fma(ln2 * unit, small), is_abnormal};
}

/// The logarithm is taken in float64, since the exponent magnifies its error.
Attempt power(Reg x, Reg y) {
  const auto [exponent, fraction, is_abnormal] = split(x);
  const Reg f = fraction.cast(Type::f64);
  const Reg s = f / (f + 2);
  const Reg series = polynomial(s * s, {2 * log2e / 13, 2 * log2e / 11, 2 * log2e / 9,
                                        2 * log2e / 7, 2 * log2e / 5, 2 * log2e / 3, 2 * log2e});
  const Reg is_zero = x.bitcast(Type::i32).equals(0);
  const Reg whole = is_zero.select(x.like(-HUGE_VAL), exponent.cast(Type::f32)).cast(Type::f64);
  const Reg value = power_of_two(s.fma(series, whole) * y.cast(Type::f64));
  return {value, (is_abnormal & ~is_zero) | value.is_nan()};
}

/// sin(x - n * pi), negated if the lowest bit of `shifted` is set.
Attempt sine_from(Reg x, Reg n, Reg shifted) {
  const Reg r = n.fma(0x1.ee59dap-49, n.fma(0x1.777a5cp-24, n.fma(-0x1.921fb6p+1, x)));
  const Reg z = r * r;
  const Reg value =
      (r * z).fma(polynomial(z, {2.59950093e-06, -0.00019806849, 0.00833303016, -0.166666582}), r);
  return {(value.bitcast(Type::u32) ^ (shifted.bitcast(Type::u32) << 31)).bitcast(Type::f32),
          x >= 0x1p18};
}

Reg times_sign_of(Reg value, Reg x) {
  return (value.bitcast(Type::u32) ^ (x.bitcast(Type::u32) & sign_bit)).bitcast(Type::f32);
}

Attempt sine(Reg x) {
  const Reg shifted = x.abs().fma(inv_pi, rounder);
  const Attempt positive = sine_from(x.abs(), shifted - rounder, shifted);
  return {times_sign_of(positive.value, x), positive.failed};
}

Attempt cosine(Reg x) {
  const Reg shifted = x.abs().fma(inv_pi, 0.5) + rounder;
  return sine_from(x.abs(), shifted - rounder - 0.5, shifted);
}

Reg hyperbolic_tangent(Reg x) {
  const Reg a = x.abs();
  const Reg z = a * a;
  const Reg near_zero = (a * z).fma(
      polynomial(z, {-0.00570009183, 0.0206341185, -0.0537379384, 0.133314162, -0.333332807}), a);
  const Reg beyond = a.like(1) - a.like(2) / (exponential(a + a) + 1);
  return times_sign_of((a < 0.625).select(near_zero, beyond), x);
}

Reg error_function(Reg x) {
  const Reg a = x.abs();
  const Reg near_zero = a.fma(polynomial(a * a, {-0.000563121634, 0.00491748378, -0.0267112274,
                                                 0.112801753, -0.37612325, 0.128379121}),
                              a);
  const Reg log_of_rest = polynomial((a > 4).select(a.like(4), a) - 1,
                                     {0.000182596254, -0.00234060921, 0.0139129069, -0.0596873425,
                                      -1.21640289, -3.80722141, -2.66841674});
  return times_sign_of((a < 1).select(near_zero, a.like(1) - power_of_two(log_of_rest)), x);
}

}  // namespace

std::optional<Attempt> elementary(Op op, const std::vector<Reg>& operands) {
  const Reg x = operands[0];
  const bool has_fma = x.code->target.isa != Isa::sse2;
  if (x.type != Type::f32 || !has_fma) return {};
  switch (op) {
    case Op::exp: return Attempt{exponential(x)};
    case Op::exp2: return Attempt{power_of_two(x)};
    case Op::log: return logarithm(x, 1);
    case Op::log2: return logarithm(x, log2e);
    case Op::log10: return logarithm(x, log10e);
    case Op::pow: return power(x, operands[1]);
    case Op::sin: return sine(x);
    case Op::cos: return cosine(x);
    case Op::tanh: return Attempt{hyperbolic_tangent(x)};
    case Op::erf: return Attempt{error_function(x)};
    default: return {};
  }
}

}  // namespace cellwise::codegen::cpu
