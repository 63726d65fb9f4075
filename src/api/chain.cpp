#include "cellwise/chain.hpp"

#include "cellwise/iterate.hpp"
#include "runtime/hooks.hpp"
#include "runtime/iterate.hpp"
#include "runtime/profile.hpp"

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

}  // namespace

void wait(std::initializer_list<AnyArray> arrays) { runtime::wait(unwrap(arrays)); }

std::string explain(std::initializer_list<AnyArray> arrays) {
  return runtime::explain(unwrap(arrays));
}

Iterated<AnyArrays> iterate(AnyArrays state, std::int64_t limit,
                            const std::function<AnyArrays(const AnyArrays&)>& round) {
  std::vector<runtime::Array> first = unwrap(state);
  state.clear();
  runtime::Iterated last =
      runtime::iterate(std::move(first), limit, [&](const std::vector<runtime::Array>& current) {
        runtime::Round next{.state = unwrap(round(wrap(current)))};
        if (next.state.size() > current.size()) {
          next.done = std::move(next.state.back());
          next.state.pop_back();
        }
        return next;
      });
  return {wrap(std::move(last.state)), last.rounds, last.converged};
}

}  // namespace detail

void start_profile(const std::string& path) { runtime::start_profile(path); }

void stop_profile() { runtime::stop_profile(); }

Progress::Progress(std::function<bool(double)> report)
    : hook_(std::make_unique<runtime::ProgressHook>(std::move(report))) {}

Progress::~Progress() = default;

}  // namespace cellwise
