// What a signature must say about each scalar argument.
#include "analysis/uses.hpp"
#include "passes/pass.hpp"
#include "passes/pipeline.hpp"

namespace cellwise::passes {
namespace {

using namespace ir;

/// The values that flow into `pending`, other than as addresses or through the type `opaque`.
std::vector<bool> sources_of(const Function& function, std::vector<ValueId> pending,
                             std::initializer_list<Type> opaque = {}) {
  std::vector<bool> reached(function.values.size());
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (reached[at(id)] || std::ranges::count(opaque, function.type(id)) > 0) continue;
    reached[at(id)] = true;
    const Value& value = function[id];
    const bool is_parameter = value.node == NodeId::none;
    const Node& node = function[is_parameter ? function[value.region].owner : value.node];
    if (node.op == Op::branch) {
      pending.push_back(node.operands[0]);
      for (const RegionId arm : node.regions)
        pending.push_back(function[arm].yields[value.position]);
    } else if (node.op == Op::loop) {
      const std::size_t operand = value.position + (is_parameter ? 0 : 1);
      if (operand == 0 || (is_parameter && value.region != node.regions[0])) continue;
      pending.push_back(node.operands[operand]);
      pending.push_back(function[node.regions[0]].yields[operand - 1]);
    } else if (!reads_memory(node.op)) {
      pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    }
  }
  return reached;
}

bool may_regroup(const Function& function, const Node& node) {
  const auto is_fraction = [&](ValueId value) {
    return function.type(value) == Type::f32 || function.type(value) == Type::f64;
  };
  return node.op == Op::loop && !is_limited(node) &&
         (function.math != Math::strict || node.is_regroupable_loop()) &&
         std::ranges::any_of(node.results, is_fraction);
}

/// Collects the addresses and conditions in and around loops over fractions: what is known of them
/// may decide which algorithm such a loop gets. Says whether the region holds such a loop.
bool collect_steering(const Function& function, RegionId region, bool in_loop,
                      std::vector<ValueId>& steering) {
  bool found = false;
  for (const NodeId id : function[region].nodes) {
    const Node& node = function[id];
    bool holds_loop = may_regroup(function, node);
    const bool inside = in_loop || holds_loop;
    for (const RegionId nested : node.regions) {
      holds_loop |= collect_steering(function, nested, inside, steering);
    }
    found |= holds_loop;
    if (!in_loop && !holds_loop) continue;
    if (node.op == Op::read || node.op == Op::write) {
      steering.insert(steering.end(), node.indices().begin(), node.indices().end());
    } else if (node.op == Op::branch || node.op == Op::exit || node.op == Op::select ||
               node.op == Op::check) {
      steering.push_back(node.operands[0]);
    }
  }
  return found;
}

}  // namespace

std::vector<ScalarUse> scalar_uses(const Function& canonical) {
  std::vector<ValueId> counts;
  std::vector<ValueId> positions;
  for (const Node& node : canonical.nodes) {
    if (node.op == Op::loop) counts.push_back(node.operands[0]);
    const bool compares = is_comparison(node.op) && is_integer(canonical.type(node.operands[0]));
    if (compares || node.op == Op::check) positions = joined(std::move(positions), node.operands);
    if (node.op == Op::read || node.op == Op::write) {
      positions.insert(positions.end(), node.indices().begin(), node.indices().end());
    }
  }
  std::vector<ValueId> steering;
  collect_steering(canonical, RegionId::body, false, steering);
  // A time or a random seed changes with every call, and bounds on it prove nothing.
  const std::vector<bool> steers =
      sources_of(canonical, std::move(steering), {Type::f32, Type::u64});
  const std::vector<bool> in_count = sources_of(canonical, std::move(counts));
  const std::vector<bool> in_position = sources_of(canonical, std::move(positions));
  const analysis::Uses uses(canonical);
  const auto makes_fraction = [&](NodeId id) {
    return canonical[id].op == Op::convert && canonical.type(canonical[id].result()) == Type::f32;
  };

  std::vector<ScalarUse> result;
  for (const Node& node : canonical.nodes) {
    if (node.op != Op::argument) continue;
    const auto slot = static_cast<std::size_t>(node.immediate);
    result.resize(std::max(result.size(), slot + 1), ScalarUse::data);
    const ValueId value = node.result();
    const bool is_whole = canonical.type(value) == Type::whole;
    if (!is_whole && !is_integer(canonical.type(value))) continue;
    if (in_count[at(value)] || steers[at(value)]) {
      result[slot] = ScalarUse::trip_count;
    } else if (in_position[at(value)] ||
               (is_whole && !std::ranges::all_of(uses.users(value), makes_fraction))) {
      result[slot] = std::max(result[slot], ScalarUse::arithmetic);
    }
  }
  return result;
}

}  // namespace cellwise::passes
