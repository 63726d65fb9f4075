// Calls on arrays are recorded, and planned together when a result is needed. These show and steer
// that work.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cellwise/array.hpp"

namespace cellwise {
namespace runtime {
class ProgressHook;
}

namespace detail {

void wait(std::initializer_list<AnyArray> arrays);
std::string explain(std::initializer_list<AnyArray> arrays);

}  // namespace detail

/// Computes the arrays in one plan, so that they can share work. Throws the first one's error.
template <class... T, int... Rank>
void wait(const Array<T, Rank>&... arrays) {
  detail::wait({arrays.erased()...});
}

/// What `wait` would do: the calls, their devices, what fuses and each transfer. Runs nothing.
template <class... T, int... Rank>
std::string explain(const Array<T, Rank>&... arrays) {
  return detail::explain({arrays.erased()...});
}

/// Records plans, compiles, transfers and launches until `stop_profile` writes them to this file,
/// in the trace format that Perfetto opens. CELLWISE_PROFILE=path does the same for a whole
/// process.
void start_profile(const std::string& path);
void stop_profile();

/// While this object lives, long work that this thread waits for calls `report` with the share that
/// is done, from 0 to 1. If that returns false, the wait throws ErrorCode::cancelled and the
/// unfinished arrays stay pending. `report` must not call kernels.
class [[nodiscard]] Progress {
 public:
  explicit Progress(std::function<bool(double)> report);
  ~Progress();

 private:
  std::unique_ptr<runtime::ProgressHook> hook_;
};

}  // namespace cellwise
