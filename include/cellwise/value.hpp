// The numbers of a kernel. Using one records an instruction; nothing is computed until a call.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "cellwise/detail/record.hpp"
#include "cellwise/vec.hpp"

namespace cellwise {

template <class T>
class Value;

namespace detail {

template <class T>
concept HostNumber = std::is_arithmetic_v<T>;
template <class T>
concept TracedNumber = requires(const T& value) {
  { value.handle() } -> std::same_as<Handle>;
};
template <class T>
concept Number = HostNumber<T> || TracedNumber<T>;

template <class T>
concept Integer = std::integral<T> || (TracedNumber<T> && std::integral<typename T::value_type>);

template <class T>
concept IntegerVariable = TracedNumber<std::remove_cvref_t<T>> && Integer<std::remove_cvref_t<T>>;

/// The right side of an integer division, and the line to name if it is zero.
template <class T>
struct Divisor {
  Divisor(const Value<T>& value, Here here = {}) : handle(value.handle()), location(here) {}

  Handle handle;
  Location location;
};

template <Number T>
Handle handle_of(const T& value) {
  if constexpr (HostNumber<T>) {
    const Scalar scalar = Scalar::of(value);
    return record(Action::constant, scalar.type, {}, static_cast<std::int64_t>(scalar.bits));
  } else {
    return value.handle();
  }
}

}  // namespace detail

/// A variable of type T that has a value in each cell. It converts and copies as a T would.
template <class T>
class Value {
 public:
  using value_type = T;

  Value() : Value(T{}) {}
  Value(const Value& other) : handle_(copy(other.handle_)) {}
  template <detail::Number From>
  Value(const From& other) : handle_(copy(detail::handle_of(other))) {}
  explicit Value(detail::Handle handle) : handle_(handle) {}

  Value& operator=(const Value& other) & {  // NOLINT(bugprone-unhandled-self-assignment)
    detail::record(detail::Action::assign, type_of<T>(), {handle_, other.handle_});
    return *this;
  }

  explicit operator bool() const {
    static_assert(detail::never<T>,
                  "a traced value cannot steer C++'s if, ?:, for, while, std::min or std::max, "
                  "which run once, as the kernel is recorded. Use cw::if_, cw::select, cw::range, "
                  "cw::while_, cw::min or cw::max");
    return false;
  }

  template <detail::Integer A>
    requires std::integral<T>
  friend auto operator/(const A& a, const detail::Divisor<T>& b) {
    return divide(ir::Op::div, a, b);
  }
  template <detail::Integer A>
    requires std::integral<T>
  friend auto operator%(const A& a, const detail::Divisor<T>& b) {
    return divide(ir::Op::rem, a, b);
  }
  template <class A>
    requires std::integral<T> && detail::IntegerVariable<A>
  friend decltype(auto) operator/=(A&& a, const detail::Divisor<T>& b) {
    return std::forward<A>(a) = divide(ir::Op::div, a, b);
  }
  template <class A>
    requires std::integral<T> && detail::IntegerVariable<A>
  friend decltype(auto) operator%=(A&& a, const detail::Divisor<T>& b) {
    return std::forward<A>(a) = divide(ir::Op::rem, a, b);
  }

  detail::Handle handle() const { return handle_; }

 private:
  static detail::Handle copy(detail::Handle from) {
    return detail::record(detail::Action::copy, type_of<T>(), {from});
  }

