#include "analysis/footprint.hpp"

#include <algorithm>

#include "analysis/ranges.hpp"
#include "ir/rewriter.hpp"

namespace cellwise::analysis {
namespace {

using namespace ir;

class ArgumentBinder : public Rewriter {
 public:
  ArgumentBinder(const Function& source, Builder& builder, std::span<const Scalar> scalars)
      : Rewriter(source, builder), scalars_(scalars) {}

 private:
  Exprs rewrite(const Node& node) override {
    if (node.op != Op::argument) return copy(node);
    return {builder.constant({source.type(node.result()), scalars_[node.immediate].bits})};
  }

  std::span<const Scalar> scalars_;
};

/// The indices along each axis that one access may use, or nothing if it never runs.
std::optional<std::vector<Interval>> reach_of(const Memory& memory, const Node& access,
                                              const Ranges& ranges, bool is_flat) {
  const Ranges::Facts facts = ranges.during(access);
  const bool has_axes = std::ssize(access.indices()) == memory.shape.rank();
  const Shape dense = memory.shape.dense_strides();
  std::vector<Interval> reach;
  Interval flat{0, 0};
  for (const ValueId index : access.indices()) {
    const auto axis = static_cast<int>(reach.size());
    const auto size = static_cast<double>(has_axes ? memory.shape[axis] : memory.shape.count());
    reach.push_back(intersect(ranges.of(index, facts), {0, size - 1}));
    if (!reach.back().has_numbers()) return std::nullopt;
    const auto stride = static_cast<double>(has_axes ? dense[axis] : 1);
    flat = {flat.low + reach.back().low * stride, flat.high + reach.back().high * stride};
  }
  return is_flat ? std::vector{flat} : reach;
}

}  // namespace

std::vector<std::optional<Window>> footprint(const Function& step,
                                             std::span<const Scalar> scalars) {
  Builder builder = Builder::like(step);
  ArgumentBinder(step, builder, scalars).run();
  const Function bound = builder.finish();
  const Ranges ranges(bound);

  int slots = 0;
  for (const Memory& memory : step.memories) slots = std::max(slots, memory.slot + 1);
  std::vector<bool> is_flat(slots);
  step.walk(RegionId::body, [&](const Node& node) {
    if (node.memory == MemoryId::none || !step[node.memory].is_global()) return;
    const Memory& memory = step[node.memory];
    if (std::ssize(node.indices()) != memory.shape.rank()) is_flat[memory.slot] = true;
  });

  std::vector<std::vector<Interval>> reaches(slots);
  bound.walk(RegionId::body, [&](const Node& node) {
    if (node.memory == MemoryId::none || !bound[node.memory].is_global()) return;
    const Memory& memory = bound[node.memory];
    const auto reach = reach_of(memory, node, ranges, is_flat[memory.slot]);
    if (!reach) return;
    std::vector<Interval>& all = reaches[memory.slot];
    all.resize(reach->size(), Interval::none());
    std::ranges::transform(all, *reach, all.begin(), hull);
  });

  std::vector<std::optional<Window>> windows(slots);
  for (int slot = 0; slot < slots; ++slot) {
    if (reaches[slot].empty()) continue;
    Window& window = windows[slot].emplace();
    for (const Interval& axis : reaches[slot]) {
      window.origin.push_back(static_cast<std::int64_t>(axis.low));
      window.size.push_back(static_cast<std::int64_t>(axis.high - axis.low) + 1);
    }
  }
  return windows;
}

}  // namespace cellwise::analysis
