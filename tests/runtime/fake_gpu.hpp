#pragma once

#include <atomic>

#include "device/device.hpp"

namespace cellwise::runtime {

/// The CPU behind another name, which the runtime therefore treats as a device with memory of its
/// own. It fails on request.
class FakeGpu final : public device::Device {
 public:
  /// A new one, with empty caches. Like every device it lives as long as the process.
  static FakeGpu& make();

  std::atomic<bool> refuses_memory = false;
  std::atomic<bool> refuses_programs = false;
  std::atomic<bool> lost = false;
  std::atomic<int> live_allocations = 0;

  const std::string& name() const override { return name_; }
  const plan::Capabilities& capabilities() const override { return cpu_.capabilities(); }
  void* allocate(std::int64_t bytes) override;
  void release(void* base) override;
  void upload(device::Address to, const void* from, std::int64_t bytes,
              device::Queue queue) override {
    present().upload(to, from, bytes, queue);
  }
  void download(void* to, device::Address from, std::int64_t bytes, device::Queue queue) override {
    present().download(to, from, bytes, queue);
  }
  void copy(device::Address to, device::Address from, std::int64_t bytes) override {
    present().copy(to, from, bytes);
  }
  void zero(device::Address to, std::int64_t bytes) override { present().zero(to, bytes); }
  std::string compiler_identity() const override { return cpu_.compiler_identity(); }
  std::string source(const ir::Function& program) override { return cpu_.source(program); }
  std::string compile(const ir::Function& program) override;
  std::unique_ptr<device::Executable> load(const ir::Function& program,
                                           const std::string& binary) override {
    return present().load(program, binary);
  }
  void launch(const device::Launch& launch) override { present().launch(launch); }
  std::unique_ptr<device::Recording> record(std::span<const device::Launch> launches) override {
    return present().record(launches);
  }
  std::shared_ptr<device::Event> mark(device::Queue queue, bool timed) override {
    return present().mark(queue, timed);
  }
  void wait_for(device::Event& event, device::Queue queue) override {
    present().wait_for(event, queue);
  }
  void finish() override { present().finish(); }

 private:
  device::Device& present() const;

  device::Device& cpu_ = device::cpu_device();
  std::string name_ = "fake";
};

}  // namespace cellwise::runtime
