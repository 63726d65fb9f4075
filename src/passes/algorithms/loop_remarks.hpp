// What explain() says about each loop: the algorithm that it became, or what stopped that.
#pragma once

#include "analysis/loops.hpp"
#include "plan/plan.hpp"

namespace cellwise::passes {

/// A loop may be looked at in several steps, but is remarked on once.
class LoopRemarks {
 public:
  explicit LoopRemarks(plan::Remarks& remarks) : remarks_(remarks) {}

  void found(const plan::Pattern& pattern, Location location);
  void moved_out(std::int64_t sharers, Location location);

  void has_effects(const ir::Node& loop);
  /// For a loop that became neither a scan nor a contraction.
  void near_miss(const analysis::Loops& loops, const ir::Node& loop);

  /// How many rewrites fired, or how many of those that leave less work to do in all.
  static std::int64_t count_fired(const plan::Remarks& remarks, bool only_savings);

 private:
  void add(bool fired, std::string_view rewrite, std::string_view text, Location location);

  plan::Remarks& remarks_;
};

}  // namespace cellwise::passes
