#include "runtime/cost.hpp"

#include <algorithm>

namespace cellwise::runtime {
namespace {

/// For a loop whose rounds depend on the data.
constexpr std::int64_t assumed_rounds = 256;

double rounds_of(const ir::Function& function, const ir::Node& loop) {
  const std::int64_t count = function.integer(loop.operands[0]).value_or(assumed_rounds);
  const bool is_only_a_guard = count > 1'000'000 && !ir::exits_of(function, loop).empty();
  return static_cast<double>(is_only_a_guard ? assumed_rounds : std::max<std::int64_t>(count, 0));
}

double region_work(const ir::Function& function, ir::RegionId region) {
  double work = 0;
  for (const ir::NodeId id : function[region].nodes) {
    const ir::Node& node = function[id];
    if (node.op == ir::Op::loop) {
      work += rounds_of(function, node) * (1 + region_work(function, node.regions[0]));
    } else if (node.op == ir::Op::branch) {
      work +=
          std::max(region_work(function, node.regions[0]), region_work(function, node.regions[1]));
    } else if (!ir::is_leaf(node.op)) {
      work += ir::is_math_function(node.op) ? 16 : 1;
    }
  }
  return std::min(work, 1e30);
}

}  // namespace

double work_of(const ir::Function& function) {
  const std::int64_t runs =
      function.grid ? function.grid->groups * function.grid->threads : ir::count(*function.domain);
  return static_cast<double>(runs) * region_work(function, ir::RegionId::body);
}

double work_of(const plan::Plan& plan) {
  double work = 0;
  for (const plan::Step& step : plan.steps) work += work_of(step.function);
  return work;
}

}  // namespace cellwise::runtime
