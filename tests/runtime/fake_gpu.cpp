#include "fake_gpu.hpp"

namespace cellwise::runtime {

FakeGpu& FakeGpu::make() { return *new FakeGpu; }

void* FakeGpu::allocate(std::int64_t bytes) {
  if (refuses_memory) return nullptr;
  void* base = present().allocate(bytes);
  if (base != nullptr) ++live_allocations;
  return base;
}

void FakeGpu::release(void* base) {
  --live_allocations;
  cpu_.release(base);
}

std::string FakeGpu::compile(const ir::Function& program) {
  if (refuses_programs) throw Error(ErrorCode::compile_failure, "the compiler refused");
  return cpu_.compile(program);
}

device::Device& FakeGpu::present() const {
  if (lost) throw Error(ErrorCode::device_failure, "the device was lost");
  return cpu_;
}

}  // namespace cellwise::runtime
