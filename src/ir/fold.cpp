#include "ir/fold.hpp"

#include <cmath>

#include "ir/evaluate.hpp"

namespace cellwise::ir {
namespace {

/// Whether converting loses nothing, so that a further conversion may start from the original.
bool is_lossless(Type from, Type to) {
  if (from == Type::boolean) return true;
  if (is_float(from)) return to == Type::f64;
  if (is_float(to)) return byte_size(from) < byte_size(to);
  return byte_size(from) < byte_size(to) && (is_signed(to) || is_unsigned(from));
}

Expr fold_convert(Builder& builder, Expr value, Type result) {
  if (value.type() == result) return value;
  const Node* inner = builder.function().definition(value, Op::convert);
  if (inner == nullptr) return {};
  const Expr original = builder[inner->operands[0]];
  const Type middle = value.type();
  // From a float an integer saturates, where from another integer it would wrap.
  const bool would_wrap = is_integer(original.type()) && is_float(middle) && is_integer(result) &&
                          original.type() != result && !is_lossless(original.type(), result);
  const bool keeps_low_bits = is_integer(original.type()) && is_integer(middle) &&
                              is_integer(result) && byte_size(result) <= byte_size(middle);
  if (keeps_low_bits || (is_lossless(original.type(), middle) && !would_wrap)) {
    return original.to(result);
  }
  return {};
}

Expr fold_select(Builder& builder, Expr condition, Expr if_true, Expr if_false) {
  if (const auto known = condition.integer()) return *known != 0 ? if_true : if_false;
  if (if_true.id == if_false.id) return if_true;
  if (const Node* negation = builder.function().definition(condition, Op::bit_not)) {
    return builder.select(builder[negation->operands[0]], if_false, if_true);
  }
  // `c ? x : false` stays a select here: unlike `c & x`, it discards a bad x.
  if (if_true.type() == Type::boolean && if_true.integer() && if_false.integer()) {
    return if_true.integer() == 1 ? condition : !condition;
  }
  return {};
}

/// A bad operand must reach the result even if the arithmetic does not need it. Bad values come
/// from source operations alone, so steps and programs have none.
bool may_drop_operands(const Function& function) { return function.domain || function.grid; }

Expr fold_with_constant(Builder& builder, Op op, Expr value, Scalar constant) {
  const Type type = constant.type;
  const bool is_zero = constant.as_double() == 0;
  const bool is_one = constant.as_double() == 1;
  if (is_float(type)) {
    // -0 + 0 is 0, so only one of the two zeros leaves every float alone.
    const bool any_zero = type == Type::whole;
    const bool negative = std::signbit(constant.as_double());
    if (op == Op::add && is_zero && (any_zero || negative)) return value;
    if (op == Op::sub && is_zero && (any_zero || !negative)) return value;
    return (op == Op::mul || op == Op::div) && is_one ? value : Expr{};
  }
  const bool is_all_ones = constant == Scalar::of(-1).to(type);
  const bool may_drop = may_drop_operands(builder.function());
  switch (op) {
    case Op::add:
    case Op::sub:
    case Op::shl:
    case Op::shr: return is_zero ? value : Expr{};
    case Op::bit_xor: return is_zero ? value : is_all_ones ? !value : Expr{};
    case Op::div: return is_one ? value : Expr{};
    case Op::rem: return is_one && may_drop ? builder.constant(type, 0) : Expr{};
    case Op::mul: return is_one ? value : is_zero && may_drop ? builder.constant(constant) : Expr{};
    case Op::bit_and:
      return is_all_ones ? value : is_zero && may_drop ? builder.constant(constant) : Expr{};
    case Op::bit_or:
      return is_zero ? value : is_all_ones && may_drop ? builder.constant(constant) : Expr{};
    default: return {};
  }
}

Expr fold_with_itself(Builder& builder, Op op, Expr value) {
  if (op == Op::min || op == Op::max || op == Op::bit_and || op == Op::bit_or) return value;
  if (is_float(value.type()) || !may_drop_operands(builder.function())) return {};
  if (op == Op::sub || op == Op::bit_xor) return builder.constant(value.type(), 0);
  return is_comparison(op) ? builder.boolean(op == Op::eq || op == Op::le) : Expr{};
}

}  // namespace

Expr fold(Builder& builder, const Node& node, Type result) {
  std::array<Scalar, 3> constants;
  std::size_t known = 0;
  for (const ValueId operand : node.operands) {
    if (const auto value = builder[operand].constant()) constants.at(known++) = *value;
  }
  // A device's functions may differ from the host's in the last place. Within one kernel that is
  // allowed, but a step is fused with others, and that must not change a bit.
  const bool is_exact = !is_math_function(node.op) && !node.flags.approximate;
  if (known == node.operands.size() && (is_exact || !may_drop_operands(builder.function()))) {
    return builder.constant(evaluate(node.op, result, std::span(constants).first(known)));
  }

  const Expr first = builder[node.operands.front()];
  const Expr last = builder[node.operands.back()];
  switch (node.op) {
    case Op::convert: return fold_convert(builder, first, result);
    case Op::bitcast: return first.type() == result ? first : Expr{};
    case Op::select: return fold_select(builder, first, builder[node.operands[1]], last);
    case Op::neg:
    case Op::bit_not: {
      const Node* inner = builder.function().definition(first, node.op);
      return inner != nullptr ? builder[inner->operands[0]] : Expr{};
    }
    case Op::floor:
    case Op::ceil:
    case Op::trunc:
    case Op::round_even: return result == Type::f32 || result == Type::f64 ? Expr{} : first;
    default: break;
  }
  if (node.operands.size() != 2) return {};
  if (first.id == last.id) return fold_with_itself(builder, node.op, first);
  const auto constant = last.constant();
  return constant ? fold_with_constant(builder, node.op, first, *constant) : Expr{};
}

}  // namespace cellwise::ir
