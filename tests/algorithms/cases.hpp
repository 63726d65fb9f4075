// Kernels over one or two arrays, each checked for its steps and against the interpreter. The data
// is whole, so any order of a sum gives the same answer.
#pragma once

#include <functional>

#include "ir/builder.hpp"
#include "support/devices.hpp"
#include "support/ir.hpp"

namespace cellwise::testing {

using ir::Expr;
using ir::Exprs;

/// What a kernel under test is written with.
struct Cell : ir::Builder {
  using Builder::Builder;

  template <class... Indices>
  Expr a(Indices... indices) {
    return read(ir::MemoryId{0}, {indices...});
  }
  template <class... Indices>
  Expr b(Indices... indices) {
    return read(ir::MemoryId{1}, {indices...});
  }
  /// The size of `a` along an axis.
  Expr n(int axis = 0) { return size(ir::MemoryId{0}, axis); }
  Expr number(double value) { return constant(function().memories[0].type, value); }
  Expr fold(Expr count, Expr initial, const std::function<Expr(Expr k, Expr running)>& next) {
    return loop(count, {initial}, [&](Expr k, const Exprs& c) { return Exprs{next(k, c[0])}; })[0];
  }
  Expr sum(Expr count, const std::function<Expr(Expr k)>& term) {
    return fold(count, number(0), [&](Expr k, Expr total) { return total + term(k); });
  }

  const Expr x = cell(0), y = cell(1), z = cell(2);
};

struct Case {
  Shape shape;
  std::vector<Data> arrays;
  std::function<Expr(Cell&)> kernel;
  Math math = Math::standard;
  Boundary boundary = Boundary::error;

  Call call() const { return {shape, arrays}; }
  ir::Function source() const;
};

Data floats(const Shape& shape, int seed = 1);
Data integers(const Shape& shape, int seed = 1);
Data with(Data data, std::int64_t position, double value);

class Algorithms : public OnEachDevice {
 protected:
  plan::Plan plan_of(const Case& test) const;
  /// Requires the interpreter's answer, and steps whose kinds read as in "reduction, map".
  void expect(std::string_view steps, const Case& test) const;
  /// Requires that too of a near miss, whose plan says why it was left alone.
  void expect_left_alone(std::string_view reason, const Case& test) const;
  /// Requires the interpreter's answer from a plan of one step, whatever its teams.
  void expect_with_teams(const std::vector<plan::Teams>& choices, const Case& test) const;
};

}  // namespace cellwise::testing
