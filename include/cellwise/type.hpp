#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace cellwise {

/// The type of one number. Booleans take one byte in memory.
///
/// `whole` is JavaScript's whole number: float64 arithmetic on values that are integers, infinite
/// or NaN. The sign of its zero is unspecified, which lets the compiler narrow it to an integer.
enum class Type : std::uint8_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, whole };

constexpr bool is_signed(Type type) { return type >= Type::i8 && type <= Type::i64; }
constexpr bool is_unsigned(Type type) { return type >= Type::u8 && type <= Type::u64; }
constexpr bool is_integer(Type type) { return is_signed(type) || is_unsigned(type); }
/// True for `whole` too, which is stored and computed as a float64.
constexpr bool is_float(Type type) { return type >= Type::f32; }

constexpr int byte_size(Type type) {
  switch (type) {
    case Type::boolean:
    case Type::i8:
    case Type::u8: return 1;
    case Type::i16:
    case Type::u16: return 2;
    case Type::i32:
    case Type::u32:
    case Type::f32: return 4;
    default: return 8;
  }
}

std::string_view name_of(Type type);

template <class T>
  requires std::is_arithmetic_v<T>
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return Type::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    static_assert(sizeof(T) <= 8, "kernels have no long double");
    return sizeof(T) == 4 ? Type::f32 : Type::f64;
  } else {
    const Type narrowest = std::is_signed_v<T> ? Type::i8 : Type::u8;
    return static_cast<Type>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  }
}

/// One number of any type. Integers are extended to 64 bits; floats keep their IEEE encoding.
struct Scalar {
  Type type = Type::i32;
  std::uint64_t bits = 0;

  template <class T>
  static constexpr Scalar of(T value) {
    if constexpr (std::is_same_v<T, float>) {
      return {Type::f32, std::bit_cast<std::uint32_t>(value)};
    } else if constexpr (std::is_same_v<T, double>) {
      return {Type::f64, std::bit_cast<std::uint64_t>(value)};
    } else {
      return {type_of<T>(), static_cast<std::uint64_t>(value)};
    }
  }

  static Scalar read(Type type, const void* address);
  void write(void* address) const;

  /// Integers wrap, floats round to nearest, and a float becomes an integer by truncating and
  /// saturating, with NaN as 0. A float becomes `whole` by truncating.
  Scalar to(Type target) const;
  std::int64_t as_integer() const;
  double as_double() const;

  friend constexpr bool operator==(Scalar, Scalar) = default;
};

}  // namespace cellwise
