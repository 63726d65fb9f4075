#pragma once

#include "runtime/task.hpp"

namespace cellwise::runtime {

/// Takes note of a task just recorded. Recipes keep their inputs alive; if they come to hold much
/// more memory than their results would, the older ones are computed, which lets the inputs go.
void bound_pinned_memory(const TaskPtr& task);

}  // namespace cellwise::runtime
