#include "support/devices.hpp"

#include "device/device.hpp"

namespace cellwise::testing {

void OnEachDevice::SetUp() {
  if (GetParam() == "cpu") {
    device_ = &device::cpu_device();
    return;
  }
  const auto found = GetParam() == "cuda" ? device::cuda_devices() : device::opencl_devices();
  if (found.empty()) GTEST_SKIP() << "no " << GetParam() << " device";
  device_ = found.front();
}

}  // namespace cellwise::testing
