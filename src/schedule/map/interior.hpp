// Splitting a domain so that most cells pay nothing for its edges.
#pragma once

#include "analysis/ranges.hpp"

namespace cellwise::schedule {

/// The box within which a step's tests of the cell's position against an edge (boundary rules,
/// clamps, `if (x == 0)`) all go one way. It is a hint: a schedule marks its coordinates as
/// `bounded` by the box, and the simplifier removes what it can then prove.
ir::Box interior_of(const ir::Function& step, const analysis::Ranges& ranges);

/// The cells of a domain that lie outside a box which spans all of z, numbered in a row.
class Shell {
 public:
  Shell(const ir::Cells& domain, const ir::Box& interior);

  std::int64_t count() const { return per_plane_ * domain_[2]; }
  /// The coordinates of the cell with this number.
  std::array<ir::Expr, 3> cell(ir::Expr number) const;

 private:
  ir::Cells domain_;
  ir::Box interior_;
  std::int64_t per_plane_;
};

}  // namespace cellwise::schedule
