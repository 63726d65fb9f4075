// After Granlund and Montgomery, "Division by invariant integers using multiplication".
#include "passes/division.hpp"

#include <bit>

namespace cellwise::passes {

using namespace ir;

Expr divide_by_multiplying(Op op, Expr dividend, std::uint64_t divisor) {
  const int bits = std::bit_width(divisor - 1);
  if (std::has_single_bit(divisor))
    return op == Op::div ? dividend >> bits : dividend & (divisor - 1);

  const Expr x = dividend.to(Type::u32);
  const std::uint64_t power = std::uint64_t{1} << bits;
  Expr quotient;
  if (dividend.type() == Type::i32) {
    quotient = binary(Op::mul_high, x, (power << 31) / divisor + 1);
  } else {
    // The multiplier needs 33 bits, so its top bit is added separately.
    const Expr high = binary(Op::mul_high, x, ((power - divisor) << 32) / divisor + 1);
    quotient = high + ((x - high) >> 1);
  }
  quotient = (quotient >> (bits - 1)).to(dividend.type());
  return op == Op::div ? quotient : dividend - quotient * divisor;
}

}  // namespace cellwise::passes
