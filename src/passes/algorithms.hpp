#pragma once

#include "plan/capabilities.hpp"
#include "plan/plan.hpp"

namespace cellwise::passes {

/// Replaces each Map step by the steps of the best algorithm that its loops allow, and leaves a
/// remark for each rewrite that fired or nearly did.
void find_algorithms(plan::Plan& plan, const plan::Capabilities& device);

/// Whether `after`, a step's function with other work fused in, still has the step's pattern and
/// sums in the same order.
bool keeps_pattern(const plan::Step& before, const ir::Function& after);

}  // namespace cellwise::passes
