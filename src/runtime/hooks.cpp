#include "runtime/hooks.hpp"

#include <utility>

#include "cellwise/error.hpp"

namespace cellwise::runtime {
namespace {

thread_local ProgressHook* progress_hook = nullptr;
thread_local CollectorHook* collector_hook = nullptr;
thread_local double part_start = 0;
thread_local double part_length = 1;

}  // namespace

ProgressHook::ProgressHook(std::function<bool(double)> report)
    : report_(std::move(report)), outer_(std::exchange(progress_hook, this)) {}

ProgressHook::~ProgressHook() { progress_hook = outer_; }

bool ProgressHook::installed() { return progress_hook != nullptr; }

void ProgressHook::report(double share) {
  if (installed() && !progress_hook->report_(part_start + part_length * share)) {
    throw Error(ErrorCode::cancelled, "the work was cancelled")
        .because("the progress callback returned false");
  }
}

ProgressPart::ProgressPart(double start, double length)
    : outer_start_(part_start), outer_length_(part_length) {
  part_start += part_length * start;
  part_length *= length;
}

ProgressPart::~ProgressPart() {
  part_start = outer_start_;
  part_length = outer_length_;
}

CollectorHook::CollectorHook(std::function<void(std::int64_t, bool)> collect)
    : collect_(std::move(collect)), outer_(std::exchange(collector_hook, this)) {}

CollectorHook::~CollectorHook() { collector_hook = outer_; }

void CollectorHook::collect(std::int64_t bytes, bool urgent) {
  if (collector_hook != nullptr) collector_hook->collect_(bytes, urgent);
}

}  // namespace cellwise::runtime
