#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <numeric>
#include <thread>

#include "backend/harness.hpp"

namespace cellwise::testing {
namespace {

using namespace ir;

/// Writes sin(element * step) for each of `count` threads.
Function sines(int step, int count) {
  const Body body = [=](Builder& b, Expr id, const Memories& m) {
    b.when(id < count, [&] {
      b.store(m[1], {id}, b.apply(Op::sin, {b.load(m[0], {id * step}).to(Type::f32)}));
    });
  };
  return Job{{Data(Type::u8, {1})}, {Data(Type::f32, {1})}, body}.build({.grid = Grid{1, 32}});
}

TEST(CpuDevice, ReadsNothingPastTheLastElement) {
  device::Device& cpu = device::cpu_device();
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  void* pages = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_EQ(mprotect(static_cast<char*>(pages) + page, page, PROT_NONE), 0);
  for (const int step : {1, 3, 4, 7}) {
    for (const int count : {21, 32}) {
      std::vector<float> out(count, 1);
      const Function program = sines(step, count);
      const device::Address places[]{{pages, page - 1 - (count - 1) * step}, {out.data()}};
      cpu.launch({cpu.load(program, cpu.compile(program)).get(), 1, places});
      EXPECT_EQ(out, std::vector<float>(count, 0));
    }
  }
  munmap(pages, 2 * page);
}

TEST(CpuDevice, ThreadsCompileLoadAndUnloadAtOnce) {
  device::Device& cpu = device::cpu_device();
  const auto work = [&](std::uint8_t element) {
    const Function program = sines(0, 1);
    const std::string object = cpu.compile(program);
    for (int i = 0; i < 20; ++i) {
      float out = 0;
      const device::Address places[]{{&element}, {&out}};
      cpu.launch({cpu.load(program, object).get(), 1, places});
      EXPECT_FLOAT_EQ(out, std::sin(element));
    }
  };
  std::vector<std::jthread> threads;
  for (int i = 1; i <= 4; ++i) threads.emplace_back(work, i);
}

TEST(CpuDevice, RefusesBytesThatAreNoObjectAndGoesOn) {
  device::Device& cpu = device::cpu_device();
  const Function program = sines(1, 1);
  const std::string object = cpu.compile(program);
  EXPECT_THROW(cpu.load(program, "not an object"), Error);
  EXPECT_THROW(cpu.load(program, object.substr(0, object.size() / 2)), Error);
  EXPECT_NE(cpu.load(program, object), nullptr);
}

TEST(CpuDevice, LargeCopiesAndClearsReachBothEnds) {
  device::Device& cpu = device::cpu_device();
  std::vector<std::int32_t> sent(1'000'003);
  std::iota(sent.begin(), sent.end(), 1);
  const std::int64_t bytes = 4 * std::ssize(sent);
  void* block = cpu.allocate(bytes);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % 256, 0);
  cpu.upload({block}, sent.data(), bytes, {});
  cpu.zero({block, 4}, bytes - 8);
  std::vector<std::int32_t> received(sent.size(), -1);
  cpu.download(received.data(), {block}, bytes, {});
  cpu.release(block);
  std::fill(sent.begin() + 1, sent.end() - 1, 0);
  EXPECT_TRUE(received == sent);
  EXPECT_EQ(cpu.allocate(std::int64_t{1} << 59), nullptr);
}

}  // namespace
}  // namespace cellwise::testing
