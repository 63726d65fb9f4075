#include "passes/algorithms.hpp"

namespace cellwise::passes {

void find_algorithms(plan::Plan& /*plan*/, const plan::Capabilities& /*device*/) {}

}  // namespace cellwise::passes
