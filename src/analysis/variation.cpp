#include "analysis/variation.hpp"

#include <algorithm>

namespace cellwise::analysis {

using ir::Node;
using ir::Op;
using ir::ValueId;

namespace {

/// Loops nested more deeply than there are bits share the last one.
constexpr int last_bit = 63;

std::uint64_t bit_of(int depth) { return std::uint64_t{1} << std::min(depth, last_bit); }
std::uint64_t bits_below(int depth) { return depth > last_bit ? ~0ULL : bit_of(depth) - 1; }

/// What remains of `varies` outside every loop that lies within `depth` others.
Varies outside(Varies varies, int depth) {
  return {varies.places, varies.indices & bits_below(depth), varies.carried & bits_below(depth)};
}

}  // namespace

/// Walks the function until nothing that flows backward, to a carried value or a memory, grows.
class Variation::Solver {
 public:
  explicit Solver(Variation& result)
      : function_(result.function_), result_(result), memories_(function_.memories.size()) {
    do {
      grew_ = false;
      walk(ir::RegionId::body, {}, 0);
    } while (grew_);
  }

 private:
  struct OpenLoop {
    const Node* node;
    Varies since_entry;  ///< The conditions between the loop's body and the current node.
    Varies exits;
  };

  Varies& of(ValueId value) { return result_.values_[at(value)]; }

  void grow(Varies& target, Varies more) {
    grew_ |= (target | more) != target;
    target = target | more;
  }

  void walk(ir::RegionId region, Varies control, int depth) {
    result_.depth_[at(region)] = depth;
    Varies& recorded = result_.control_[at(region)];
    recorded = recorded | control;
    for (const ir::NodeId id : function_[region].nodes) visit(function_[id], recorded, depth);
  }

  void visit(const Node& node, Varies control, int depth) {
    if (node.op == Op::branch) return visit_branch(node, control, depth);
    if (node.op == Op::loop) return visit_loop(node, control, depth);

    Varies varies = own_variation(node, depth);
    for (const ValueId operand : node.operands) varies = varies | of(operand);
    for (const ir::RegionId region : node.regions) {
      for (const ValueId parameter : function_[region].parameters) of(parameter) = varies;
      walk(region, control, depth);
    }
    for (const ValueId result : node.results) {
      if (ir::is_leaf(node.op)) grew_ |= of(result) != varies;
      of(result) = varies;
    }

    if (node.op == Op::exit) {
      OpenLoop& loop = loops_.back();
      loop.exits = loop.exits | loop.since_entry | of(node.operands[0]);
      for (std::size_t i = 0; i < loop.node->results.size(); ++i) {
        Varies& result = of(loop.node->results[i]);
        result = result | outside(of(node.operands[i + 1]), depth - 1);
      }
    } else if (ir::writes_memory(node.op) && function_[node.memory].role == ir::Role::local) {
      grow(memories_[at(node.memory)], {(varies | control).places});
    }
  }

  Varies own_variation(const Node& node, int depth) const {
    constexpr std::uint8_t everywhere = Varies::x | Varies::y | Varies::z | Varies::group;
    if (node.op == Op::cell) return {static_cast<std::uint8_t>(1 << node.immediate)};
    if (node.op == Op::thread) return {Varies::thread};
    if (node.op == Op::group) return {Varies::group};
    if (node.op > Op::shuffle) return {Varies::thread | Varies::group, 0, bits_below(depth)};
    if (!ir::reads_memory(node.op)) return {};
    const ir::Role role = function_[node.memory].role;
    if (role == ir::Role::input) return {};
    if (role == ir::Role::local) return {memories_[at(node.memory)].places, 0, bits_below(depth)};
    return {function_.grid ? Varies::group : everywhere, 0, bits_below(depth)};
  }

  void visit_branch(const Node& node, Varies control, int depth) {
    const Varies condition = of(node.operands[0]);
    const Varies outer = loops_.empty() ? Varies{} : loops_.back().since_entry;
    if (!loops_.empty()) loops_.back().since_entry = outer | condition;
    for (const ir::RegionId arm : node.regions) walk(arm, control | condition, depth);
    if (!loops_.empty()) loops_.back().since_entry = outer;
    for (std::size_t i = 0; i < node.results.size(); ++i) {
      of(node.results[i]) = condition | of(function_[node.regions[0]].yields[i]) |
                            of(function_[node.regions[1]].yields[i]);
    }
  }

  void visit_loop(const Node& node, Varies control, int depth) {
    const ir::Region& body = function_[node.regions[0]];
    const Varies count = of(node.operands[0]);
    const Varies own{0, 0, bit_of(depth)};
    of(body.parameters[0]) = {0, bit_of(depth), 0};
    for (std::size_t i = 1; i < body.parameters.size(); ++i) {
      of(body.parameters[i]) = of(body.parameters[i]) | of(node.operands[i]) | own;
    }

    loops_.push_back({&node, {}, {}});
    walk(node.regions[0], control | count, depth + 1);
    const Varies exits = loops_.back().exits;
    loops_.pop_back();
    grow(result_.control_[at(node.regions[0])], exits);

    Varies any = own;
    for (std::size_t i = 0; i < node.results.size(); ++i) {
      Varies& carried = of(body.parameters[i + 1]);
      // What the index does to a carried value counts as carried.
      const Varies next = outside(of(body.yields[i]), depth);
      grow(carried, next);
      of(node.results[i]) = of(node.results[i]) | outside(carried | count | exits, depth);
      any = any | carried;
    }
    for (const ir::RegionId merge : std::span(node.regions).subspan(1)) {
      for (const ValueId parameter : function_[merge].parameters) of(parameter) = any;
      walk(merge, control, depth + 1);
    }
  }

  const ir::Function& function_;
  Variation& result_;
  std::vector<Varies> memories_;
  std::vector<OpenLoop> loops_;
  bool grew_ = false;
};

Variation::Variation(const ir::Function& function)
    : function_(function),
      values_(function.values.size()),
      control_(function.regions.size()),
      depth_(function.regions.size()) {
  const Solver solver(*this);
}

std::uint64_t Variation::bit_within(ValueId value, const Node& loop) const {
  const bool inside = function_.encloses(loop.regions[0], function_[value].region);
  return inside ? bit_of(depth_[at(loop.parent)]) : 0;
}

bool Variation::with_index(ValueId value, const Node& loop) const {
  return ((*this)[value].indices & bit_within(value, loop)) != 0;
}

bool Variation::with_carried(ValueId value, const Node& loop) const {
  return ((*this)[value].carried & bit_within(value, loop)) != 0;
}

}  // namespace cellwise::analysis
