// From a call to its results: at once if it is tiny or borrows host memory, and else as a task.
#pragma once

#include "runtime/task.hpp"

namespace cellwise::runtime {

struct Callee {
  const std::shared_ptr<Definition>& definition;
  const std::shared_ptr<NoticeBoard>& notices;
};

void call_kernel(const Callee& callee, const Call& call, std::span<Array> results);
void call_kernel_into(const Callee& callee, const Call& call, std::span<void* const> destinations);

/// Records a task whose arguments, variant and placement are set.
void record(const TaskPtr& task, std::span<const Result> shapes, std::span<Array> results);

}  // namespace cellwise::runtime
