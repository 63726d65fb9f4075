#include "device/cuda_driver.hpp"

#include <fmt/core.h>

#include "cellwise/error.hpp"

namespace cellwise::device::cuda {

const Driver& driver() {
  static const Driver opened;
  return opened;
}

void check(Status status, const char* action) {
  if (status == Status::success) return;
  const char* text = nullptr;
  driver().error_text(status, &text);
  throw Error(
      status == Status::out_of_memory ? ErrorCode::out_of_memory : ErrorCode::device_failure,
      fmt::format("CUDA could not {}", action))
      .because(fmt::format("{} (error {})", text != nullptr ? text : "the driver failed",
                           static_cast<int>(status)));
}

}  // namespace cellwise::device::cuda
