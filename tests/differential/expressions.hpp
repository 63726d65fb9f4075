// Random expressions over a function's cells, arguments and variables.
#pragma once

#include "differential/choices.hpp"
#include "ir/builder.hpp"

namespace cellwise::testing {

class Expressions {
 public:
  Expressions(ir::Builder& builder, Choices& choices) : builder_(builder), choices_(choices) {}

  Type any_type();
  ir::Expr value(Type type, int depth);
  ir::Expr condition(int depth);
  /// Usually near 0 .. 8, and built from coordinates and counters.
  ir::Expr position(Type type, int depth);
  /// One for each axis, or a flat one.
  ir::Exprs indices(ir::MemoryId memory, int depth);

  std::vector<ir::MemoryId> arrays;     ///< Inputs and local arrays.
  std::vector<ir::MemoryId> variables;  ///< Local, of rank 0.
  std::vector<ir::MemoryId> counters;   ///< The variables that loops step.
  ir::Exprs scalars;

 private:
  template <class T>
  const T& any(const std::vector<T>& options) {
    return options[choices_.below(static_cast<int>(options.size()))];
  }
  ir::Expr constant(Type type);
  ir::Expr leaf(Type type);
  ir::Expr of_integers(Type type, int depth);
  ir::Expr of_floats(Type type, int depth);
  ir::Expr quotient(ir::Expr dividend, ir::Expr divisor);

  ir::Builder& builder_;
  Choices& choices_;
};

}  // namespace cellwise::testing
