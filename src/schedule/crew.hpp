// Deals the cells of a step to teams of threads, and the rounds of a loop to a team's members.
#pragma once

#include "ir/inliner.hpp"
#include "schedule/context.hpp"
#include "schedule/team.hpp"

namespace cellwise::schedule {

/// A step's code for one cell, or for one line of cells, that a team serves.
class Line {
 public:
  using Cell = std::array<ir::Expr, 3>;

  Line(const ir::Function& step, const Cell& cell, ir::Expr is_own);

  /// Emits what the loop's rounds need from before it, so that no round repeats that.
  void prepare(const ir::Node& loop);
  /// Says what the loop gave, for the whole line.
  void settle(const ir::Node& loop, const ir::Exprs& results);
  ir::Exprs initial(const ir::Node& loop);
  ir::Exprs identity(const ir::Node& loop);
  ir::Exprs round(const ir::Node& loop, ir::Expr index, const ir::Exprs& carried);
  Merge merge(const ir::Node& loop);

  /// The code for another cell of the line, which knows what was prepared and settled.
  ir::Inliner at(int axis, ir::Expr coordinate) const;
  /// Emits the rest of a cell where `wanted`, if the line is this team's own.
  void finish(ir::Inliner& rest, ir::Expr wanted) const;

  const Cell cell;
  /// The last group slides back rather than hang over the edge, and so repeats some lines.
  const ir::Expr is_own;
  ir::Inliner code;

 private:
  const ir::Function& step_;
  std::vector<std::pair<ir::ValueId, ir::Expr>> common_;
};

/// `lines` is the step's domain, with 1 for an axis that a team covers by itself.
ir::Grid grid_for(const ir::Cells& lines, const plan::Teams& teams);

/// One group's threads, with a loop's running values for each line that they serve.
class Crew {
 public:
  using Update = std::function<ir::Exprs(Line& line, const ir::Exprs& running)>;
  using Round = std::function<ir::Exprs(Line& line, ir::Expr index, const ir::Exprs& running)>;

  Crew(ir::Builder& builder, const plan::Capabilities& device, const ir::Function& step,
       const ir::Cells& lines, const plan::Teams& teams);

  Line line(ir::Expr turn) const;

  /// The rounds of a loop whose count is the same in all turns.
  ir::Expr count(const ir::Node& loop);
  /// Sets the running values of each line: to the identity if `from_identity`.
  void start(const ir::Node& loop, bool from_identity);
  /// Replaces the running values of each line.
  void update(const Update& next);
  /// Runs `count` rounds, each member its share in rising order.
  void deal(ir::Expr count, bool ordered, const Round& round);

  const Team team;
  ir::Expr part;

 private:
  void each_line(const std::function<void(Line& line, ir::Expr turn)>& visit);
  void keep(ir::Expr turn, const ir::Exprs& running);

  ir::Builder& builder_;
  const ir::Function& step_;
  plan::Teams teams_;
  bool is_cpu_;
  ir::Cells lines_;
  Line::Cell block_;          ///< Along the teams' axis it counts groups, not cells.
  std::vector<Line> steady_;  ///< The lines, if they are few enough to keep in registers.
  std::vector<ir::MemoryId> running_;
};

/// Runs `round` on the running values where `holds`, and else leaves them.
ir::Exprs only_if(ir::Expr holds, const ir::Exprs& running,
                  const std::function<ir::Exprs()>& round);

/// The step, with its stores marked to pass the cache by if they would only flush it.
ir::Function with_streaming_stores(const ir::Function& step, const plan::Capabilities& device);

}  // namespace cellwise::schedule
