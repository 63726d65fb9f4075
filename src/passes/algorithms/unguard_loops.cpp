#include "passes/algorithms/unguard_loops.hpp"

#include <algorithm>
#include <set>

#include "analysis/loops.hpp"
#include "passes/pass.hpp"
#include "passes/pipeline.hpp"

namespace cellwise::passes {
namespace {

using analysis::needs_of;
using ir::Expr;
using ir::Exprs;
using ir::Function;
using ir::Node;
using ir::NodeId;
using ir::Op;
using ir::ValueId;

/// Whether the condition has this value only where two numbers happen to be equal.
bool is_rare(const Function& step, ValueId condition, bool value) {
  const Node& test = *step.definition(condition);
  if (test.op == Op::bit_not) return is_rare(step, test.operands[0], !value);
  if (test.op != (value ? Op::bit_and : Op::bit_or)) return test.op == (value ? Op::eq : Op::ne);
  return is_rare(step, test.operands[0], value) || is_rare(step, test.operands[1], value);
}

bool surely_ends(const analysis::Loops& loops, const Node& node) {
  bool ends = true;
  const auto check = [&](const Node& inner) {
    const bool is_open = inner.op == Op::loop && !loops.step.constant(inner.operands[0]) &&
                         !loops.moving_count(inner);
    ends = ends && inner.op != Op::exit && !is_open;
  };
  check(node);
  for (const ir::RegionId region : node.regions) loops.step.walk(region, check);
  return ends;
}

class Unguarder : public ir::Rewriter {
 public:
  Unguarder(const Function& source, ir::Builder& builder)
      : Rewriter(source, builder), loops_(source) {}

  bool moved_any() const { return !moved_.empty(); }
  bool depends_on_data() const { return depends_on_data_; }

 private:
  Exprs rewrite(const Node& node) override {
    if (moved_.contains(source.id_of(node))) return mapped(node.results);
    if (node.op == Op::branch && node.parent == ir::RegionId::body) move_loops_of(node, {});
    if (!is_moving_) return copy(node);
    if (node.op == Op::bounded) return {mapped(node.operands[0])};
    Exprs operands = mapped(node.operands);
    for (int axis = 0; node.op == Op::load && axis < std::ssize(node.indices()); ++axis) {
      const Expr index = operands[1 + axis].to(Type::i64);
      operands[0] =
          operands[0] & (index >= 0) & (index < size_for(source[node.memory], node, axis));
    }
    return copy(node, operands);
  }

  void move_loops_of(const Node& branch, std::vector<ValueId> conditions) {
    conditions.push_back(branch.operands[0]);
    for (const int arm : {0, 1}) {
      if (is_rare(source, branch.operands[0], arm == 0)) continue;
      for (const NodeId id : source[branch.regions[arm]].nodes) {
        if (source[id].op == Op::branch) move_loops_of(source[id], conditions);
        if (source[id].op == Op::loop) move(source[id], conditions);
      }
    }
  }

  void move(const Node& loop, const std::vector<ValueId>& conditions) {
    const std::set<NodeId> needs = needs_of(
        source, loop.results, [](const Node& node) { return node.parent != ir::RegionId::body; });
    const auto may_move = [&](NodeId id) {
      return is_pure(source, source[id]) && surely_ends(loops_, source[id]);
    };
    if (!std::ranges::all_of(needs, may_move)) return;
    is_moving_ = true;
    for (const NodeId id : needs) {
      visit(source[id]);
      moved_.insert(id);
    }
    is_moving_ = false;
    for (const NodeId id : needs_of(source, conditions)) {
      depends_on_data_ |= source[id].op == Op::load || !source[id].regions.empty();
    }
  }

  const analysis::Loops loops_;
  std::set<NodeId> moved_;
  bool is_moving_ = false;
  bool depends_on_data_ = false;
};

}  // namespace

std::optional<Unguarded> unguard_loops(const Function& step) {
  const auto is_guarded_loop = [&](const Node& node) {
    const NodeId owner = step[node.parent].owner;
    return node.op == Op::loop && owner != NodeId::none && step[owner].op == Op::branch;
  };
  if (std::ranges::none_of(step.nodes, is_guarded_loop)) return {};
  ir::Builder builder = ir::Builder::like(step);
  Unguarder unguarder(step, builder);
  unguarder.run();
  if (!unguarder.moved_any()) return {};
  return Unguarded{tidy(builder.finish()), unguarder.depends_on_data()};
}

}  // namespace cellwise::passes
