#include "runtime/evaluate.hpp"

#include <algorithm>
#include <utility>

#include "runtime/execute.hpp"
#include "runtime/hooks.hpp"
#include "runtime/keeping.hpp"
#include "runtime/settings.hpp"
#include "runtime/status.hpp"

namespace cellwise::runtime {
namespace {

bool all_ready(std::span<const Array> arrays) {
  return std::ranges::all_of(
      arrays, [](const Array& array) { return array.storage()->state() == Storage::State::ready; });
}

void compile_ahead(std::span<const TaskPtr> tasks) {
  std::vector<Routine*> routines;
  try {
    for (const TaskPtr& task : tasks) routines.push_back(&task->variant->routine());
  } catch (const Error&) {
    return;  // The task meets the same error when it runs, and owns it then.
  }
  Routine::compile_together(routines);
}

/// One pass over the pending tasks, in order. It stops early if finished work is undone.
class Evaluation {
 public:
  Evaluation(std::span<const Array> wanted, Demand demand, Tasks tasks)
      : wanted_(wanted), demand_(demand), tasks_(std::move(tasks)) {
    for (const TaskPtr& task : tasks_) total_work_ += task->variant->work;
  }

  void run() {
    note_asked_for(wanted_, tasks_);
    while (next_ < tasks_.size() && is_current()) {
      const std::span<const TaskPtr> rest = std::span(tasks_).subspan(next_);
      const std::size_t length = fusion() == Fusion::off ? 1 : joinable_prefix(rest).size();
      if (length > 1 && try_fused(rest.first(length), rest.subspan(length))) {
        if (rest.front()->run_alone) return;
        finish(length);
        continue;
      }
      if (length > 1) compile_ahead(rest.first(length));
      for (std::size_t done = 0; done < length && is_current(); ++done) {
        run_one(tasks_[next_]);
        finish(1);
      }
    }
  }

 private:
  bool is_current() const { return StatusLog::rollbacks() == rollbacks_; }

  bool try_fused(std::span<const TaskPtr> joined, std::span<const TaskPtr> later) {
    Chain chain(joined);
    const std::size_t structure =
        choose_kept_results(chain, wanted_, later, demand_ == Demand::window);
    const ProgressPart part = part_for(joined);
    if (!run_fused(chain)) return false;
    note_fused_away(chain, structure);
    return true;
  }

  void run_one(const TaskPtr& task) {
    const ProgressPart part = part_for({&task, 1});
    for (bool may_retry = true;; may_retry = false) {
      try {
        return run_alone(task);
      } catch (const Error& error) {
        const bool wants_memory = error.code() == ErrorCode::out_of_memory;
        if (wants_memory && may_retry && StatusLog::any_outstanding()) {
          StatusLog::drain_all();  // Unchecked runs keep their inputs alive.
          if (is_current()) continue;
          return;
        }
        if (error.code() == ErrorCode::cancelled || (wants_memory && demand_ == Demand::wait))
          throw;
        return task->fail(std::current_exception());
      }
    }
  }

  ProgressPart part_for(std::span<const TaskPtr> tasks) const {
    double work = 0;
    for (const TaskPtr& task : tasks) work += task->variant->work;
    return {work_done_ / total_work_, work / total_work_};
  }

  /// Lets go of the next tasks, so that the memory of their arguments can be used again.
  void finish(std::size_t count) {
    device::Device& device = *tasks_[next_]->placement.device;
    for (; count > 0; --count) work_done_ += std::exchange(tasks_[next_++], nullptr)->variant->work;
    if (ProgressHook::installed() && next_ < tasks_.size()) {
      device.finish();
      ProgressHook::report(work_done_ / total_work_);
    }
  }

  std::span<const Array> wanted_;
  Demand demand_;
  Tasks tasks_;
  std::size_t next_ = 0;
  double total_work_ = 1;
  double work_done_ = 0;
  std::uint64_t rollbacks_ = StatusLog::rollbacks();
};

}  // namespace

std::unique_lock<std::recursive_mutex> lock_evaluation() {
  static auto& mutex = *new std::recursive_mutex;
  return std::unique_lock(mutex);
}

void require_readable(std::span<const Array> arrays) {
  for (const Array& array : arrays) array.require_defined();
  if (loop_of(arrays) == 0) return;
  throw Error(ErrorCode::escaped_value, "an array from inside a loop's round was read")
      .because("the round is recorded once, on stand-ins that hold no values")
      .fix("make the array part of the loop's state, and read it after the loop");
}

void evaluate(std::span<const Array> arrays, Demand demand) {
  const auto lock = lock_evaluation();
  for (Tasks tasks; !(tasks = tasks_behind(arrays)).empty();) {
    Evaluation(arrays, demand, std::move(tasks)).run();
  }
}

void settle(std::span<const Array> arrays) {
  require_readable(arrays);
  const auto on_a_device = [](const Array& array) { return array.storage()->holder() != nullptr; };
  const auto awaits_status = [&] {
    return StatusLog::any_outstanding() &&
           (!all_ready(arrays) || std::ranges::any_of(arrays, on_a_device));
  };
  if (all_ready(arrays) && !awaits_status()) return;

  const auto lock = lock_evaluation();
  do {
    evaluate(arrays, Demand::wait);
    if (awaits_status()) StatusLog::drain_all();
  } while (std::ranges::any_of(arrays, &Array::is_pending));
  for (const Array& array : arrays) {
    if (const auto error = array.storage()->error()) std::rethrow_exception(error);
  }
}

}  // namespace cellwise::runtime
