// The Math object, with JavaScript's special cases where they differ from C's.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <unordered_map>

#include "ir/evaluate.hpp"
#include "javascript/numbers.hpp"

namespace cellwise::javascript {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Expr by_squaring(Expr base, int exponent) {
  if (exponent == 1) return base;
  const Expr half = by_squaring(base, exponent / 2);
  return exponent % 2 == 0 ? half * half : half * half * base;
}

/// Builds 2 ** k from its bits, as two factors so that the ends of the range round as they should.
Expr power_of_two(Expr exponent) {
  const Expr k = minimum(maximum(exponent, -2000), 2000).to(Type::i64);
  const auto factor = [](Expr part) {
    return part.builder->bitcast((part + 1023) << 52, Type::f64);
  };
  const Expr power = factor(k >> 1) * factor(k - (k >> 1));
  return k.builder->select(equal(exponent, exponent), power, exponent.to(Type::f64));
}

/// The builder leaves functions of constants alone, but a literal has to stay a constant.
Expr call(Op op, const ir::Exprs& operands) {
  ir::Builder& builder = *operands[0].builder;
  std::vector<Scalar> known;
  for (const Expr operand : operands) {
    if (!operand.constant()) return builder.apply(op, operands);
    known.push_back(*operand.constant());
  }
  return builder.constant(ir::evaluate(op, known[0].type, known));
}

}  // namespace

std::optional<Number> Numbers::math_constant(std::string_view name) const {
  namespace n = std::numbers;
  static const std::unordered_map<std::string_view, double> constants{
      {"E", n::e},         {"PI", n::pi},         {"LN2", n::ln2},     {"LN10", n::ln10},
      {"LOG2E", n::log2e}, {"LOG10E", n::log10e}, {"SQRT2", n::sqrt2}, {"SQRT1_2", n::sqrt2 / 2},
  };
  const auto found = constants.find(name);
  return found == constants.end() ? std::nullopt : std::optional(constant(found->second));
}

Number Numbers::round(std::string_view name, Number number) const {
  if (number.category <= Category::whole) return {Category::whole, as_whole(number)};
  number = sharpened(number);
  const Op op = name == "ceil" ? Op::ceil : name == "trunc" ? Op::trunc : Op::floor;
  Expr rounded = builder.apply(op, {number.expr});
  // floor(x + 0.5) would round the sum first, and so be wrong just below a half.
  if (name == "round") rounded = builder.select(number.expr - rounded >= 0.5, rounded + 1, rounded);
  return {Category::whole, rounded.to(Type::whole)};
}

Number Numbers::power(Number base, Number exponent) const {
  const std::optional<double> known = exponent.constant();
  const bool is_whole = std::max(base.category, exponent.category) <= Category::whole;
  // Longer chains of fractions would pass 4 ULP.
  if (known && *known >= 0 && *known <= (is_whole ? 1024 : 5) && *known == std::trunc(*known)) {
    const Category category = meet(base, exponent, Category::whole);
    if (*known == 0) return {category, as(constant(1), category)};
    return {category, by_squaring(as(base, category), static_cast<int>(*known))};
  }
  if (is_whole && base.constant() == 2)
    return {Category::quotient, power_of_two(as_whole(exponent))};
  if (known == -1) return arithmetic(Op::div, constant(1), base);

  const Category category = meet(base, exponent, is_whole ? Category::quotient : Category::literal);
  const Expr x = as(base, category);
  const Expr y = as(exponent, category);
  const auto like_x = [&](double value) { return builder.constant(x.type(), value); };
  if (known == 0.5) {
    const Expr root = builder.apply(Op::abs, {builder.apply(Op::sqrt, {x})});
    return {category, builder.select(equal(x, -infinity), like_x(infinity), root)};
  }
  const Expr magnitude = builder.apply(Op::abs, {y});
  Expr result = call(Op::pow, {x, is_whole ? magnitude : y});
  if (is_whole) {  // It may serve as a stride, so a result that is whole must be exact.
    result = builder.apply(Op::round_even, {result});
    result = builder.select(y < 0, 1 / result, result);
  }
  const Expr undefined = equal(builder.apply(Op::abs, {x}), 1) & !(magnitude < infinity);
  return {category, builder.select(undefined, like_x(not_a_number), result)};
}

std::optional<Number> Numbers::math_function(std::string_view name,
                                             std::vector<Number> arguments) const {
  if (name == "min" || name == "max") {
    if (arguments.empty()) return constant(name == "min" ? infinity : -infinity);
    Number result = *unary("+", arguments[0]);
    for (const Number& next : std::span(arguments).subspan(1)) {
      result = arithmetic(name == "min" ? Op::min : Op::max, result, next);
    }
    return result;
  }
  const auto apply = [&](Op op, Number left, Number right) -> Number {
    const Category category = meet(left, right, Category::literal);
    if (op < Op::pow) return {category, call(op, {as(left, category)})};
    return {category, call(op, {as(left, category), as(right, category)})};
  };
  if (name == "hypot") {
    if (arguments.empty()) return constant(0);
    if (arguments.size() == 1) return math_function("abs", arguments);
    Number result = arguments[0];
    for (const Number& next : std::span(arguments).subspan(1)) {
      result = apply(Op::hypot, result, next);
    }
    return result;
  }

  while (arguments.size() < 2) arguments.push_back(constant(not_a_number));
  const Number x = *unary("+", arguments[0]);
  const Number y = arguments[1];
  if (name == "floor" || name == "ceil" || name == "trunc" || name == "round") {
    return round(name, x);
  }
  if (name == "pow") return power(x, y);
  if (name == "atan2") return apply(Op::atan2, x, y);
  if (name == "abs") return Number{x.category, builder.apply(Op::abs, {x.expr})};
  if (name == "fround") return stored(x, {Type::f32});
  if (name == "imul") return from(as_int32(x) * as_int32(y));
  if (name == "clz32") return from(builder.apply(Op::leading_zeros, {as_int32(x)}));
  if (name == "sign") {
    const Expr one = as(constant(1), x.category);
    return Number{x.category,
                  builder.select(x.expr > 0, one, builder.select(x.expr < 0, -one, x.expr))};
  }
  static const std::unordered_map<std::string_view, Op> functions{
      {"sqrt", Op::sqrt}, {"cbrt", Op::cbrt},   {"exp", Op::exp},     {"expm1", Op::expm1},
      {"log", Op::log},   {"log2", Op::log2},   {"log10", Op::log10}, {"log1p", Op::log1p},
      {"sin", Op::sin},   {"cos", Op::cos},     {"tan", Op::tan},     {"asin", Op::asin},
      {"acos", Op::acos}, {"atan", Op::atan},   {"sinh", Op::sinh},   {"cosh", Op::cosh},
      {"tanh", Op::tanh}, {"asinh", Op::asinh}, {"acosh", Op::acosh}, {"atanh", Op::atanh},
  };
  const auto found = functions.find(name);
  return found == functions.end() ? std::nullopt : std::optional(apply(found->second, x, x));
}

}  // namespace cellwise::javascript
