// Where paths meet, their values become one. A *shape* is a value with a hole (a number with no
// expression) wherever the paths differ:
//
//   unify([1, x, 7], [0.5, y, 7])  =  [fraction hole, whole hole, 7]
//
// Each path then gathers its numbers for the holes, a branch, a loop or a select carries them, and
// what comes out fills the holes.
#pragma once

#include <functional>

#include "javascript/value.hpp"

namespace cellwise::javascript {

/// The least shape that holds both. It is `left` itself if that already holds `right`.
Value unify(const Value& left, const Value& right);
/// Makes a hole of each number that the builder can no longer use.
Value hide_out_of_scope(const Value& value, const ir::Builder& builder);
/// The shape without its expressions, so that it outlives the function they belong to.
Value outline(const Value& shape);
/// Takes numbers for the holes from `next`, in the order in which `gather` gives them.
Value fill(const Value& shape, const Expr*& next);

class Joins {
 public:
  using ReadRow = std::function<Number(const Compound& row)>;

  Joins(const Numbers& numbers, ReadRow read_row)
      : numbers_(numbers), read_row_(std::move(read_row)) {}

  /// Appends the value's number for each hole of a shape that holds it.
  void gather(const Value& shape, const Value& value, ir::Exprs& gathered) const;
  Value select(Expr condition, const Value& if_true, const Value& if_false) const;

 private:
  const Numbers& numbers_;
  ReadRow read_row_;
};

}  // namespace cellwise::javascript
