#pragma once

#include "ir/function.hpp"

namespace cellwise::analysis {

/// How a Contraction step comes apart. Rows are y, columns are x and batches are z.
struct ContractionForm {
  /// Pure, top-level and without exits. It has merge regions only if it may be regrouped.
  ir::NodeId loop = ir::NodeId::none;
  std::int64_t depth = 0;  ///< The loop's count, at least 1.
  /// With these bound, and the carried values, one round needs no coordinate and no load. Each
  /// stands in the loop's own body or before the loop.
  std::vector<ir::ValueId> left;   ///< Do not vary with x.
  std::vector<ir::ValueId> right;  ///< Vary with x, but not with y.
  /// One carried value, whose next value is fma(left[0], right[0], itself).
  bool is_product = false;
};

std::optional<ContractionForm> contraction_form(const ir::Function& step);

}  // namespace cellwise::analysis
