// For tests that go through the C++ face.
#pragma once

#include <gmock/gmock.h>

#include <cellwise/cellwise.hpp>
#include <cstdint>
#include <vector>

#include "support/devices.hpp"

namespace cw = cellwise;

namespace cellwise::testing {

/// Runs every kernel that names no device on the one under test.
class WithEachDevice : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (!IsSkipped()) set_device(Device(&device()));
  }
  void TearDown() override { set_device({}); }
};

/// Seeded whole numbers from `low` to `high`, times `scale`.
template <class T>
std::vector<T> numbers(std::int64_t count, int seed, int low = -16, int high = 16,
                       double scale = 1) {
  std::vector<T> values(count);
  std::uint64_t state = seed;
  for (T& value : values) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    value = static_cast<T>((low + static_cast<int>((state >> 33) % (high - low + 1))) * scale);
  }
  return values;
}

/// The error that `run` throws, as its text, which holds its code.
inline std::string error_of(const std::function<void()>& run) {
  try {
    run();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace cellwise::testing

#define EXPECT_ERROR(statement, text) \
  EXPECT_THAT(::cellwise::testing::error_of([&] { statement; }), ::testing::HasSubstr(text))
