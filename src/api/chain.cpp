#include "cellwise/chain.hpp"

#include "api/round_log.hpp"
#include "cellwise/iterate.hpp"
#include "runtime/hooks.hpp"
#include "runtime/iterate.hpp"
#include "runtime/profile.hpp"
#include "runtime/storage.hpp"

namespace cellwise {
namespace detail {
namespace {

std::vector<runtime::Array> unwrap(std::span<const AnyArray> arrays) {
  std::vector<runtime::Array> unwrapped;
  for (const AnyArray& array : arrays) unwrapped.push_back(array.get());
  return unwrapped;
}

AnyArrays wrap(std::vector<runtime::Array> arrays) {
  return {std::make_move_iterator(arrays.begin()), std::make_move_iterator(arrays.end())};
}

using AnyRound = std::function<AnyArrays(const AnyArrays&)>;

AnyArrays record_round(const AnyRound& round, const AnyArrays& state, Location location) {
  const std::uint64_t epoch = ++runtime::Storage::current_epoch;
  const auto run = [&](bool is_rehearsal) {
    RoundLog log(epoch, is_rehearsal);
    AnyArrays next = round(state);
    for (const AnyArray& array : next) log.add(array.get());
    return std::pair(std::move(next), log.hash());
  };
  auto [next, hash] = run(false);
  if (run(true).second == hash) return std::move(next);
  throw Error(ErrorCode::host_side_effect, "this loop's round depends on a host value that changes",
              location)
      .because("the device repeats the calls of one round, with the same arguments")
      .fix("keep what changes in an array of the state, or write a plain C++ loop");
}

}  // namespace

void wait(std::initializer_list<AnyArray> arrays) { runtime::wait(unwrap(arrays)); }

std::string explain(std::initializer_list<AnyArray> arrays) {
  return runtime::explain(unwrap(arrays));
}

Iterated<AnyArrays> iterate(AnyArrays state, std::int64_t limit, const AnyRound& round,
                            Location location) {
  std::vector<runtime::Array> first = unwrap(state);
  state.clear();
  runtime::Iterated last =
      runtime::iterate(std::move(first), limit, [&](const std::vector<runtime::Array>& current) {
        runtime::Round next{.state = unwrap(record_round(round, wrap(current), location))};
        if (next.state.size() > current.size()) {
          next.done = std::move(next.state.back());
          next.state.pop_back();
        }
        return next;
      });
  if (RoundLog* log = RoundLog::current()) {
    log->add(limit);
    // Within a round, a loop with a condition has not run. Another outcome exposes code that asks.
    if (log->is_rehearsal() && last.rounds == 0 && limit > 0) {
      return {wrap(std::move(last.state)), limit, true};
    }
  }
  return {wrap(std::move(last.state)), last.rounds, last.converged};
}

}  // namespace detail

void start_profile(const std::string& path) { runtime::start_profile(path); }

void stop_profile() { runtime::stop_profile(); }

Progress::Progress(std::function<bool(double)> report)
    : hook_(std::make_unique<runtime::ProgressHook>(std::move(report))) {}

Progress::~Progress() = default;

}  // namespace cellwise
