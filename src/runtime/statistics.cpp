#include "runtime/statistics.hpp"

#include <array>
#include <atomic>

namespace cellwise::runtime {
namespace {

std::atomic<std::int64_t>& total(Counter counter) {
  static std::array<std::atomic<std::int64_t>, sizeof(Statistics) / sizeof(std::int64_t)> totals{};
  return totals[static_cast<std::size_t>(counter)];
}

}  // namespace

void count(Counter counter, std::int64_t amount) {
  total(counter).fetch_add(amount, std::memory_order_relaxed);
}

Statistics statistics() {
  return {.plans = total(Counter::plans),
          .compiles = total(Counter::compiles),
          .disk_hits = total(Counter::disk_hits),
          .launches = total(Counter::launches),
          .replays = total(Counter::replays),
          .downloads = total(Counter::downloads),
          .uploaded_bytes = total(Counter::uploaded_bytes),
          .downloaded_bytes = total(Counter::downloaded_bytes)};
}

}  // namespace cellwise::runtime
