#include "runtime/cost.hpp"

#include <algorithm>

#include "analysis/ranges.hpp"

namespace cellwise::runtime {
namespace {

/// For a loop whose rounds depend on the data.
constexpr double assumed_rounds = 256;

class WorkCounter {
 public:
  explicit WorkCounter(const ir::Function& function) : function_(function) {}

  double of(ir::RegionId region) {
    double work = 0;
    for (const ir::NodeId id : function_[region].nodes) {
      const ir::Node& node = function_[id];
      if (node.op == ir::Op::loop) {
        work += rounds_of(node) * (1 + of(node.regions[0]));
      } else if (node.op == ir::Op::branch) {
        work += std::max(of(node.regions[0]), of(node.regions[1]));
      } else if (!ir::is_leaf(node.op)) {
        work += ir::is_math_function(node.op) ? 16 : 1;
      }
    }
    return std::min(work, 1e30);
  }

 private:
  double rounds_of(const ir::Node& loop) {
    const auto exact = function_.integer(loop.operands[0]);
    if (!exact && !ranges_) ranges_.emplace(function_);
    const double most = exact ? static_cast<double>(*exact) : (*ranges_)[loop.operands[0]].high;
    // A huge count that the loop need not reach is a guard, or the limit of a type.
    const bool is_certain = exact && ir::exits_of(function_, loop).empty();
    return is_certain || most <= 1e6 ? std::max(most, 0.0) : assumed_rounds;
  }

  const ir::Function& function_;
  std::optional<analysis::Ranges> ranges_;
};

}  // namespace

double work_of(const ir::Function& function) {
  const std::int64_t runs =
      function.grid ? function.grid->groups * function.grid->threads : ir::count(*function.domain);
  return static_cast<double>(runs) * WorkCounter(function).of(ir::RegionId::body);
}

double work_of(const plan::Plan& plan) {
  double work = 0;
  for (const plan::Step& step : plan.steps) work += work_of(step.function);
  return work;
}

}  // namespace cellwise::runtime
