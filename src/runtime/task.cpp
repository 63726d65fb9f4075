#include "runtime/task.hpp"

#include <algorithm>
#include <unordered_set>

namespace cellwise::runtime {

Task::~Task() {
  // Arguments own earlier tasks. The outermost destructor takes them all apart, without recursion.
  thread_local std::vector<Array>* doomed = nullptr;
  if (doomed != nullptr) {
    std::ranges::move(arrays, std::back_inserter(*doomed));
    return;
  }
  doomed = &arrays;
  while (!arrays.empty()) {
    const Array last = std::move(arrays.back());
    arrays.pop_back();
  }
  doomed = nullptr;
}

void Task::fail(const std::exception_ptr& error) const {
  for (const auto& result : results) {
    const auto storage = result.lock();
    if (storage && storage->state() == Storage::State::pending) storage->fail(error);
  }
}

Tasks tasks_behind(std::span<const Array> arrays, std::uint64_t loop) {
  Tasks tasks;
  std::unordered_set<const Task*> seen;
  const auto add_recipes = [&](std::span<const Array> needed) {
    for (const Array& array : needed) {
      if (array.storage()->loop != loop) continue;
      TaskPtr task = array.storage()->recipe();
      if (task && seen.insert(task.get()).second) tasks.push_back(std::move(task));
    }
  };
  add_recipes(arrays);
  for (std::size_t next = 0; next < tasks.size(); ++next) add_recipes(tasks[next]->arrays);
  std::ranges::sort(tasks, {}, [](const TaskPtr& task) { return task->order; });
  return tasks;
}

void defer(const TaskPtr& task, std::span<const Result> shapes, std::span<Array> results) {
  static std::atomic<std::uint64_t> recorded = 0;
  task->order = ++recorded;
  const std::uint64_t loop = loop_of(task->arrays);
  task->results.reserve(shapes.size());
  for (std::size_t index = 0; index < shapes.size(); ++index) {
    const Result& shape = shapes[index];
    auto storage = std::make_shared<Storage>(shape.bytes, task->placement.home_of_results());
    storage->loop = loop;
    storage->defer(task);
    task->results.push_back(storage);
    results[index] = Array(std::move(storage), shape.type, shape.shape);
  }
}

std::uint64_t loop_of(std::span<const Array> arrays) {
  std::uint64_t loop = 0;
  for (const Array& array : arrays) loop = std::max(loop, array.storage()->loop);
  return loop;
}

}  // namespace cellwise::runtime
