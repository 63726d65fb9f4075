#include "measure.hpp"

#include <algorithm>
#include <chrono>
#include <optional>

#include "runtime/array.hpp"
#include "runtime/devices.hpp"
#include "runtime/evaluate.hpp"
#include "runtime/statistics.hpp"

namespace bench {
namespace {

using AnyJob = std::function<cw::detail::AnyArray()>;

/// A GPU job shorter than this waits for the host to launch it.
constexpr double short_seconds = 25e-6;

std::int64_t launches_of(const std::function<void()>& work) {
  const std::int64_t before = cw::runtime::statistics().launches;
  work();
  return cw::runtime::statistics().launches - before;
}

/// Seconds for each of many results that are asked for together, which the runtime replays as one
/// graph. Nothing if it finds work that they can share, as no peer could.
std::optional<double> replayed_seconds(const AnyJob& job) {
  constexpr int together = 32;
  constexpr int batches = 8;
  const auto run = [&] {
    std::vector<cw::runtime::Array> results;
    for (int batch = 0; batch < batches; ++batch) {
      results.clear();
      for (int i = 0; i < together; ++i) results.push_back(job().get());
      cw::runtime::evaluate(results, cw::runtime::Demand::start);
    }
    cw::runtime::wait(results);
  };
  const double seconds = least_seconds(run) / (together * batches);
  const bool is_fair = launches_of(run) == together * batches * launches_of([&] { job().wait(); });
  return is_fair ? std::optional(seconds) : std::nullopt;
}

}  // namespace

double measure_erased(const Problem& problem, const AnyJob& job) {
  using Clock = std::chrono::steady_clock;
  const bool is_cpu = cw::runtime::default_device().capabilities().is_cpu();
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
  const int repeats = std::clamp(static_cast<int>((is_cpu ? 2e-4 : 4e-3) / once), 1, 1000);
  double seconds = least_seconds([&] { run(repeats); }) / repeats;
  if (!is_cpu && seconds < short_seconds) {
    seconds = std::min(seconds, replayed_seconds(job).value_or(seconds));
  }
  result.read(problem.out(), problem.output.span().size());
  return seconds;
}

}  // namespace bench
