// The lazy chain. A call is recorded as a task, which its results own and which owns its arguments,
// so work whose results are all dropped disappears without running.
#pragma once

#include <memory_resource>

#include "runtime/placement.hpp"
#include "runtime/storage.hpp"

namespace cellwise::runtime {

/// The most calls that may be pending behind one array.
constexpr int window = 64;

class NoticeBoard {
 public:
  void post(const StatusWords& status) {
    if (status[plan::Status::read_past_edge] != 0) read_past_edge_ = true;
    if (status[plan::Status::loop_capped] != 0) loop_capped_ = true;
  }
  ir::Notices take() {
    return {read_past_edge_ && read_past_edge_.exchange(false),
            loop_capped_ && loop_capped_.exchange(false)};
  }

 private:
  std::atomic<bool> read_past_edge_ = false;
  std::atomic<bool> loop_capped_ = false;
};

struct Task {
  Task();
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task();

  /// Whether the result starts as a copy of the whole storage of `arrays[result.slot]`.
  bool updates(const Result& result) const { return result.slot < std::ssize(arrays); }
  /// Gives the error to each result that is still pending.
  void fail(const std::exception_ptr& error) const;

 private:
  /// Room for the lists of a usual call, which then takes one allocation rather than four.
  alignas(Array) std::array<std::byte, 3 * sizeof(Array) + 64> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size(),
                                              std::pmr::new_delete_resource()};

 public:
  std::shared_ptr<Definition> definition;
  std::shared_ptr<NoticeBoard> notices;
  std::shared_ptr<Variant> variant;
  Placement placement;
  /// By slot. An array in an output's slot is the view that the output is written into.
  std::pmr::vector<Array> arrays{&memory_};
  std::pmr::vector<Scalar> scalars{&memory_};
  std::pmr::vector<std::weak_ptr<Storage>> results{&memory_};
  /// If not empty, host memory in which the results are wanted, and may be computed.
  std::span<void* const> destinations;
  /// In a loop's round, what is not a plain call is kept as the way to do it to other `arrays`.
  std::function<std::vector<Array>(std::span<const Array>)> redo;

  std::uint64_t order = 0;              ///< Greater than that of each task it depends on.
  std::atomic<int> pending_behind = 0;  ///< At least the number of those still pending.

  // These belong to whoever holds the evaluation lock.
  bool run_alone = false;  ///< It was part of a launch that failed.
  int times_fused_away = 0;
  std::size_t fused_away_at = 0;  ///< Which call of which chain it last was.
};

using TaskPtr = std::shared_ptr<Task>;
using Tasks = std::vector<TaskPtr>;

/// The pending tasks that the arrays need, in an order in which they can run. With `loop`, only
/// those of that loop's round.
Tasks tasks_behind(std::span<const Array> arrays, std::uint64_t loop = 0);

/// Gives the task its place in the order, and a pending storage for each result.
void defer(const TaskPtr& task, std::span<const Result> shapes, std::span<Array> results);

/// The innermost loop of whose round one of the arrays is part, or 0.
std::uint64_t loop_of(std::span<const Array> arrays);

}  // namespace cellwise::runtime
