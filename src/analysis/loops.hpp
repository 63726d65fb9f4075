// What the choice of an algorithm needs to know about the loops of a step.
#pragma once

#include <functional>
#include <set>

#include "analysis/ranges.hpp"
#include "analysis/variation.hpp"

namespace cellwise::analysis {

/// The loops that stand in the region itself, in order.
std::vector<const ir::Node*> loops_in(const ir::Function& function,
                                      ir::RegionId region = ir::RegionId::body);
/// The top-level loops that have merge regions: in a planned step, those that threads share.
std::vector<const ir::Node*> regroupable_loops(const ir::Function& step);
/// Pure and without exits: every round runs, and only the results matter.
bool is_plain_loop(const ir::Function& function, const ir::Node& loop);
/// The nodes that compute values which stand outside all loops, as far back as `follows` allows.
std::set<ir::NodeId> needs_of(const ir::Function& function, std::vector<ir::ValueId> values,
                              const std::function<bool(const ir::Node&)>& follows = {});
/// The top-level loops that, with all that they need, may run apart from their cell or several
/// times.
std::set<const ir::Node*> repeatable_loops(const ir::Function& step);
/// The values from outside that a loop's regions use.
std::vector<ir::ValueId> captures_of(const ir::Function& function, const ir::Node& loop);
std::span<const ir::ValueId> initial_values(const ir::Node& loop);
ir::ValueId index_of(const ir::Function& function, const ir::Node& loop);

/// A count of rounds that is one more for each cell along an axis.
struct MovingCount {
  int axis = 0;
  bool backward = false;   ///< The count is least in the last cell, not in the first.
  std::int64_t least = 0;  ///< May be negative.
  friend bool operator==(const MovingCount&, const MovingCount&) = default;
};

/// What a loop's reads cost, in elements fetched for each thread and round, if neighbouring threads
/// take neighbouring rounds, or neighbouring cells along an axis.
struct ReadCosts {
  double along_loop = 0;
  std::array<double, 3> along_axis{};
  /// Some read moves with x, and leaps from round to round: it walks down a matrix's columns.
  bool walks_columns = false;
  /// Some read moves with the rounds but not with x.
  bool has_common_reads = false;
  /// More reads move down through memory than up.
  bool runs_backward = false;
};

class Loops {
 public:
  /// The step must outlive this.
  explicit Loops(const ir::Function& step) : step(step), ranges(step), variation(step) {}

  /// An upper bound on the count, which a constant or moving count reaches.
  std::int64_t most_rounds(const ir::Node& loop) const;
  /// The same, unless data decides the count: then a guess from the sizes of what the loop reads.
  std::int64_t likely_rounds(const ir::Node& loop) const;
  /// Roughly how many operations one run of the loop takes.
  double work(const ir::Node& loop) const;
  Varies varies(std::span<const ir::ValueId> values) const;
  /// What the rounds vary with from outside, whatever their count and the initial values.
  Varies rounds_vary(const ir::Node& loop) const { return varies(captures_of(step, loop)); }
  ReadCosts read_costs(const ir::Node& loop) const;

  std::optional<MovingCount> moving_count(const ir::Node& loop) const;
  /// The count of a plain loop that each cell along an axis runs for one round more than the cell
  /// before it, and that is otherwise the same in all of them.
  std::optional<MovingCount> prefix_count(const ir::Node& loop) const;
  /// The top-level loop with a prefix count along the axis, a regroupable one first. May be null.
  const ir::Node* prefix_loop(int axis) const;

  const ir::Function& step;
  const Ranges ranges;
  const Variation variation;
};

}  // namespace cellwise::analysis
