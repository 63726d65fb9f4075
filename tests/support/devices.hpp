// One test body for every kind of device:
//
//   using Scan = testing::OnEachDevice;
//   TEST_P(Scan, AddsColumns) { ... device() ... }
//   INSTANTIATE_TEST_SUITE_P(, Scan, testing::each_device(), testing::device_label);
//
// A kind that is missing is reported as skipped. `--gtest_filter='*/cuda'` picks one.
#pragma once

#include <gtest/gtest.h>

#include <string>

namespace cellwise::device {
class Device;
}

namespace cellwise::testing {

class OnEachDevice : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  device::Device& device() const { return *device_; }

 private:
  device::Device* device_ = nullptr;
};

inline auto each_device() { return ::testing::Values("cpu", "cuda", "opencl"); }
inline std::string device_label(const ::testing::TestParamInfo<std::string>& info) {
  return info.param;
}

}  // namespace cellwise::testing
