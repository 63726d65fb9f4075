// Divides a 32-bit integer that is not negative by a constant without dividing.
//
//   %q = div %x, 1000      ->      %q = shr (mul_high %x, 2199023256), 9
//
// A GPU's compiler would do the same, but not once the runtime has turned the constant into an
// argument. Here the multiplier and the shift become the arguments. The method is Granlund and
// Montgomery's, from "Division by invariant integers using multiplication".
#include <bit>

#include "analysis/ranges.hpp"
#include "passes/pass.hpp"
#include "passes/scalar.hpp"

namespace cellwise::passes {
namespace {

using namespace ir;

bool divides_by_constant(const Function& function, const Node& node) {
  if (node.op != Op::div && node.op != Op::rem) return false;
  const Type type = function.type(node.result());
  return (type == Type::i32 || type == Type::u32) && function.integer(node.operands[1]) > 2;
}

class Multiplier : public Rewriter {
 public:
  Multiplier(const Function& source, Builder& builder)
      : Rewriter(source, builder), ranges_(source) {}

 private:
  Exprs rewrite(const Node& node) override {
    if (!divides_by_constant(source, node)) return copy(node);
    const analysis::Interval dividends = ranges_.of(node.operands[0], ranges_.before(node));
    if (dividends.low < 0) return copy(node);

    const Expr dividend = mapped(node.operands[0]);
    const std::uint64_t divisor = *source.integer(node.operands[1]);
    const int bits = static_cast<int>(std::bit_width(divisor - 1));
    const std::uint64_t power = std::uint64_t{1} << bits;
    const Expr x = dividend.to(Type::u32);
    Expr quotient;
    if (dividends.fits(Type::i32)) {
      quotient = binary(Op::mul_high, x, (power << 31) / divisor + 1);
    } else {
      // The multiplier needs 33 bits, so its top bit is added separately.
      const Expr high = binary(Op::mul_high, x, ((power - divisor) << 32) / divisor + 1);
      quotient = high + ((x - high) >> 1);
    }
    quotient = (quotient >> (bits - 1)).to(dividend.type());
    return {node.op == Op::div ? quotient : dividend - quotient * divisor};
  }

  analysis::Ranges ranges_;
};

}  // namespace

Function divide_by_multiplying(Function program) {
  const auto needs_work = [&](const Node& node) { return divides_by_constant(program, node); };
  if (std::ranges::none_of(program.nodes, needs_work)) return program;
  return rewrite_with<Multiplier>(program);
}

}  // namespace cellwise::passes
