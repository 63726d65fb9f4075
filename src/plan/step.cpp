#include "plan/step.hpp"

#include <fmt/core.h>

namespace cellwise::plan {
namespace {

std::string cells(const ir::Function& function) {
  const auto [x, y, z] = *function.domain;
  if (z > 1) return fmt::format("{} x {} x {}", z, y, x);
  return y > 1 ? fmt::format("{} x {}", y, x) : fmt::format("{}", x);
}

std::string words(const Map& /*map*/) { return "map"; }
std::string words(const Contraction& /*contraction*/) { return "contraction"; }
std::string words(const Sweeps& sweeps) { return fmt::format("{} sweeps", sweeps.count); }
std::string words(const Reduction& /*reduction*/) { return "reduction"; }
std::string words(const Rows& /*rows*/) { return "shared rows"; }
std::string words(const Scan& scan) { return fmt::format("scan along {}", "xyz"[scan.axis]); }
std::string words(const Scatter& /*scatter*/) { return "scatter"; }

}  // namespace

std::string describe(const Step& step) {
  const auto kind = std::visit([](const auto& pattern) { return words(pattern); }, step.pattern);
  return fmt::format("{} of {} cells", kind, cells(step.function));
}

}  // namespace cellwise::plan
