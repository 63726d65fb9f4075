// C++'s operators for traced numbers and vectors, with C++'s conversions. One thing differs: a host
// double beside a Float counts as a float, so `x * 0.5` does not turn a kernel into float64.
#pragma once

#include <utility>

#include "cellwise/value.hpp"

namespace cellwise {
namespace detail {

template <class... T>
auto arithmetic(Op op, const T&... operands) {
  return detail::apply<Promoted<Component<T>...>>(op, operands...);
}

template <class A, class B>
auto compare(Op op, const A& a, const B& b) {
  return detail::apply<Promoted<Component<A>, Component<B>>, bool>(op, a, b);
}

template <class... T>
concept Integers = Operands<T...> && (Integer<Component<T>> && ...);

/// Booleans stay booleans, so that `(a < b) & (c < d)` is a condition.
template <class A, class B>
auto bitwise(Op op, const A& a, const B& b) {
  if constexpr (std::same_as<Common<Component<A>, Component<B>>, bool>) {
    return detail::apply<bool>(op, a, b);
  } else {
    return arithmetic(op, a, b);
  }
}

/// A traced variable, or an element of a local array, and what it is combined with.
template <class A, class B>
concept Updatable = Operands<std::remove_cvref_t<A>> && Operand<B>;

template <class A, class B>
decltype(auto) update(A&& variable, const B& value) {
  return std::forward<A>(variable) = cast<Host<Component<std::remove_cvref_t<A>>>>(value);
}

/// A division that can fail. Value's own operators take it, since they can learn their source line.
template <class A, class B>
concept CheckedDivision = Integer<A> && Integer<B> && TracedNumber<B>;

template <class A, class T>
auto divide(Op op, const A& a, const Divisor<T>& b) {
  using Result = Promoted<A, T>;
  return Value<Result>(record(Action::apply, type_of<Result>(), {handle_of(a), b.handle},
                              static_cast<std::int64_t>(op), b.location));
}

}  // namespace detail

// clang-format off
template <class A, class B> requires detail::Operands<A, B>
auto operator+(const A& a, const B& b) { return detail::arithmetic(ir::Op::add, a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator-(const A& a, const B& b) { return detail::arithmetic(ir::Op::sub, a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator*(const A& a, const B& b) { return detail::arithmetic(ir::Op::mul, a, b); }
template <class A, class B> requires(detail::Operands<A, B> && !detail::CheckedDivision<A, B>)
auto operator/(const A& a, const B& b) { return detail::arithmetic(ir::Op::div, a, b); }
template <class A, class B> requires(detail::Integers<A, B> && !detail::CheckedDivision<A, B>)
auto operator%(const A& a, const B& b) { return detail::arithmetic(ir::Op::rem, a, b); }

template <class A, class B> requires detail::Integers<A, B>
auto operator&(const A& a, const B& b) { return detail::bitwise(ir::Op::bit_and, a, b); }
template <class A, class B> requires detail::Integers<A, B>
auto operator|(const A& a, const B& b) { return detail::bitwise(ir::Op::bit_or, a, b); }
template <class A, class B> requires detail::Integers<A, B>
auto operator^(const A& a, const B& b) { return detail::bitwise(ir::Op::bit_xor, a, b); }
template <class A, class B> requires detail::Integers<A, B>
auto operator<<(const A& a, const B& b) { return detail::apply<detail::Promoted<detail::Component<A>>>(ir::Op::shl, a, b); }
template <class A, class B> requires detail::Integers<A, B>
auto operator>>(const A& a, const B& b) { return detail::apply<detail::Promoted<detail::Component<A>>>(ir::Op::shr, a, b); }

template <class A, class B> requires detail::Operands<A, B>
auto operator==(const A& a, const B& b) { return detail::compare(ir::Op::eq, a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator!=(const A& a, const B& b) { return detail::compare(ir::Op::ne, a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator<(const A& a, const B& b) { return detail::compare(ir::Op::lt, a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator<=(const A& a, const B& b) { return detail::compare(ir::Op::le, a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator>(const A& a, const B& b) { return detail::compare(ir::Op::lt, b, a); }
template <class A, class B> requires detail::Operands<A, B>
auto operator>=(const A& a, const B& b) { return detail::compare(ir::Op::le, b, a); }

// Both sides are recorded, but an error on the right counts only where C++ would have got to it.
template <class A, class B> requires detail::Operands<A, B>
auto operator&&(const A& a, const B& b) { return cellwise::select(a, cast<bool>(b), false); }
template <class A, class B> requires detail::Operands<A, B>
auto operator||(const A& a, const B& b) { return cellwise::select(a, true, cast<bool>(b)); }

template <detail::Operands T> auto operator+(const T& a) { return cast<detail::Promoted<detail::Component<T>>>(a); }
template <detail::Operands T> auto operator-(const T& a) { return detail::arithmetic(ir::Op::neg, a); }
template <detail::Integers T> auto operator~(const T& a) { return detail::arithmetic(ir::Op::bit_not, a); }
template <detail::Operands T> auto operator!(const T& a) { return detail::apply<bool>(ir::Op::bit_not, a); }

template <class A, class B> requires detail::Updatable<A, B>
decltype(auto) operator+=(A&& a, const B& b) { return detail::update(std::forward<A>(a), a + b); }
template <class A, class B> requires detail::Updatable<A, B>
decltype(auto) operator-=(A&& a, const B& b) { return detail::update(std::forward<A>(a), a - b); }
template <class A, class B> requires detail::Updatable<A, B>
decltype(auto) operator*=(A&& a, const B& b) { return detail::update(std::forward<A>(a), a * b); }
template <class A, class B> requires(detail::Updatable<A, B> && !detail::CheckedDivision<std::remove_cvref_t<A>, B>)
decltype(auto) operator/=(A&& a, const B& b) { return detail::update(std::forward<A>(a), detail::arithmetic(ir::Op::div, a, b)); }
template <class A, class B> requires(detail::Updatable<A, B> && detail::Integers<std::remove_cvref_t<A>, B> && !detail::CheckedDivision<std::remove_cvref_t<A>, B>)
decltype(auto) operator%=(A&& a, const B& b) { return detail::update(std::forward<A>(a), detail::arithmetic(ir::Op::rem, a, b)); }
template <class A, class B> requires detail::Updatable<A, B>
decltype(auto) operator&=(A&& a, const B& b) { return detail::update(std::forward<A>(a), a & b); }
template <class A, class B> requires detail::Updatable<A, B>
decltype(auto) operator|=(A&& a, const B& b) { return detail::update(std::forward<A>(a), a | b); }
template <class A, class B> requires detail::Updatable<A, B>
decltype(auto) operator^=(A&& a, const B& b) { return detail::update(std::forward<A>(a), a ^ b); }
template <class A, class B> requires detail::Updatable<A, B>
decltype(auto) operator<<=(A&& a, const B& b) { return detail::update(std::forward<A>(a), a << b); }
template <class A, class B> requires detail::Updatable<A, B>
decltype(auto) operator>>=(A&& a, const B& b) { return detail::update(std::forward<A>(a), a >> b); }

template <detail::Updatable<int> T> decltype(auto) operator++(T&& a) { return std::forward<T>(a) += 1; }
template <detail::Updatable<int> T> decltype(auto) operator--(T&& a) { return std::forward<T>(a) -= 1; }
// clang-format on

template <detail::Updatable<int> T>
auto operator++(T&& a, int) {
  detail::Traced<std::remove_cvref_t<T>> before = a;
  std::forward<T>(a) += 1;
  return before;
}

template <detail::Updatable<int> T>
auto operator--(T&& a, int) {
  detail::Traced<std::remove_cvref_t<T>> before = a;
  std::forward<T>(a) -= 1;
  return before;
}

}  // namespace cellwise
