// Whether computing a map at each read is cheaper than storing it. Costs are in simple operations.
#pragma once

#include "passes/fusion/steps.hpp"
#include "plan/capabilities.hpp"

namespace cellwise::passes {

/// How some steps read some storages.
struct Demand {
  int steps = 0;
  int sites = 0;           ///< Loads in the code.
  double evaluations = 0;  ///< How often a schedule runs them.
  bool updates = false;    ///< One of the storages is a step's target.

  Demand& operator+=(const Demand& other);
};

Demand demand_of(const plan::Plan& chain, const plan::Step& step, const std::vector<int>& storages);

bool inlining_pays(const plan::Plan& chain, const ir::Function& map, const StepSummary& summary,
                   const Demand& demand, const plan::Capabilities& device);

}  // namespace cellwise::passes
