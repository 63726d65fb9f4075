#include "cellwise/type.hpp"

#include <array>
#include <cmath>
#include <cstring>

#include "ir/evaluate.hpp"

namespace cellwise {
namespace {

Scalar wrapped(Type type, std::uint64_t bits) {
  const int unused = 64 - 8 * byte_size(type);
  bits <<= unused;
  if (is_signed(type)) return {type, std::uint64_t(static_cast<std::int64_t>(bits) >> unused)};
  return {type, bits >> unused};
}

Scalar saturated(Type type, double value) {
  if (std::isnan(value)) return {type, 0};
  if (value <= ir::lowest(type).as_double()) return ir::lowest(type);
  if (value >= ir::highest(type).as_double()) return ir::highest(type);
  if (is_signed(type)) return {type, static_cast<std::uint64_t>(static_cast<std::int64_t>(value))};
  return {type, static_cast<std::uint64_t>(value)};
}

}  // namespace

std::string_view name_of(Type type) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64", "whole"});
  return names[static_cast<std::size_t>(type)];
}

static_assert(std::endian::native == std::endian::little);

Scalar Scalar::read(Type type, const void* address) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, address, byte_size(type));
  return type == Type::boolean ? of(bits != 0) : wrapped(type, bits);
}

void Scalar::write(void* address) const { std::memcpy(address, &bits, byte_size(type)); }

Scalar Scalar::to(Type target) const {
  if (target == type) return *this;
  if (target == Type::boolean) return of(is_float(type) ? as_double() != 0 : bits != 0);
  if (is_integer(target)) {
    return is_float(type) ? saturated(target, as_double()) : wrapped(target, bits);
  }
  if (target == Type::f64) return of(as_double());
  if (target == Type::whole) return {target, of(std::trunc(as_double())).bits};
  // A 64-bit integer that went through float64 would be rounded twice.
  if (is_float(type)) return of(static_cast<float>(as_double()));
  return of(is_signed(type) ? static_cast<float>(as_integer()) : static_cast<float>(bits));
}

std::int64_t Scalar::as_integer() const {
  return static_cast<std::int64_t>(is_float(type) ? to(Type::i64).bits : bits);
}

double Scalar::as_double() const {
  if (type == Type::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (is_float(type)) return std::bit_cast<double>(bits);
  if (is_signed(type)) return static_cast<double>(static_cast<std::int64_t>(bits));
  return static_cast<double>(bits);
}

}  // namespace cellwise
