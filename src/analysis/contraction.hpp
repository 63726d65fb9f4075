#pragma once

#include "analysis/variation.hpp"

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

/// The form of the step's chief such loop: one that may be regrouped, and then the longest.
std::optional<ContractionForm> contraction_form(const ir::Function& step);

/// The form of one top-level loop, were `rows` and `columns` the axes y and x.
std::optional<ContractionForm> contraction_form(const ir::Function& step,
                                                const Variation& variation, const ir::Node& loop,
                                                int rows, int columns);

}  // namespace cellwise::analysis
