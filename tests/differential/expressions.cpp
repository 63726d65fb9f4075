// Operands are drawn in separate statements or braces: the order of a call's arguments is up to
// the compiler, and a seed must mean the same everywhere.
#include "differential/expressions.hpp"

#include <limits>

namespace cellwise::testing {

using namespace ir;

Type Expressions::any_type() {
  return choices_.among({Type::whole, Type::i32, Type::f32, Type::whole, Type::i64, Type::whole,
                         Type::u32, Type::f64, Type::u8, Type::i16, Type::u64});
}

Expr Expressions::constant(Type type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (!choices_.one_in(4))
    return builder_.constant(type, choices_.among({1, 0, 2, -1, 3, 4, 7, -3, 8}));
  if (is_integer(type) && choices_.one_in(3))
    return builder_.constant(type, INT64_MAX - choices_.below(2));
  return builder_.constant(
      type, choices_.among({255., 0.5, -2.5, 1e3, 65536., 0x1p24 + 1, 0x1p31 - 1, -0x1p31,
                            0x1p32 - 1, 0x1p32, 1103515245., 0x1p53, -0x1p62, 1e30, infinity,
                            -infinity, std::numeric_limits<double>::quiet_NaN()}));
}

Expr Expressions::leaf(Type type) {
  switch (choices_.below(6)) {
    case 0: return constant(type);
    case 1: return position(type, 0);
    case 2: return any(scalars).to(type);
    default: return builder_.read(any(variables), {}).to(type);
  }
}

Expr Expressions::position(Type type, int depth) {
  const auto next = [&] { return position(type, depth - 1); };
  const auto small = [&] { return builder_.constant(type, choices_.among({1, 2, 3, 4, 5, 8})); };
  switch (choices_.below(depth <= 0 ? 6 : 16)) {
    case 0: return builder_.cell(0).to(type);
    case 1: return builder_.cell(1).to(type);
    case 2: return small();
    case 3:
    case 4:
      return (counters.empty() ? builder_.extent(0) : builder_.read(any(counters), {})).to(type);
    case 5: return (choices_.one_in(2) ? any(scalars) : builder_.size(arrays[0], 0)).to(type);
    case 6:
    case 7: return builder_.apply(Op::add, {next(), next()});
    case 8:
    case 9: return builder_.apply(Op::sub, {next(), next()});
    case 10: return builder_.apply(Op::mul, {next(), small()});
    case 11: return builder_.apply(Op::rem, {next(), small()});
    case 12: {
      const Exprs parts{next(), small()};
      return quotient(parts[0], parts[1]);
    }
    case 13: {
      const Op op = choices_.among({Op::min, Op::max});
      return builder_.apply(op, {next(), next()});
    }
    case 14: return builder_.apply(Op::select, {condition(0), next(), next()});
    default: return value(type, depth - 1);
  }
}

Expr Expressions::quotient(Expr dividend, Expr divisor) {
  const Type type = dividend.type();
  if (is_integer(type)) return dividend / divisor;
  // Adding 0 settles the sign of a zero, which `whole`, min and max leave open.
  if (type != Type::whole) return dividend / (divisor + 0);
  const Expr real = dividend.to(Type::f64) /
                    (divisor.constant() ? divisor.to(Type::f64) : divisor.to(Type::f64) + 0);
  const Op rounding = choices_.among({Op::floor, Op::trunc, Op::ceil, Op::wrap, Op::round_even});
  return builder_.apply(rounding, {real}).to(type);
}

Exprs Expressions::indices(MemoryId memory, int depth) {
  const int rank = builder_.function()[memory].shape.rank();
  Exprs result(choices_.one_in(5) ? 1 : rank);
  for (Expr& index : result) {
    index = position(
        choices_.among({Type::whole, Type::i64, Type::i32, Type::whole, Type::f32, Type::u32}),
        depth);
  }
  return result;
}

Expr Expressions::condition(int depth) {
  const int kind = choices_.below(depth <= 0 ? 2 : 7);
  if (kind < 3) {
    const Type type = any_type();
    const Op relation = choices_.among({Op::lt, Op::le, Op::eq, Op::ne, Op::lt});
    if (kind == 2) return builder_.apply(relation, {value(type, depth), value(type, depth - 1)});
    return builder_.apply(relation, {position(type, depth), position(type, 0)});
  }
  const Expr first = condition(depth - 1);
  if (kind == 3) return !first;
  if (kind == 4) {
    const Op connective = choices_.among({Op::bit_and, Op::bit_or});
    return binary(connective, first, condition(depth - 1));
  }
  const Expr shortcut = builder_.boolean(choices_.one_in(2));
  if (kind == 5) return builder_.select(first, condition(depth - 1), shortcut);
  return builder_.branch(
      first, [&] { return Exprs{condition(depth - 1)}; }, [&] { return Exprs{shortcut}; })[0];
}

Expr Expressions::of_integers(Type type, int depth) {
  if (type == Type::i32 && choices_.one_in(3)) {
    const Type from = choices_.among({Type::whole, Type::f32, Type::f64});
    return builder_.apply(Op::wrap, {value(from, depth - 1)});
  }
  const Op op = choices_.among({Op::bit_and, Op::bit_or, Op::bit_xor, Op::shl, Op::shr, Op::div});
  const Exprs operands{value(type, depth - 1), value(type, depth - 1)};
  const Expr result = builder_.apply(op, operands);
  if (op != Op::div || !choices_.one_in(3)) return result;
  return builder_.check(unequal(operands[1], 0), result, ErrorCode::division_by_zero);
}

Expr Expressions::of_floats(Type type, int depth) {
  const Expr operand = value(type, depth - 1);
  if (choices_.one_in(2)) return quotient(operand, value(type, depth - 1));
  if (type == Type::whole) return builder_.apply(Op::wrap, {operand}).to(Type::u32).to(type);
  return builder_.apply(choices_.among({Op::floor, Op::ceil, Op::trunc, Op::sqrt}), {operand});
}

Expr Expressions::value(Type type, int depth) {
  if (depth <= 0) return leaf(type);
  const auto next = [&] { return value(type, depth - 1); };
  switch (choices_.below(12)) {
    case 0: return leaf(type);
    case 1:
    case 2: {
      const MemoryId memory = any(arrays);
      return builder_.read(memory, indices(memory, depth - 1)).to(type);
    }
    case 3:
    case 4:
    case 5: {
      const Op op = choices_.among({Op::add, Op::sub, Op::mul, Op::add, Op::min, Op::max, Op::rem});
      return builder_.apply(op, {next(), next()});
    }
    case 6: {
      const Op op = choices_.among({Op::neg, Op::abs});
      return builder_.apply(op, {next()});
    }
    case 7: return builder_.apply(Op::select, {condition(depth - 1), next(), next()});
    case 8: return value(any_type(), depth - 1).to(type);
    case 9: return position(type, depth);
    default: return is_float(type) ? of_floats(type, depth) : of_integers(type, depth);
  }
}

}  // namespace cellwise::testing
