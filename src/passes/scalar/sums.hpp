// One spelling for each sum of indices, so that equal addresses become one value.
#pragma once

#include <unordered_map>

#include "analysis/affine.hpp"

namespace cellwise::passes {

/// Builds signed integer arithmetic as terms in order of definition, outermost first, and then the
/// constant. Wrapping arithmetic is a ring, so this is exact whatever the values.
class Sums {
 public:
  explicit Sums(ir::Builder& builder) : builder_(builder) {}

  /// Any arithmetic operation. Those that are not linear are built as they are.
  ir::Expr apply(ir::Op op, const ir::Exprs& operands);

 private:
  analysis::Affine form_of(ir::Expr value) const;
  std::optional<analysis::Affine> combine(ir::Op op, const ir::Exprs& operands) const;
  bool is_index(ir::ValueId atom) const;
  void join_quotients(analysis::Affine& form) const;

  ir::Builder& builder_;
  std::unordered_map<ir::ValueId, analysis::Affine> forms_;
};

}  // namespace cellwise::passes
