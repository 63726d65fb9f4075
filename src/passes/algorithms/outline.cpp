#include "passes/algorithms/outline.hpp"

#include <algorithm>
#include <map>

#include "analysis/uses.hpp"
#include "ir/inliner.hpp"
#include "passes/pass.hpp"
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

/// Where the values are kept: an element for each cell of the new step.
struct Table {
  std::vector<Axis> axes;  ///< Fastest first.
  std::map<ir::ValueId, ir::Memory> memories;
  ir::ValueId outer_index = ir::ValueId::none;
};

Table table_for(plan::Plan& plan, const analysis::Loops& loops,
                std::span<const ir::ValueId> values) {
  const ir::Function& step = loops.step;
  const analysis::Varies varies = loops.varies(values);
  const ir::NodeId owner = step[step[values.front()].region].owner;
  const Node* outer = owner == ir::NodeId::none ? nullptr : &step[owner];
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
  for (const ir::ValueId value : values) {
    if (uses.count(value) == 0) continue;
    table.memories[value] =
        plan.add_buffer(plan::Buffer::Kind::scratch, step.type(value), shape, ir::Role::output);
  }
  return table;
}

Exprs slowest_first(ir::Builder& builder, Exprs coordinates) {
  if (coordinates.empty()) return {builder.index(0)};
  std::reverse(coordinates.begin(), coordinates.end());
  return coordinates;
}

ir::Function fill_table(const ir::Function& step, const Table& table) {
  ir::Builder builder(step);
  builder.header().domain = {1, 1, 1};
  ir::Inliner inliner(step, builder);
  inliner.bind_cell({builder.index(0), builder.index(0), builder.index(0)});
  if (table.outer_index != ir::ValueId::none) {
    // The values may come from a branch whose other results, which go unused, need these.
    for (const ir::ValueId given : step[step[table.outer_index].region].parameters) {
      inliner.bind(given, builder.index(0));
    }
  }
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
  for (const auto& [value, memory] : table.memories) {
    builder.store(builder.declare(memory), slowest_first(builder, coordinates), inliner.get(value));
  }
  return tidy(builder.finish());
}

class TableReader : public ir::Rewriter {
 public:
  TableReader(const ir::Function& source, ir::Builder& builder, const Table& table)
      : Rewriter(source, builder), table_(table) {}

 private:
  Exprs rewrite(const Node& node) override {
    Exprs results = copy(node);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const auto kept = table_.memories.find(node.results[i]);
      if (kept != table_.memories.end()) results[i] = load(kept->second);
    }
    return results;
  }

  Expr load(ir::Memory memory) {
    Exprs coordinates;
    for (const Axis& axis : table_.axes) {
      coordinates.push_back(axis.source == Axis::outer_round ? mapped(table_.outer_index)
                                                             : builder.cell(axis.source));
    }
    memory.role = ir::Role::input;
    return builder.load(builder.declare(memory), slowest_first(builder, coordinates));
  }

  const Table& table_;
};

}  // namespace

Outlined outline(plan::Plan& plan, const analysis::Loops& loops,
                 std::span<const ir::ValueId> values) {
  const Table table = table_for(plan, loops, values);
  return {fill_table(loops.step, table), tidy(rewrite_with<TableReader>(loops.step, table))};
}

}  // namespace cellwise::passes
