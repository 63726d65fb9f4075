// The functions of <cmath> and <bit>, for traced numbers and for each component of traced vectors.
// Argument-dependent lookup finds them, so `sqrt(x)` needs no `cw::`.
#pragma once

#include <limits>

#include "cellwise/operators.hpp"

namespace cellwise {
namespace detail {

/// As in <cmath>, integers are computed as doubles.
template <class... T>
using Fraction = std::conditional_t<std::same_as<Common<Component<T>...>, float>, float, double>;

template <class... T>
auto function(Op op, const T&... operands) {
  return detail::apply<Fraction<T...>>(op, operands...);
}

}  // namespace detail

// clang-format off
template <detail::Operands T> auto floor(const T& x) { return detail::function(ir::Op::floor, x); }
template <detail::Operands T> auto ceil(const T& x) { return detail::function(ir::Op::ceil, x); }
template <detail::Operands T> auto trunc(const T& x) { return detail::function(ir::Op::trunc, x); }
template <detail::Operands T> auto rint(const T& x) { return detail::function(ir::Op::round_even, x); }
template <detail::Operands T> auto sqrt(const T& x) { return detail::function(ir::Op::sqrt, x); }
template <detail::Operands T> auto rsqrt(const T& x) { return detail::function(ir::Op::rsqrt, x); }
template <detail::Operands T> auto cbrt(const T& x) { return detail::function(ir::Op::cbrt, x); }
template <detail::Operands T> auto exp(const T& x) { return detail::function(ir::Op::exp, x); }
template <detail::Operands T> auto exp2(const T& x) { return detail::function(ir::Op::exp2, x); }
template <detail::Operands T> auto expm1(const T& x) { return detail::function(ir::Op::expm1, x); }
template <detail::Operands T> auto log(const T& x) { return detail::function(ir::Op::log, x); }
template <detail::Operands T> auto log2(const T& x) { return detail::function(ir::Op::log2, x); }
template <detail::Operands T> auto log10(const T& x) { return detail::function(ir::Op::log10, x); }
template <detail::Operands T> auto log1p(const T& x) { return detail::function(ir::Op::log1p, x); }
template <detail::Operands T> auto sin(const T& x) { return detail::function(ir::Op::sin, x); }
template <detail::Operands T> auto cos(const T& x) { return detail::function(ir::Op::cos, x); }
template <detail::Operands T> auto tan(const T& x) { return detail::function(ir::Op::tan, x); }
template <detail::Operands T> auto asin(const T& x) { return detail::function(ir::Op::asin, x); }
template <detail::Operands T> auto acos(const T& x) { return detail::function(ir::Op::acos, x); }
template <detail::Operands T> auto atan(const T& x) { return detail::function(ir::Op::atan, x); }
template <detail::Operands T> auto sinh(const T& x) { return detail::function(ir::Op::sinh, x); }
template <detail::Operands T> auto cosh(const T& x) { return detail::function(ir::Op::cosh, x); }
template <detail::Operands T> auto tanh(const T& x) { return detail::function(ir::Op::tanh, x); }
template <detail::Operands T> auto asinh(const T& x) { return detail::function(ir::Op::asinh, x); }
template <detail::Operands T> auto acosh(const T& x) { return detail::function(ir::Op::acosh, x); }
template <detail::Operands T> auto atanh(const T& x) { return detail::function(ir::Op::atanh, x); }
template <detail::Operands T> auto erf(const T& x) { return detail::function(ir::Op::erf, x); }

template <class A, class B> requires detail::Operands<A, B>
auto pow(const A& a, const B& b) { return detail::function(ir::Op::pow, a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto atan2(const A& a, const B& b) { return detail::function(ir::Op::atan2, a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto hypot(const A& a, const B& b) { return detail::function(ir::Op::hypot, a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto fmod(const A& a, const B& b) { return detail::function(ir::Op::rem, a, b); }

// Unlike std::min and std::max, these pass NaN on.
template <class A, class B> requires detail::Operands<A, B>
auto min(const A& a, const B& b) { return detail::apply<detail::Common<detail::Component<A>, detail::Component<B>>>(ir::Op::min, a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto max(const A& a, const B& b) { return detail::apply<detail::Common<detail::Component<A>, detail::Component<B>>>(ir::Op::max, a, b); }
// clang-format on

/// a * b + c with one rounding.
template <class A, class B, class C>
  requires detail::Operands<A, B, C>
auto fma(const A& a, const B& b, const C& c) {
  return detail::function(ir::Op::fma, a, b, c);
}

template <detail::Operands T>
auto abs(const T& x) {
  return detail::arithmetic(ir::Op::abs, x);
}

template <class T, class Low, class High>
  requires detail::Operands<T, Low, High>
auto clamp(const T& x, const Low& low, const High& high) {
  using Common =
      detail::Common<detail::Component<T>, detail::Component<Low>, detail::Component<High>>;
  return cellwise::min(cellwise::max(cast<Common>(x), low), high);
}

template <class A, class B, class T>
  requires detail::Operands<A, B, T>
auto lerp(const A& a, const B& b, const T& t) {
  return a + (b - a) * t;
}

/// Rounds halves away from zero; `rint` rounds them to even.
template <detail::Operands T>
auto round(const T& x) {
  const auto whole = cellwise::trunc(x);
  const auto rest = x - whole;
  return cellwise::select(cellwise::abs(rest) >= 0.5F, whole + cellwise::trunc(rest * 2), whole);
}

template <detail::Operands T>
auto isnan(const T& x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <detail::Operands T>
auto isinf(const T& x) {
  return cellwise::abs(x) == std::numeric_limits<float>::infinity();
}

template <detail::Operands T>
auto isfinite(const T& x) {
  return cellwise::abs(x) < std::numeric_limits<float>::infinity();
}

template <std::unsigned_integral T>
Int popcount(const Value<T>& x) {
  return detail::apply<T>(ir::Op::count_ones, x);
}

template <std::unsigned_integral T>
Int countl_zero(const Value<T>& x) {
  return detail::apply<T>(ir::Op::leading_zeros, x);
}

template <std::unsigned_integral T, detail::Integer Amount>
  requires(sizeof(T) >= 4)
Value<T> rotl(const Value<T>& x, const Amount& amount) {
  return (x << amount) | (x >> -cast<int>(amount));
}

template <class A, class B, int N>
  requires detail::Operands<A, B>
auto dot(const Vec<A, N>& a, const Vec<B, N>& b) {
  auto sum = a.x * b.x;
  for (int i = 1; i < N; ++i) sum += a[i] * b[i];
  return sum;
}

template <class A, class B>
  requires detail::Operands<A, B>
auto cross(const Vec<A, 3>& a, const Vec<B, 3>& b) {
  return detail::generate<3>([&](int i) {
    const int j = (i + 1) % 3, k = (i + 2) % 3;
    return a[j] * b[k] - a[k] * b[j];
  });
}

template <class T, int N>
auto length(const Vec<Value<T>, N>& v) {
  return cellwise::sqrt(cellwise::dot(v, v));
}

template <class T, int N>
auto normalize(const Vec<Value<T>, N>& v) {
  return v / cellwise::length(v);
}

}  // namespace cellwise
