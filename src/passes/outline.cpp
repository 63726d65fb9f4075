#include "passes/outline.hpp"

#include <algorithm>

#include "analysis/uses.hpp"
#include "ir/inliner.hpp"
#include "passes/pipeline.hpp"

namespace cellwise::passes {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Node;

/// An axis of the new step, and what it stands for in the old one.
struct Axis {
  static constexpr int outer_round = -1;
  int source = 0;
  std::int64_t extent = 1;
};

/// Where the loop's results are kept: an element for each cell of the new step.
struct Table {
  std::vector<Axis> axes;                           ///< Fastest first.
  std::vector<std::optional<ir::Memory>> memories;  ///< By result, for those that are used.
  ir::ValueId outer_index = ir::ValueId::none;
};

Table table_for(plan::Plan& plan, const analysis::Loops& loops, const Node& loop) {
  const ir::Function& step = loops.step;
  const analysis::Varies varies = loops.varies(inputs_of(step, loop));
  const Node* outer = loop.parent == ir::RegionId::body ? nullptr : &step[step[loop.parent].owner];
  Table table;
  for (int axis = 0; axis < 3; ++axis) {
    if (varies.with_axis(axis) && (*step.domain)[axis] > 1) {
      table.axes.push_back({axis, (*step.domain)[axis]});
    } else if (outer != nullptr && table.outer_index == ir::ValueId::none) {
      table.axes.push_back({Axis::outer_round, loops.most_rounds(*outer)});
      table.outer_index = analysis::index_of(step, *outer);
    }
  }
  Shape shape;
  for (auto axis = table.axes.rbegin(); axis != table.axes.rend(); ++axis) {
    shape.push_back(axis->extent);
  }
  if (shape.rank() == 0) shape.push_back(1);
  const analysis::Uses uses(step);
  for (const ir::ValueId result : loop.results) {
    table.memories.emplace_back();
    if (uses.count(result) == 0) continue;
    table.memories.back() =
        plan.add_buffer(plan::Buffer::Kind::scratch, step.type(result), shape, ir::Role::output);
  }
  return table;
}

Exprs slowest_first(ir::Builder& builder, Exprs coordinates) {
  if (coordinates.empty()) return {builder.index(0)};
  std::reverse(coordinates.begin(), coordinates.end());
  return coordinates;
}

ir::Function fill_table(const ir::Function& step, const Node& loop, const Table& table) {
  ir::Builder builder(step);
  builder.header().domain = {1, 1, 1};
  builder.location = loop.location;
  ir::Inliner inliner(step, builder);
  inliner.bind_cell({builder.index(0), builder.index(0), builder.index(0)});
  Exprs coordinates;
  for (const auto& [source, extent] : table.axes) {
    (*builder.header().domain)[coordinates.size()] = extent;
    coordinates.push_back(builder.cell(static_cast<int>(coordinates.size())));
    if (source == Axis::outer_round) {
      inliner.bind(table.outer_index, coordinates.back());
    } else {
      inliner.bind_cell(source, coordinates.back());
    }
  }
  const Exprs results = inliner.get(loop.results);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!table.memories[i]) continue;
    builder.store(builder.declare(*table.memories[i]), slowest_first(builder, coordinates),
                  results[i]);
  }
  return tidy(builder.finish());
}

class TableReader : public ir::Rewriter {
 public:
  TableReader(const ir::Function& source, ir::Builder& builder, const Node& loop,
              const Table& table)
      : Rewriter(source, builder), loop_(loop), table_(table) {}

 private:
  Exprs rewrite(const Node& node) override {
    if (&node != &loop_) return copy(node);
    Exprs coordinates;
    for (const Axis& axis : table_.axes) {
      coordinates.push_back(axis.source == Axis::outer_round ? mapped(table_.outer_index)
                                                             : builder.cell(axis.source));
    }
    Exprs results;
    for (std::optional<ir::Memory> memory : table_.memories) {
      if (memory) memory->role = ir::Role::input;
      results.push_back(
          memory ? builder.load(builder.declare(*memory), slowest_first(builder, coordinates))
                 : Expr{});
    }
    return results;
  }

  const Node& loop_;
  const Table& table_;
};

}  // namespace

Outlined outline(plan::Plan& plan, const analysis::Loops& loops, const Node& loop) {
  const Table table = table_for(plan, loops, loop);
  ir::Builder rest = ir::Builder::like(loops.step);
  TableReader(loops.step, rest, loop, table).run();
  return {fill_table(loops.step, loop, table), tidy(rest.finish())};
}

}  // namespace cellwise::passes
