#include "job.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <new>

namespace bench {
namespace {

struct Registry {
  std::vector<Job> jobs;
  std::vector<Peer> peers;
  std::array<Limits (*)(), 2> measure_limits{};
  double time_budget = 0.3;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

/// SplitMix64.
std::uint64_t scramble(std::uint64_t counter) {
  std::uint64_t bits = counter * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace

Buffer::Buffer(std::int64_t count, int element_bytes) : bytes_(count * element_bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  constexpr std::size_t line = 64;
  static std::size_t made = 0;
  const std::size_t skew = (1 + made++ % 7 * 9) * line;
  const std::size_t total = (skew + bytes_ + line + huge_page - 1) / huge_page * huge_page;
  const std::shared_ptr<void> block(std::aligned_alloc(huge_page, total), std::free);
  if (!block) throw std::bad_alloc();
  madvise(block.get(), total, MADV_HUGEPAGE);
  std::memset(block.get(), 0, total);
  data_ = {block, static_cast<std::byte*>(block.get()) + skew};
}

Buffer Buffer::uniform(std::int64_t count, float low, float high) {
  static std::uint64_t drawn = 0;
  Buffer result(count);
  const std::uint64_t first = std::exchange(drawn, drawn + count);
  float* values = result.data();
  for (std::int64_t i = 0; i < count; ++i) {
    const auto fraction = static_cast<float>(static_cast<std::int32_t>(scramble(first + i) >> 40));
    values[i] = low + (high - low) * fraction * 0x1p-24F;
  }
  return result;
}

Answer sampled(std::int64_t count, int samples,
               const std::function<double(std::int64_t)>& expected) {
  Answer answer;
  const auto add = [&](std::int64_t position) {
    answer.cells.emplace_back(position, expected(position));
  };
  if (count <= samples) {
    for (std::int64_t position = 0; position < count; ++position) add(position);
    return answer;
  }
  add(0);
  add(count - 1);
  for (int i = 1; i <= samples; ++i) add(static_cast<std::int64_t>(scramble(i) % count));
  return answer;
}

double least_seconds(const std::function<void()>& work) {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  double least = std::numeric_limits<double>::infinity();
  const auto deadline = Clock::now() + Seconds(registry().time_budget);
  // Three runs at least, unless one is so long that compiling hardly counts in it.
  for (int run = 0; run == 0 || Clock::now() < deadline || (run < 3 && least < 5); ++run) {
    const auto start = Clock::now();
    work();
    least = std::min(least, Seconds(Clock::now() - start).count());
  }
  return least;
}

void set_time_budget(double seconds) { registry().time_budget = seconds; }

bool add_jobs(std::initializer_list<Job> jobs) {
  registry().jobs.insert(registry().jobs.end(), jobs);
  return true;
}

bool add_peers(std::initializer_list<Peer> peers) {
  registry().peers.insert(registry().peers.end(), peers);
  return true;
}

bool add_limits(Side side, Limits (*measure)()) {
  registry().measure_limits[static_cast<int>(side)] = measure;
  return true;
}

const std::vector<Job>& all_jobs() { return registry().jobs; }
const std::vector<Peer>& all_peers() { return registry().peers; }

Limits limits_of(Side side) {
  const auto measure = registry().measure_limits[static_cast<int>(side)];
  return measure != nullptr ? measure() : Limits{};
}

}  // namespace bench
