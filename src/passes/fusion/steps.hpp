// What the parts of fusion ask about a step of a chain.
#pragma once

#include <functional>
#include <map>

#include "analysis/ranges.hpp"
#include "plan/plan.hpp"

namespace cellwise::passes {

/// What a step touches and how large it is. Buffers are named by their storage, never by a view.
struct StepSummary {
  std::vector<int> reads;   ///< Targets included.
  std::vector<int> writes;  ///< Status buffers left out: reports commute, and nothing reads them.
  bool reports = false;     ///< Writes a status buffer.
  bool updates = false;     ///< Has a target.
  bool has_loop = false;
  int nodes = 0;
  int parameters = 0;  ///< Global memories and scalar arguments.
};
StepSummary summarize(const plan::Plan& chain, const ir::Function& step);

/// Past these, compiling a fused step costs more than it saves, or a driver may refuse it.
inline constexpr int most_fused_nodes = 800;
inline constexpr int most_fused_parameters = 48;

/// The element `first + steps . cell` of a storage.
struct Placement {
  int storage = 0;
  std::int64_t first = 0;
  ir::Cells steps{};
  friend auto operator<=>(const Placement&, const Placement&) = default;
};

/// Where an access to global memory goes, if that depends on the cell alone, and linearly.
std::optional<Placement> placement_of(const plan::Plan& chain, const ir::Function& step,
                                      const analysis::Ranges& ranges, const ir::Node& access);

/// Whether this is a store to an output that every cell makes.
bool is_result_store(const ir::Function& step, const ir::Node& node);

/// For each slot that a map fills, the value of each component of a cell.
using DenseResults = std::map<int, std::vector<ir::ValueId>>;
/// Nothing unless every write but a report is a result, and fills its buffer in row-major order.
std::optional<DenseResults> dense_results(const plan::Plan& chain, const ir::Function& map);

/// The step without its writes to the memories that `drops` picks, and without what only they need.
ir::Function without_writes(const ir::Function& step,
                            const std::function<bool(const ir::Memory&)>& drops);

/// Hides a value from the simplifier where it crosses from one kernel to the next, so that neither
/// is rewritten in the light of the other.
ir::Expr seam(ir::Expr value);

/// Fused code may flush denormals only if each of its parts may.
void require_math_of(const ir::Function& part, ir::Builder& fused);

bool is_map(const plan::Step& step);

/// Adds a remark, unless the chain has it already.
void remark(plan::Plan& chain, bool fired, std::string_view rewrite, std::string text);

}  // namespace cellwise::passes
