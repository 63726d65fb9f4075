#include "analysis/uses.hpp"

#include <numeric>
#include <unordered_map>
#include <utility>

namespace cellwise::analysis {

using ir::Node;
using ir::NodeId;
using ir::Op;
using ir::ValueId;

namespace {

template <class Visit>
void for_each_use(const ir::Function& function, Visit visit) {
  function.walk(ir::RegionId::body, [&](const Node& node) {
    for (const ValueId operand : node.operands) visit(operand, function.id_of(node));
    for (const ir::RegionId region : node.regions) {
      for (const ValueId yield : function[region].yields) visit(yield, function.id_of(node));
    }
  });
}

}  // namespace

Uses::Uses(const ir::Function& function) : first_(function.values.size() + 1) {
  for_each_use(function, [&](ValueId value, NodeId) { ++first_[at(value) + 1]; });
  std::partial_sum(first_.begin(), first_.end(), first_.begin());
  users_.resize(first_.back());
  std::vector<std::uint32_t> next = first_;
  for_each_use(function, [&](ValueId value, NodeId user) { users_[next[at(value)]++] = user; });
}

class Liveness::Solver {
 public:
  Solver(const ir::Function& function, Liveness& result)
      : function_(function), result_(result), writes_(function.memories.size()) {
    std::vector<NodeId> roots;
    function.walk(ir::RegionId::body, [&](const Node& node) {
      const bool is_private = ir::writes_memory(node.op) && !function[node.memory].is_global();
      if (is_private) writes_[at(node.memory)].push_back(function.id_of(node));
      const bool reports = node.flags.guarded || node.flags.capped;
      if (!is_private && (ir::writes_memory(node.op) || reports || is_cooperative(node))) {
        roots.push_back(function.id_of(node));
      }
    });
    for (const NodeId root : roots) need(root);
    while (!pending_.empty()) {
      const ValueId value = pending_.back();
      pending_.pop_back();
      trace(value);
    }
  }

 private:
  static bool is_cooperative(const Node& node) {
    return node.op == Op::prefetch || (node.op >= Op::barrier && node.op != Op::shuffle);
  }

  void need(ValueId value) {
    if (result_.values_[at(value)]) return;
    result_.values_[at(value)] = true;
    pending_.push_back(value);
  }

  void need(NodeId id) {
    if (id == NodeId::none || result_.nodes_[at(id)]) return;
    result_.nodes_[at(id)] = true;
    const Node& node = function_[id];
    need(function_[node.parent].owner);

    if (node.op == Op::loop || node.op == Op::branch || node.op == Op::exit) {
      need(node.operands[0]);
      if (node.op != Op::loop) return;
      for (const Node* exit : exits_[id] = ir::exits_of(function_, node)) {
        need(function_.id_of(*exit));
      }
      return;
    }
    for (const ValueId operand : node.operands) need(operand);
    for (const ValueId result : node.results) need(result);
    for (const ir::RegionId region : node.regions) {
      for (const ValueId yield : function_[region].yields) need(yield);
    }
    if (ir::writes_memory(node.op)) return;
    if (node.memory != ir::MemoryId::none) need_writes(at(node.memory));
    // An operation of the whole group may read any shared memory.
    for (std::size_t i = 0; node.op > Op::shuffle && i < writes_.size(); ++i) need_writes(i);
  }

  void need_writes(std::size_t memory) {
    for (const NodeId write : std::exchange(writes_[memory], {})) need(write);
  }

  void trace(ValueId id) {
    const ir::Value& value = function_[id];
    const NodeId owner = value.node != NodeId::none ? value.node : function_[value.region].owner;
    need(owner);
    const Node& node = function_[owner];
    if (node.op == Op::branch) {
      for (const ir::RegionId arm : node.regions) need(function_[arm].yields[value.position]);
    } else if (node.op != Op::loop) {
      return;
    } else if (value.node != NodeId::none) {
      need_carried(node, value.position);
    } else if (value.region != node.regions[0]) {
      need(node.results[value.position % node.results.size()]);
    } else if (value.position > 0) {
      need(node.results[value.position - 1]);
    }
  }

  void need_carried(const Node& loop, std::size_t position) {
    need(loop.operands[position + 1]);
    for (const ir::RegionId region : loop.regions) need(function_[region].yields[position]);
    for (const Node* exit : exits_[function_.id_of(loop)]) need(exit->operands[position + 1]);
  }

  const ir::Function& function_;
  Liveness& result_;
  std::vector<std::vector<NodeId>> writes_;
  std::unordered_map<NodeId, std::vector<const Node*>> exits_;
  std::vector<ValueId> pending_;
};

Liveness::Liveness(const ir::Function& function)
    : values_(function.values.size()), nodes_(function.nodes.size()) {
  const Solver solver(function, *this);
  for (const Node& node : function.nodes) {
    all_live_ = all_live_ && (*this)[function.id_of(node)];
    for (const ValueId result : node.results) all_live_ = all_live_ && (*this)[result];
  }
}

}  // namespace cellwise::analysis
