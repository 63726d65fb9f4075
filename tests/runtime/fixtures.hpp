#pragma once

#include <gmock/gmock.h>

#include "ir/text.hpp"
#include "runtime/devices.hpp"
#include "runtime/kernel.hpp"
#include "runtime/settings.hpp"
#include "runtime/statistics.hpp"
#include "support/devices.hpp"

namespace cellwise::runtime {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Floats = std::vector<float>;

/// A kernel from IR text. Its arguments are called a, b, c and so on.
Kernel kernel_of(const std::string& name, std::string_view text);

// Each is over float32 arrays of one axis, unless it says otherwise.
Kernel add();        ///< a[x] + b[x]
Kernel scale();      ///< a[x] * scalar 0
Kernel shift();      ///< a[x + scalar 0], which is an int32; an error past the edge.
Kernel smooth();     ///< (a[x - 1] + a[x + 1]) / 2, with 0 and a notice past the edges.
Kernel total();      ///< The sum of a.
Kernel below();      ///< Whether a[0] < scalar 0, as an int32.
Kernel tally();      ///< Adds 1 to the target b at a[x].
Kernel transpose();  ///< a[x, y], of two axes.

Floats ramp(std::int64_t count, float first = 0);
HostArray host(const Floats& values, const Shape& shape = {});
Array array_of(const Floats& values, device::Device* device = nullptr);
Floats read(const Array& array);

/// The first result of a call that leaves its placement to the runtime.
Array call(const Kernel& kernel, const Shape& cells, std::vector<Argument> arrays,
           std::vector<Scalar> scalars = {});
Array sum_of(const Array& left, const Array& right);
Array times(const Array& array, float factor);
Array shifted(const Array& array, int by);

/// The text of the Error that `action` throws, which starts with its code; or "no error".
std::string error_of(const std::function<void()>& action);

/// How much the statistics have grown since it was made.
class Since {
 public:
  std::int64_t operator()(std::int64_t Statistics::* counter) const {
    return statistics().*counter - start_.*counter;
  }

 private:
  Statistics start_ = statistics();
};

/// While it lives, calls run on one device and nothing is cached on disk.
class Scene {
 public:
  explicit Scene(device::Device* device, Fusion mode = Fusion::automatic);
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;
  ~Scene();

 private:
  std::string cache_ = cache_directory();
};

/// Names the test's device as the default.
class OnDevice : public testing::OnEachDevice {
 protected:
  void SetUp() override;
  void TearDown() override;
};

}  // namespace cellwise::runtime
