#include "device/cpu_threads.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <sched.h>

#include <algorithm>
#include <thread>

namespace cellwise::device {

int cpu_threads() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

void run_in_parallel(std::int64_t count, std::int64_t grain,
                     const std::function<void(std::int64_t, std::int64_t)>& run) {
  using Range = tbb::blocked_range<std::int64_t>;
  // A caller that is itself a TBB task may hold locks, so while it waits it takes no other work.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(Range(0, count, std::max<std::int64_t>(grain, 1)),
                      [&](const Range& range) { run(range.begin(), range.end()); });
  });
}

}  // namespace cellwise::device
