// JavaScript has one kind of number. Kernels keep its meaning for whole numbers, and compute
// fractions in float32; a value's category says which it is.
#pragma once

#include "ir/builder.hpp"
#include "javascript/request.hpp"

namespace cellwise::javascript {

using ir::Expr;
using ir::Op;

/// Where two categories meet, the later one wins.
enum class Category : std::uint8_t {
  none,
  boolean,
  whole,     ///< Type::whole.
  quotient,  ///< A float64 that came from whole numbers alone.
  literal,   ///< A constant fraction, kept as a float64 until it meets a value that varies.
  fraction,  ///< A float32, or a float64 under double precision.
  token,     ///< An i64 of the compiler's own, which the program never sees.
};

/// The category that can hold a value of either.
constexpr Category widest(Category left, Category right) {
  const Category wider = left < right ? right : left;
  return wider == Category::literal ? Category::fraction : wider;
}

struct Number {
  Category category = Category::none;
  Expr expr{};
  bool is_mixed = false;  ///< On some paths it stands for a boolean, as 0 or 1.

  std::optional<double> constant() const;
  friend bool operator==(const Number& left, const Number& right) {
    return left.category == right.category && left.expr.id == right.expr.id &&
           left.is_mixed == right.is_mixed;
  }
};

/// JavaScript's operators and Math functions.
class Numbers {
 public:
  Numbers(ir::Builder& builder, Type fraction) : builder(builder), fraction_(fraction) {}

  Number constant(double value) const;
  Number token(std::int64_t value) const { return {Category::token, builder.index(value)}; }
  static Number boolean(Expr value) { return {Category::boolean, value}; }
  Number boolean(bool value) const { return boolean(builder.boolean(value)); }
  /// An element of an array, or any other value of the IR.
  Number from(Expr value) const;
  /// What a typed array stores when it is given the number.
  Expr to_element(Number number, Element element) const;
  /// The same, read back.
  Number stored(Number number, Element element) const;

  Type type_of(Category category) const;
  Expr as(Number number, Category category) const;
  /// A fraction is truncated.
  Expr as_whole(Number number) const { return as(sharpened(number), Category::whole); }
  /// A fraction that came from whole numbers alone, such as `(Math.sqrt(8 * k + 1) - 1) / 2`,
  /// computed again in float64. Rounding it to a whole number then gives JavaScript's answer.
  Number sharpened(Number number) const;
  Expr as_int32(Number number) const;
  Expr truth(Number number) const;

  /// `op` is add, sub, mul, div, rem, pow, min or max.
  Number arithmetic(Op op, Number left, Number right) const;
  /// `op` is eq, lt or le.
  Expr compare(Op op, Number left, Number right) const;
  // Each gives nothing for a name that it does not know.
  std::optional<Number> unary(std::string_view name, Number operand) const;
  std::optional<Number> binary(std::string_view name, Number left, Number right) const;
  std::optional<Number> math_constant(std::string_view name) const;
  std::optional<Number> math_function(std::string_view name, std::vector<Number> arguments) const;

  ir::Builder& builder;

 private:
  /// The category in which an operation on the two is computed: `least` or later.
  Category meet(Number left, Number right, Category least) const;
  Number power(Number base, Number exponent) const;
  Number round(std::string_view name, Number number) const;

  Type fraction_;
};

}  // namespace cellwise::javascript
