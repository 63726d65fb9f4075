#pragma once

#include "schedule/crew.hpp"

namespace cellwise::schedule {

void schedule_reduction(Context& context, const plan::Reduction& reduction);

/// What a loop gives over each stretch of its rounds, for each line, in scratch memory.
class PartTotals {
 public:
  /// Launches the program that finds them. Part p has the rounds from `first + p * stretch` that
  /// lie in 0..count-1.
  PartTotals(Context& context, const ir::Node& loop, const ir::Cells& lines,
             const plan::Teams& teams, std::int64_t stretch, std::int64_t count,
             std::int64_t first = 0);

  /// Starts a crew on the loop's initial values, merged with the totals of the first `parts`.
  void start(Crew& crew, ir::Expr parts) const;

 private:
  const ir::Node& loop_;
  std::vector<ir::Memory> totals_;
};

/// The rounds of each part: whole batches, and so maybe fewer parts than the teams ask for.
std::int64_t stretch_for(const plan::Teams& teams, std::int64_t rounds);

}  // namespace cellwise::schedule
