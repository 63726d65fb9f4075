#pragma once

#include <cstdint>
#include <functional>

namespace cellwise::device {

/// The threads that this process may use. Asking starts none.
int cpu_threads();

/// Covers 0 .. count-1 with calls of `run(first, last)` on all threads, none for much less than
/// `grain` items.
void run_in_parallel(std::int64_t count, std::int64_t grain,
                     const std::function<void(std::int64_t, std::int64_t)>& run);

}  // namespace cellwise::device
