#include "codegen/cpu/progression.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "codegen/cpu/arithmetic.hpp"
#include "ir/evaluate.hpp"

namespace cellwise::codegen::cpu {
namespace {

using ir::Op;
using Found = std::optional<Progression>;

/// Larger steps need a gather anyway, and this keeps the arithmetic on steps from overflowing.
constexpr std::int64_t max_step = 1 << 20;

class Follower {
 public:
  explicit Follower(const Group& group) : group_(group) {}

  Found follow(Op op, Type result, const std::vector<const Lanes*>& operands) const {
    if (op == Op::select) return selected(*operands[0], *operands[1], *operands[2]);
    std::vector<Progression> inputs;
    for (const Lanes* operand : operands) {
      const Found input = progression_of(*operand);
      if (!input || !is_integer(operand->type())) return {};
      inputs.push_back(*input);
    }
    if (op == Op::bounded) return bounded(inputs[0], inputs[1].first, inputs[2].first);
    if (ir::is_commutative(op) && inputs[0].step == 0) std::swap(inputs[0], inputs[1]);

    Progression out{.holds = group_.code.truth()};
    std::vector<Reg> firsts;
    for (const Progression& input : inputs) {
      firsts.push_back(input.first);
      out.holds = out.holds & input.holds;
    }
    const bool flat = std::ranges::all_of(inputs, [](auto& input) { return input.step == 0; });
    if (!flat && !derive(op, inputs.front(), inputs.back(), result, out)) return {};
    out.first = compute(op, result, firsts);
    return std::abs(out.step) <= max_step ? Found(out) : Found();
  }

 private:
  std::int64_t span(const Progression& value) const { return value.step * (group_.threads - 1); }
  Reg last(const Progression& value) const { return value.first + span(value); }

  /// Whether the threads' values, read as `type`, run from first to last without wrapping.
  Reg is_monotonic(const Progression& value, Type type) const {
    if (value.never_wraps && type == value.first.type) return group_.code.truth();
    if (byte_size(type) < 8 && std::abs(span(value)) >> (8 * byte_size(type) - 1) != 0) {
      return group_.code.zero(Type::boolean);
    }
    const Reg first = value.first.cast(type);
    return value.step > 0 ? first <= first + span(value) : first >= first + span(value);
  }
  Reg is_monotonic(const Progression& value) const { return is_monotonic(value, value.first.type); }

  /// Sets the step of `out`, and adds the conditions for it. `b` is `a` for a unary operation.
  bool derive(Op op, const Progression& a, const Progression& b, Type result,
              Progression& out) const {
    const Type type = a.first.type;
    const bool known = b.step == 0 && b.first.integer().has_value();
    const std::int64_t number = b.first.integer().value_or(0);
    const auto shift = number & (8 * byte_size(type) - 1);
    const auto same_at_ends = [&](Op by, Reg amount) {
      return is_monotonic(a) &
             compute(by, type, {a.first, amount}).equals(compute(by, type, {last(a), amount}));
    };
    const auto exceeds_span = [&](std::uint64_t period) {
      return period > static_cast<std::uint64_t>(std::abs(span(a)));
    };
    out.step = a.step;
    switch (op) {
      case Op::add: out.step += b.step; return true;
      case Op::sub: out.step -= b.step; return true;
      case Op::neg:
      case Op::bit_not: out.step = -a.step; return true;
      case Op::bitcast: return true;
      case Op::mul:
        if (!known || number > max_step || number < -max_step) return false;
        out.step *= number;
        return true;
      case Op::shl:
        if (!known || shift > 20) return false;
        out.step *= std::int64_t{1} << shift;
        return true;
      case Op::convert:
        if (byte_size(result) <= byte_size(type)) return true;
        out.holds = out.holds & is_monotonic(a);
        out.never_wraps = is_signed(result);
        return true;
      case Op::min:
      case Op::max: {
        if (b.step != 0) return false;
        const Reg extreme = (op == Op::min) == (a.step > 0) ? last(a) : a.first;
        out.holds =
            out.holds & is_monotonic(a) & (op == Op::min ? extreme <= b.first : extreme >= b.first);
        out.never_wraps = true;
        return true;
      }
      case Op::div:
      case Op::rem:
        if (b.step != 0 || (known && !exceeds_span(number))) return false;
        out.holds = out.holds & b.first.differs(0) & same_at_ends(Op::div, b.first);
        out.step = op == Op::div ? 0 : a.step;
        out.never_wraps = true;
        return true;
      case Op::shr:
        if (b.step != 0 || (known && !exceeds_span(std::uint64_t{1} << shift))) return false;
        out.holds = out.holds & same_at_ends(Op::shr, b.first);
        out.step = 0;
        return true;
      case Op::bit_and:
        // A mask of low bits takes a remainder.
        if (b.step != 0 || (known && !exceeds_span(number))) return false;
        out.holds =
            out.holds & (b.first & (b.first + 1)).equals(0) & same_at_ends(Op::bit_and, ~b.first);
        return known ? std::has_single_bit(static_cast<std::uint64_t>(number) + 1) : true;
      case Op::bit_or:
      case Op::bit_xor: {
        // The threads must differ only in low bits that the other operand leaves alone.
        const std::uint64_t low_bits = std::bit_ceil<std::uint64_t>(std::abs(span(a)) + 1) - 1;
        if (b.step != 0 || (known && (number & low_bits) != 0)) return false;
        out.holds = out.holds & (b.first & low_bits).equals(0) &
                    same_at_ends(Op::bit_and, a.first.like(~low_bits));
        return true;
      }
      default: return false;
    }
  }

  /// If one thread is well inside the type's range, none is near enough to an end to wrap.
  Found bounded(Progression value, Reg low, Reg high) const {
    const Type type = value.first.type;
    if (!is_signed(type) || !low.integer() || !high.integer()) return value;
    const std::int64_t margin = std::abs(span(value));
    value.never_wraps |= *low.integer() >= ir::lowest(type).as_integer() + margin &&
                         *high.integer() <= ir::highest(type).as_integer() - margin;
    return value;
  }

  Found selected(const Lanes& condition, const Lanes& if_true, const Lanes& if_false) const {
    const Found yes = progression_of(if_true);
    const Found no = progression_of(if_false);
    if (!yes && !no) return {};
    const Reg all = group_.all(condition);
    const Reg none = ~group_.any(condition);
    if (yes && no && yes->step == no->step) {
      if (yes->step == 0) return {};
      return Progression{all.select(yes->first, no->first), yes->step,
                         all.select(yes->holds, none & no->holds)};
    }
    // The side that moves forward is taken to be the usual one, and the other an edge.
    const bool usually_true = yes && (!no || yes->step > no->step);
    Progression usual = usually_true ? *yes : *no;
    usual.holds = usual.holds & (usually_true ? all : none);
    return usual.step > 0 ? Found(usual) : Found();
  }

  const Group& group_;
};

}  // namespace

std::optional<Progression> progression_of(const Lanes& value) {
  if (!value.is_uniform()) return value.progression;
  return Progression{value.scalar(), 0, value.scalar().code->truth(), true};
}

std::optional<Progression> follow(const Group& group, Op op, Type result,
                                  const std::vector<const Lanes*>& operands) {
  return Follower(group).follow(op, result, operands);
}

}  // namespace cellwise::codegen::cpu
