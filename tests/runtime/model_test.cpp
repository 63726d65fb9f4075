// Random programs, run beside a model that computes every call at once on the host.
#include <algorithm>
#include <cstdlib>
#include <random>

#include "fake_gpu.hpp"
#include "fixtures.hpp"
#include "runtime/iterate.hpp"

namespace cellwise::runtime {
namespace {

/// Large enough to be spilled, and to be updated in place.
constexpr std::int64_t cells = 20'000;

struct Modelled {
  Array array;
  Floats values;
  bool failed = false;
};

class RandomProgram {
 public:
  RandomProgram(unsigned seed, std::vector<device::Device*> devices)
      : random_(seed), devices_(std::move(devices)) {
    for (int index = 0; index < 5; ++index) held_.push_back(fresh());
  }

  void step() {
    const Modelled first = any();
    const std::size_t choice = random_() % 16;
    if (choice == 0) return check(first);
    if (choice == 1) return first.array.start();
    if (choice == 2) return set_default_device(devices_[random_() % devices_.size()]);
    any() = choice == 3 ? fresh() : derived(first, choice);
  }

  void check_all() { std::ranges::for_each(held_, check); }

 private:
  Modelled& any() { return held_[random_() % held_.size()]; }

  Modelled fresh() {
    const Floats values = ramp(cells, static_cast<float>(random_() % 100));
    return {array_of(values), values};
  }

  Modelled derived(Modelled result, std::size_t choice) {
    Array& array = result.array;
    Floats& values = result.values;
    if (choice == 4) {
      const bool past_the_edge = random_() % 4 == 0;
      array = shifted(array, past_the_edge ? 1 : 0);
      result.failed = result.failed || past_the_edge;
    } else if (choice == 5) {
      array = array.view({cells}, {-array.strides()[0]}, (cells - 1) * array.strides()[0]);
      std::ranges::reverse(values);
    } else if (choice == 6) {
      array = call(tally(), {1}, {array_of({7}), array});
      values[7] += 1;
    } else if (choice == 7) {
      const std::int64_t stride = array.strides()[0];
      array = array.view({2}, {2 * stride}).assigned(array_of({3, 4})).view({cells}, {stride});
      values[0] = 3;
      values[2] = 4;
    } else if (choice == 8) {
      array = iterate({array}, 3, [](const std::vector<Array>& state) {
                return Round{{times(state[0], -1)}, {}};
              }).state[0];
      std::ranges::transform(values, values.begin(), std::negate{});
    } else if (choice < 12) {
      array = times(array, 0.5);
      for (float& value : values) value *= 0.5F;
    } else {
      const Modelled& other = any();
      array = sum_of(array, other.array);
      std::ranges::transform(values, other.values, values.begin(), std::plus{});
      result.failed = result.failed || other.failed;
    }
    return result;
  }

  static void check(const Modelled& modelled) {
    if (modelled.failed) {
      EXPECT_THAT(error_of([&] { modelled.array.wait(); }), HasSubstr("shift"));
    } else {
      EXPECT_TRUE(read(modelled.array) == modelled.values);
    }
  }

  std::mt19937 random_;
  std::vector<device::Device*> devices_;
  std::vector<Modelled> held_;
};

TEST(RandomPrograms, AgreeWithTheModelAcrossDevicesErrorsAndSpills) {
  const std::vector<device::Device*> devices{&FakeGpu::make(), &FakeGpu::make(),
                                             &device::cpu_device()};
  const char* wanted = std::getenv("CELLWISE_TEST_PROGRAMS");
  const unsigned programs = wanted != nullptr ? std::stoul(wanted) : 24;
  for (unsigned seed = 0; seed < programs && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const Scene scene(devices.front(), seed % 4 == 0 ? Fusion::always : Fusion::automatic);
    if (seed % 3 == 0) set_memory_limit(seed % 2 == 0 ? 400'000 : 200'000);
    RandomProgram program(seed, devices);
    for (int step = 0; step < 100; ++step) program.step();
    program.check_all();
  }
}

}  // namespace
}  // namespace cellwise::runtime
