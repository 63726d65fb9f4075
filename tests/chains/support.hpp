#pragma once

#include <gmock/gmock.h>

#include <bit>
#include <cellwise/cellwise.hpp>
#include <cstdlib>
#include <random>

#include "runtime/devices.hpp"
#include "runtime/settings.hpp"
#include "runtime/statistics.hpp"
#include "support/devices.hpp"

namespace cellwise::testing {

using Grid = Array<float, 2>;
using Matrix = In<float, 2>;

/// Makes the test's device the default, and puts the process's settings back afterwards.
class ChainTest : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (IsSkipped()) return;
    runtime::set_default_device(&device());
    runtime::set_fusion(runtime::Fusion::always);
  }
  void TearDown() override {
    runtime::set_default_device(nullptr);
    runtime::set_fusion(runtime::Fusion::automatic);
    runtime::set_memory_limit(0);
  }
};

/// How many random programs a test runs. CELLWISE_CHAINS asks for more.
inline unsigned programs_to_run(const device::Device& device) {
  const char* asked = std::getenv("CELLWISE_CHAINS");
  return asked != nullptr ? std::stoi(asked) : device.capabilities().is_cpu() ? 25 : 3;
}

/// Fractions with full mantissas, so that any change in rounding shows.
inline std::vector<float> noise(std::int64_t count, unsigned seed) {
  std::minstd_rand random(seed + 1);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 2000003) / 1000001 - 1;
  return values;
}

inline Grid noise_grid(std::int64_t rows, std::int64_t cols, unsigned seed = 0) {
  return {noise(rows * cols, seed), {rows, cols}};
}

template <class T>
::testing::AssertionResult same_bits(const std::vector<T>& left, const std::vector<T>& right) {
  using Bytes = std::array<std::byte, sizeof(T)>;
  if (left.size() != right.size()) return ::testing::AssertionFailure() << "the sizes differ";
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (std::bit_cast<Bytes>(left[i]) == std::bit_cast<Bytes>(right[i])) continue;
    return ::testing::AssertionFailure()
           << "element " << i << ": " << ::testing::PrintToString(left[i]) << " and "
           << ::testing::PrintToString(right[i]);
  }
  return ::testing::AssertionSuccess();
}

/// What fusion did to a chain, and whether its result kept its bits.
struct Outcome {
  std::int64_t launches = 0;
  std::int64_t unfused_launches = 0;
  std::string explanation;
};

template <class Chain>
Outcome expect_same_bits_fused(const Chain& chain) {
  const auto launches_of = [](const auto& array) {
    const std::int64_t before = runtime::statistics().launches;
    array.wait();
    return runtime::statistics().launches - before;
  };
  Outcome outcome;
  runtime::set_fusion(runtime::Fusion::off);
  const std::int64_t before = runtime::statistics().launches;
  const auto unfused = chain();
  unfused.wait();
  outcome.unfused_launches = runtime::statistics().launches - before;

  runtime::set_fusion(runtime::Fusion::always);
  const auto fused = chain();
  outcome.explanation = explain(fused);
  outcome.launches = launches_of(fused);
  EXPECT_TRUE(same_bits(fused.to_vector(), unfused.to_vector())) << outcome.explanation;
  return outcome;
}

}  // namespace cellwise::testing
