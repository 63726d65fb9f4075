#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>

#include "codegen/cpu/layout.hpp"
#include "device/cpu_loader.hpp"
#include "device/cpu_memory.hpp"
#include "device/cpu_threads.hpp"
#include "device/device.hpp"

namespace cellwise::device {
namespace {

/// Operations that take about as long as handing a task to another core.
constexpr double work_per_task = 50'000;

static_assert(sizeof(Address) == 16 && offsetof(Address, offset) == 8, "as Entry expects");

char* pointer(Address address) { return static_cast<char*>(address.base) + address.offset; }

std::string processor_model() {
  std::ifstream description("/proc/cpuinfo");
  for (std::string line; std::getline(description, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

plan::Capabilities describe(const codegen::cpu::Target& target) {
  const auto setting = [](int name, std::int64_t usual) -> std::int64_t {
    const long value = sysconf(name);
    return value > 0 ? value : usual;
  };
  plan::Capabilities device;
  device.model = processor_model();
  device.lanes = target.lanes();
  device.max_threads = 128;
  device.cores = cpu_threads();
  device.vector_registers = target.registers;
  device.shared_bytes = 16 << 20;
  device.l1_bytes = setting(_SC_LEVEL1_DCACHE_SIZE, 32 << 10);
  device.l2_bytes = setting(_SC_LEVEL2_CACHE_SIZE, 512 << 10);
  // A server reports its whole socket's cache, of which these cores can count on a small part.
  const std::int64_t likely_share =
      std::max<std::int64_t>(32 << 20, device.cores * device.l2_bytes);
  device.last_cache_bytes = std::min(setting(_SC_LEVEL3_CACHE_SIZE, device.l2_bytes), likely_share);
  device.memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  device.max_allocation_bytes = device.memory_bytes;
  return device;
}

class CpuEvent final : public Event {
 public:
  using Clock = std::chrono::steady_clock;
  explicit CpuEvent(Clock::time_point time) : time_(time) {}

  bool done() override { return true; }
  void wait() override {}
  double seconds_since(Event& earlier) override {
    return std::chrono::duration<double>(time_ - static_cast<CpuEvent&>(earlier).time_).count();
  }

 private:
  Clock::time_point time_;
};

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const ir::Function& program, const std::string& binary)
      : object_(binary), scratch_bytes_(codegen::cpu::layout_of(program).scratch_bytes) {}

  void run(const Launch& launch, std::int64_t first, std::int64_t last) const {
    void* scratch = scratch_bytes_ > 0 ? thread_scratch(scratch_bytes_) : nullptr;
    object_.entry(launch.memories.data(), launch.scalars.data(), scratch, first, last);
  }

 private:
  LoadedObject object_;
  std::int64_t scratch_bytes_;
};

void run(const Launch& launch) {
  if (launch.groups <= 0) return;
  const auto& executable = static_cast<const CpuExecutable&>(*launch.executable);
  if (launch.groups == 1 || launch.work < 4 * work_per_task) {
    return executable.run(launch, 0, launch.groups);
  }
  const double grain = static_cast<double>(launch.groups) * work_per_task / launch.work;
  run_in_parallel(
      launch.groups, static_cast<std::int64_t>(grain),
      [&](std::int64_t first, std::int64_t last) { executable.run(launch, first, last); });
}

class CpuRecording final : public Recording {
 public:
  explicit CpuRecording(std::span<const Launch> launches)
      : launches_(launches.begin(), launches.end()) {
    for (Launch& launch : launches_) {
      launch.memories = memories_.emplace_back(launch.memories.begin(), launch.memories.end());
      launch.scalars = scalars_.emplace_back(launch.scalars.begin(), launch.scalars.end());
    }
  }

  void replay() override {
    for (const Launch& launch : launches_) run(launch);
  }

 private:
  std::vector<Launch> launches_;
  std::vector<std::vector<Address>> memories_;
  std::vector<std::vector<std::uint64_t>> scalars_;
};

class CpuDevice final : public Device {
 public:
  const std::string& name() const override { return name_; }
  const plan::Capabilities& capabilities() const override { return capabilities_; }

  void* allocate(std::int64_t bytes) override { return allocate_host(bytes); }
  void release(void* base) override { release_host(base); }
  void upload(Address to, const void* from, std::int64_t bytes, Queue /*queue*/) override {
    copy_host(pointer(to), from, bytes);
  }
  void download(void* to, Address from, std::int64_t bytes, Queue /*queue*/) override {
    copy_host(to, pointer(from), bytes);
  }
  void copy(Address to, Address from, std::int64_t bytes) override {
    copy_host(pointer(to), pointer(from), bytes);
  }
  void zero(Address to, std::int64_t bytes) override { zero_host(pointer(to), bytes); }

  std::string compiler_identity() const override {
    return codegen::cpu::compiler_identity(target_);
  }
  std::string source(const ir::Function& program) override {
    return codegen::cpu::assembly(program, target_);
  }
  std::string compile(const ir::Function& program) override {
    return codegen::cpu::compile(program, target_);
  }
  std::unique_ptr<Executable> load(const ir::Function& program,
                                   const std::string& binary) override {
    return std::make_unique<CpuExecutable>(program, binary);
  }

  void launch(const Launch& launch) override { run(launch); }
  std::unique_ptr<Recording> record(std::span<const Launch> launches) override {
    return std::make_unique<CpuRecording>(launches);
  }

  std::shared_ptr<Event> mark(Queue /*queue*/, bool timed) override {
    return timed ? std::make_shared<CpuEvent>(CpuEvent::Clock::now()) : untimed_;
  }
  void wait_for(Event& /*event*/, Queue /*queue*/) override {}
  void finish() override {}

 private:
  const std::string name_ = "cpu";
  const codegen::cpu::Target& target_ = codegen::cpu::host_target();
  const plan::Capabilities capabilities_ = describe(target_);
  const std::shared_ptr<CpuEvent> untimed_ =
      std::make_shared<CpuEvent>(CpuEvent::Clock::time_point());
};

}  // namespace

Device& cpu_device() {
  static Device& device = *new CpuDevice;
  return device;
}

}  // namespace cellwise::device
