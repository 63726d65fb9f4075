#include "javascript/numbers.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace cellwise::javascript {
namespace {

/// `budget` is how many more operations may be repeated.
std::optional<Expr> in_float64(Expr value, int& budget) {
  ir::Builder& builder = *value.builder;
  if (const std::optional<Scalar> known = value.constant()) {
    // Any other constant may have been rounded on its way here.
    const double scaled = known->as_double() * 256;
    if (scaled != std::trunc(scaled) || std::abs(scaled) > 0x1p16) return std::nullopt;
    return builder.constant(Type::f64, known->as_double());
  }
  if (--budget < 0) return std::nullopt;
  for (const Op op : {Op::convert, Op::add, Op::sub, Op::mul, Op::div, Op::neg, Op::abs, Op::sqrt,
                      Op::cbrt, Op::log, Op::log2, Op::log10}) {
    const ir::Node* node = builder.function().definition(value, op);
    if (!node) continue;
    const auto narrow = node->operands;  // Building more may move the node.
    ir::Exprs wide;
    for (const ir::ValueId id : narrow) {
      const Expr operand = builder[id];
      if (op == Op::convert) {
        // The element of a Float64Array is a fraction like any other.
        const bool is_element = builder.function().definition(operand, Op::read) != nullptr;
        if (is_element && operand.type() == Type::f64) return std::nullopt;
        return operand.to(Type::f64);
      }
      const std::optional<Expr> widened = in_float64(operand, budget);
      if (!widened) return std::nullopt;
      wide.push_back(*widened);
    }
    return builder.apply(op, wide);
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> Number::constant() const {
  const std::optional<Scalar> scalar = expr.constant();
  return scalar ? std::optional(scalar->as_double()) : std::nullopt;
}

Number Numbers::constant(double value) const {
  const Category category =
      std::isnan(value) || value == std::trunc(value) ? Category::whole : Category::literal;
  return {category, builder.constant(type_of(category), value)};
}

Number Numbers::from(Expr value) const {
  if (value.type() == Type::boolean) return boolean(value);
  if (is_integer(value.type()) || value.type() == Type::whole) {
    return {Category::whole, value.to(Type::whole)};
  }
  return {Category::fraction, value.to(fraction_)};
}

Expr Numbers::to_element(Number number, Element element) const {
  if (is_float(element.type) || element.type == Type::boolean) return number.expr.to(element.type);
  if (byte_size(element.type) == 8) return number.expr.to(element.type);
  if (!element.clamped) return as_int32(number).to(element.type);
  if (number.category <= Category::whole) return number.expr.to(element.type);
  return builder.apply(Op::round_even, {number.expr}).to(element.type);
}

Number Numbers::stored(Number number, Element element) const {
  const Number held = from(to_element(number, element));
  // This rounding was asked for, so `sharpened` must not see through it.
  if (held.constant() || sharpened(held) == held) return held;
  return from(builder.apply(Op::opaque, {held.expr}));
}

Type Numbers::type_of(Category category) const {
  switch (category) {
    case Category::none:
    case Category::boolean: return Type::boolean;
    case Category::whole: return Type::whole;
    case Category::fraction: return fraction_;
    case Category::token: return Type::i64;
    default: return Type::f64;
  }
}

Expr Numbers::as(Number number, Category category) const {
  return number.expr.to(type_of(category));
}

Number Numbers::sharpened(Number number) const {
  if (number.expr.type() != Type::f32) return number;
  int budget = 16;
  const std::optional<Expr> wide = in_float64(number.expr, budget);
  return wide ? Number{Category::quotient, *wide} : number;
}

Expr Numbers::as_int32(Number number) const {
  if (number.category == Category::boolean) return number.expr.to(Type::i32);
  // A chain of bit operations stays in integers.
  if (const ir::Node* widened = builder.function().definition(number.expr, Op::convert)) {
    const Expr narrow = builder[widened->operands[0]];
    if (number.category == Category::whole && is_integer(narrow.type()) &&
        byte_size(narrow.type()) <= 4) {
      return narrow.to(Type::i32);
    }
  }
  return builder.apply(Op::wrap, {sharpened(number).expr});
}

Expr Numbers::truth(Number number) const {
  if (number.category == Category::boolean) return number.expr;
  return unequal(number.expr, 0) & equal(number.expr, number.expr);
}

Category Numbers::meet(Number left, Number right, Category least) const {
  const Category category = std::max({left.category, right.category, least});
  const bool varies = !left.constant() || !right.constant();
  return category == Category::literal && varies ? Category::fraction : category;
}

Number Numbers::arithmetic(Op op, Number left, Number right) const {
  if (op == Op::pow) return power(left, right);
  const Category category = meet(left, right, op == Op::div ? Category::quotient : Category::whole);
  return {category, builder.apply(op, {as(left, category), as(right, category)})};
}

Expr Numbers::compare(Op op, Number left, Number right) const {
  const Category category = std::max(left.category, right.category);
  if (category == Category::boolean && op == Op::eq) return !(left.expr ^ right.expr);
  if (category != Category::quotient && category != Category::literal) {
    const Category common = std::max(category, Category::whole);
    return builder.apply(op, {as(left, common), as(right, common)});
  }
  // i < n / 2 is i < ceil(n / 2), which keeps a loop's bound whole.
  const auto counts = [](Number number) {
    return number.category == Category::whole && !number.constant();
  };
  if (op != Op::eq && counts(left)) {
    return compare(op, left, round(op == Op::lt ? "ceil" : "floor", right));
  }
  if (op != Op::eq && counts(right)) {
    return compare(op, round(op == Op::lt ? "floor" : "ceil", left), right);
  }
  return builder.apply(op, {as(left, category), as(right, category)});
}

std::optional<Number> Numbers::unary(std::string_view name, Number operand) const {
  const Category category = std::max(operand.category, Category::whole);
  if (name == "+") return Number{category, as(operand, category)};
  if (name == "-") return Number{category, -as(operand, category)};
  if (name == "~") return from(builder.apply(Op::bit_not, {as_int32(operand)}));
  return std::nullopt;
}

std::optional<Number> Numbers::binary(std::string_view name, Number left, Number right) const {
  static const std::unordered_map<std::string_view, Op> operators{
      {"+", Op::add},     {"-", Op::sub},  {"*", Op::mul},     {"/", Op::div},
      {"%", Op::rem},     {"**", Op::pow}, {"&", Op::bit_and}, {"|", Op::bit_or},
      {"^", Op::bit_xor}, {"<<", Op::shl}, {">>", Op::shr},    {">>>", Op::shr},
      {"<", Op::lt},      {"<=", Op::le},  {">", Op::lt},      {">=", Op::le},
  };
  const auto found = operators.find(name);
  if (found == operators.end()) return std::nullopt;
  const Op op = found->second;
  if (ir::is_comparison(op)) {
    return boolean(name[0] == '<' ? compare(op, left, right) : compare(op, right, left));
  }
  if (op < Op::bit_and || op > Op::shr) return arithmetic(op, left, right);
  const Type type = name == ">>>" ? Type::u32 : Type::i32;
  return from(builder.apply(op, {as_int32(left).to(type), as_int32(right).to(type)}));
}

}  // namespace cellwise::javascript
