#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "fake_gpu.hpp"
#include "fixtures.hpp"
#include "runtime/hooks.hpp"
#include "runtime/profile.hpp"

namespace cellwise::runtime {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;
constexpr std::int64_t floats_per_mebibyte = mebibyte / 4;

class OnFakeGpu : public ::testing::Test {
 protected:
  void TearDown() override {
    trim_memory(gpu);
    EXPECT_EQ(gpu.live_allocations, 0);
  }

  Array mebibytes_of(int count, float value) {
    return array_of(Floats(count * floats_per_mebibyte, value), &gpu);
  }

  FakeGpu& gpu = FakeGpu::make();
  Scene scene{&gpu};
};

using Faults = OnFakeGpu;
using Memory = OnFakeGpu;
using Queueing = OnFakeGpu;

TEST(Devices, AMissingOneIsAnErrorThatListsTheOthers) {
  EXPECT_EQ(&find_device("cpu"), &device::cpu_device());
  EXPECT_THAT(error_of([] { find_device("cuda:99"); }),
              AllOf(HasSubstr("no-device"), HasSubstr("one of cpu")));
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "opencl:0x", "cpu:0"}) {
    EXPECT_THAT(error_of([&] { find_device(name); }), HasSubstr("not the name of a device"));
  }
}

TEST(Placement, FollowsSizesAndResidence) {
  if (named_device() != nullptr) GTEST_SKIP() << "CELLWISE_DEVICE names a device";
  const auto explained = [](const Array& array) {
    const Argument argument = array;
    return total().explain({{1}, {&argument, 1}, {}});
  };
  EXPECT_THAT(explained(array_of(ramp(16))), AllOf(HasSubstr("device: cpu"), HasSubstr("at most")));
  EXPECT_EQ(times(array_of(ramp(16)), 2).device(), nullptr);
  EXPECT_THAT(explained(Array::zeros(Type::f32, {1 << 20})),
              AllOf(HasSubstr("device: " + default_device().name()), HasSubstr("best present")));
  FakeGpu& gpu = FakeGpu::make();
  EXPECT_THAT(explained(array_of(ramp(16), &gpu)), HasSubstr("device: fake"));
  EXPECT_EQ(sum_of(array_of(ramp(16)), array_of(ramp(16), &gpu)).device(), &gpu);
}

TEST_F(Faults, AFailedAllocationCanBeTriedAgain) {
  const Array input = mebibytes_of(1, 1);
  const Array result = times(input, 2);
  gpu.refuses_memory = true;
  EXPECT_THAT(error_of([&] { result.wait(); }),
              AllOf(HasSubstr("out-of-memory"), HasSubstr("needed"), HasSubstr("available")));
  EXPECT_THAT(read(input), Each(1));
  gpu.refuses_memory = false;
  EXPECT_THAT(read(result), Each(2));
}

TEST_F(Faults, AFailedCompileBelongsToItsResult) {
  const Array input = array_of({1, 2});
  gpu.refuses_programs = true;
  EXPECT_THAT(error_of([&] { times(input, 2).wait(); }), HasSubstr("compile-failure"));
  gpu.refuses_programs = false;
  EXPECT_THAT(read(times(input, 2)), ElementsAre(2, 4));
}

TEST_F(Faults, AChainThatDoesNotCompileRunsCallByCall) {
  set_fusion(Fusion::always);
  times(array_of({1, 2}), 2).wait();
  gpu.refuses_programs = true;
  EXPECT_THAT(read(times(times(array_of({1, 2}), 2), 2)), ElementsAre(4, 8));
}

TEST_F(Faults, ALostDeviceSparesTheOthers) {
  const Array on_host = array_of({1, 2});
  const Array computed = times(on_host, 2);
  const Array unchecked = shifted(computed, 1);
  unchecked.start();
  gpu.lost = true;
  for (const Array& array : {unchecked, computed, times(on_host, 3)}) {
    EXPECT_THAT(error_of([&] { read(array); }), HasSubstr("device-failure"));
  }
  set_default_device(&device::cpu_device());
  EXPECT_THAT(read(times(on_host, 3)), ElementsAre(3, 6));
}