  detail::Handle handle_;
};

using Bool = Value<bool>;
using Float = Value<float>;
using Double = Value<double>;
using Int = Value<std::int32_t>;
using UInt = Value<std::uint32_t>;
using Int8 = Value<std::int8_t>;
using Int16 = Value<std::int16_t>;
using Int64 = Value<std::int64_t>;
using UInt8 = Value<std::uint8_t>;
using UInt16 = Value<std::uint16_t>;
using UInt64 = Value<std::uint64_t>;
/// Coordinates, sizes and loop indices. The compiler narrows them to 32 bits wherever they fit.
using Index = Int64;

using Float2 = Vec<Float, 2>;
using Float3 = Vec<Float, 3>;
using Float4 = Vec<Float, 4>;
using Double2 = Vec<Double, 2>;
using Double3 = Vec<Double, 3>;
using Double4 = Vec<Double, 4>;
using Int2 = Vec<Int, 2>;
using Int3 = Vec<Int, 3>;
using Int4 = Vec<Int, 4>;

namespace detail {

/// One name for each Type: `long long` and `long` are both std::int64_t.
template <Type T>
constexpr auto zero_of() {
  if constexpr (T == Type::boolean) return false;
  if constexpr (T == Type::i8) return std::int8_t{};
  if constexpr (T == Type::i16) return std::int16_t{};
  if constexpr (T == Type::i32) return std::int32_t{};
  if constexpr (T == Type::i64) return std::int64_t{};
  if constexpr (T == Type::u8) return std::uint8_t{};
  if constexpr (T == Type::u16) return std::uint16_t{};
  if constexpr (T == Type::u32) return std::uint32_t{};
  if constexpr (T == Type::u64) return std::uint64_t{};
  if constexpr (T == Type::f32) return float{};
  if constexpr (T == Type::f64) return double{};
}
template <class T>
using Canonical = decltype(zero_of<type_of<T>()>());

template <class T>
struct Sides {
  using Host = T;
  using Traced = Value<Canonical<T>>;
};
template <TracedNumber T>
struct Sides<T> : Sides<typename T::value_type> {};
template <class T, int N>
struct Sides<Vec<T, N>> {
  using Host = Vec<typename Sides<T>::Host, N>;
  using Traced = Vec<typename Sides<T>::Traced, N>;
};

/// `float` for `Float`, and `Vec<float, 3>` for `Float3`.
template <class T>
using Host = typename Sides<T>::Host;
/// The other way round.
template <class T>
using Traced = typename Sides<T>::Traced;

/// A number or a vector, on the host or traced.
template <class T>
concept Operand = Number<Component<T>>;
/// Operands of which at least one is traced.
template <class... T>
concept Operands = (Operand<T> && ...) && (TracedNumber<Component<T>> || ...);

template <class... T>
constexpr auto common_zero() {
  if constexpr ((std::derived_from<T, Float> || ...) && !(std::derived_from<T, Double> || ...)) {
    return float{};
  } else {
    return Canonical<std::common_type_t<Host<T>...>>{};
  }
}
/// The type of `c ? a : b` in C++, except that a host double beside a Float is a float.
template <class... T>
using Common = decltype(common_zero<T...>());
/// The type of `a + b`, with the same exception.
template <class... T>
using Promoted = decltype(+Common<T...>{});

/// Calls `function` on numbers, or on each component of vectors.
template <class Function, class... T>
auto each(const Function& function, const T&... operands) {
  constexpr int count = (width<T> | ...);
  static_assert(((width<T> == 0 || width<T> == count) && ...), "these vectors differ in length");
  if constexpr (count == 0) {
    return function(operands...);
  } else {
    return generate<count>([&](int i) { return function(component(operands, i)...); });
  }
}

/// Converts the operands to T, and applies an operation that gives a Result.
template <class T, class Result = T, class... Each>
auto apply(Op op, const Each&... operands) {
  return each(
      [op](const auto&... numbers) {
        return Value<Result>(record(Action::apply, type_of<T>(), {handle_of(numbers)...},
                                    static_cast<std::int64_t>(op)));
      },
      operands...);
}

}  // namespace detail

/// Converts a number, or each component. A fraction becomes an integer by truncating and
/// saturating, and NaN becomes 0.
template <detail::HostNumber To, detail::Operand T>
auto cast(const T& value) {
  return detail::each([](const auto& number) { return detail::Traced<To>(number); }, value);
}

/// The same bits as another type of that size.
template <detail::HostNumber To, class From>
  requires(sizeof(To) == sizeof(From) && !std::same_as<To, bool> && !std::same_as<From, bool>)
detail::Traced<To> bit_cast(const Value<From>& value) {
  return detail::Traced<To>(record(detail::Action::bitcast, type_of<To>(), {value.handle()}));
}

/// `condition ? if_true : if_false`. Both are computed, but an error in the one that is not chosen,
/// such as a read past an edge, is discarded with it.
template <detail::Operand Condition, detail::Operand A, detail::Operand B>
auto select(const Condition& condition, const A& if_true, const B& if_false) {
  using T = detail::Common<detail::Component<A>, detail::Component<B>>;
  return detail::each(
      [](const auto&... numbers) {
        return Value<T>(
            detail::record(detail::Action::select, type_of<T>(), {detail::handle_of(numbers)...}));
      },
      condition, if_true, if_false);
}

}  // namespace cellwise
