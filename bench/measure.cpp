#include "measure.hpp"

#include <algorithm>
#include <chrono>

#include "runtime/array.hpp"
#include "runtime/devices.hpp"

namespace bench {

double measure_erased(const Problem& problem, const std::function<cw::detail::AnyArray()>& job) {
  using Clock = std::chrono::steady_clock;
  cw::detail::AnyArray result = job();
  result.wait();
  const auto run = [&](int repeats) {
    for (int i = 0; i < repeats; ++i) {
      result = job();
      result.get().start();
    }
    result.wait();
  };

  const auto start = Clock::now();
  run(1);
  const double once = std::chrono::duration<double>(Clock::now() - start).count();
  // Long enough to hide the clock on a CPU, and the wait for the last launch on a GPU.
  const double batch = cw::runtime::default_device().capabilities().is_cpu() ? 2e-4 : 4e-3;
  const int repeats = std::clamp(static_cast<int>(batch / once), 1, 1000);
  const double seconds = least_seconds([&] { run(repeats); }) / repeats;
  result.read(problem.out(), problem.output.span().size());
  return seconds;
}

}  // namespace bench
