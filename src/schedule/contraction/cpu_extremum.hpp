#pragma once

#include "schedule/contraction/terms.hpp"

namespace cellwise::schedule {

/// A round such as min-plus: `keep(carried, combine(left, right))` on floats. Passing NaN on would
/// double its cost. But an operand that is NaN spoils its whole row or column, which can be settled
/// outside the loop, and the only other source of NaN is the sum of opposite infinities.
struct Extremum {
  ir::Op keep;
  ir::Op combine;

  static std::optional<Extremum> of(const ContractionTerms& terms);

  /// The round for operands that cannot make a NaN. A carried NaN stays.
  ir::Expr plain_round(ir::Expr left, ir::Expr right, ir::Expr carried) const;
  /// Whether the `keep` of some operands shows an infinity that a sum might turn into NaN.
  ir::Expr is_hazard(ir::Expr bound) const;
};

}  // namespace cellwise::schedule