TEST_F(Memory, IdleArraysSpillUnderALimit) {
  set_memory_limit(4 * mebibyte);
  std::vector<Array> held;
  for (int index = 0; index < 12; ++index) {
    held.push_back(times(mebibytes_of(1, static_cast<float>(index)), 2));
    held.back().wait();
  }
  for (int index = 0; index < 12; ++index) {
    EXPECT_EQ(read(sum_of(held[index], held[11 - index])), Floats(floats_per_mebibyte, 22));
  }
  EXPECT_LE(memory_use(gpu).peak, 4 * mebibyte);
}

TEST_F(Memory, ATargetThatNobodyHoldsIsUpdatedInPlace) {
  Array bins = mebibytes_of(4, 0);
  for (int round = 0; round < 3; ++round) {
    bins = bins.view({2}, {5}, 1).assigned(array_of({7, 8})).view(bins.shape(), {}, -1);
  }
  EXPECT_THAT(read(bins.view({7}, {})), ElementsAre(0, 7, 0, 0, 0, 0, 8));
  EXPECT_LT(memory_use(gpu).peak, 5 * mebibyte);
}

TEST_F(Memory, UnreadResultsPinABoundedAmount) {
  const Floats values(2 * floats_per_mebibyte, 1);
  std::vector<Array> unread;
  for (int index = 0; index < 300; ++index) {
    unread.push_back(call(scale(), {1}, {host(values)}, {Scalar::of(2.F)}));
  }
  EXPECT_LT(memory_use(gpu).peak, 256 * mebibyte);
  EXPECT_THAT(read(unread.front()), ElementsAre(2));
}

TEST_F(Memory, TheCollectorIsAskedBeforeThePoolGrows) {
  std::vector<Array> garbage;
  const CollectorHook hook([&](std::int64_t, bool) { garbage.clear(); });
  for (int index = 0; index < 20; ++index) {
    Array array = mebibytes_of(1, 0);
    garbage.push_back(std::move(array));
  }
  EXPECT_EQ(memory_use(gpu).peak, mebibyte);
}

TEST_F(Memory, IdleBlocksOfManySizesDoNotPileUp) {
  for (int size = 1; size <= 40; ++size) {
    call(scale(), {1}, {Array::zeros(Type::f32, {size * floats_per_mebibyte})}, {Scalar::of(1.F)})
        .wait();
  }
  EXPECT_LE(memory_use(gpu).peak, (2 * 41 + 64) * mebibyte);
}

TEST_F(Queueing, StatusesAreFetchedManyAtATime) {
  const Array bins = array_of({0, 1, 1});
  Array counts = array_of({0, 0});
  const Since since;
  for (int round = 0; round < 640; ++round) {
    counts = call(tally(), {3}, {bins, counts});
    counts.start();
  }
  EXPECT_THAT(read(counts), ElementsAre(640, 1280));
  EXPECT_LE(since(&Statistics::downloads), 12);
}

TEST_F(Queueing, ALoopOfCallsThatMayFailIsReplayed) {
  set_fusion(Fusion::always);
  const Kernel follow = kernel_of("follow", R"(func {
    @a = input 0 f32[?]
    @out = output 1 f32[]
    %x = cell 0 : i64
    %next = read @a %x
    %after = read @a %next
    result @out %after
  })");
  for (const int cells : {16, 2048}) {
    Array links = array_of(ramp(cells));
    const Since since;
    for (int round = 0; round < 64 * 100; ++round) links = call(follow, {cells}, {links});
    EXPECT_EQ(read(links), ramp(cells));
    EXPECT_GT(since(&Statistics::replays), 50);
  }
}

TEST_F(Queueing, AProfileShowsCompilesTransfersAndLaunches) {
  const auto path = std::filesystem::temp_directory_path() /
                    ("cellwise-profile-" + std::to_string(getpid()) + ".json");
  start_profile(path);
  read(times(array_of({1, 2}), 2));
  stop_profile();
  std::vector<std::string> categories;
  for (const auto& event : nlohmann::json::parse(std::ifstream(path))) {
    if (event["ph"] == "X" && event["dur"] >= 0) categories.push_back(event["cat"]);
  }
  std::filesystem::remove(path);
  EXPECT_THAT(categories, ::testing::IsSupersetOf({"plan", "compile", "transfer", "launch"}));
  EXPECT_THAT(error_of([&] { start_profile(path / "missing" / "x"); }), HasSubstr("cannot write"));
}

}  // namespace
}  // namespace cellwise::runtime
