#pragma once

#include <cstddef>
#include <memory>

#include "ir/function.hpp"
#include "plan/capabilities.hpp"

namespace cellwise::device {

/// A place in device memory. `base` is a pointer, or OpenCL's handle.
struct Address {
  void* base = nullptr;
  std::int64_t offset = 0;  ///< In bytes. Negative when a launch sees a window of an array.
  friend bool operator==(const Address&, const Address&) = default;
};

/// Host memory that kernels can use in place.
struct Mapped {
  std::byte* host = nullptr;
  Address address;
};

/// Work on one queue runs in order. A CPU runs it before the call returns.
enum class Queue : std::uint8_t { compute, upload, download };

/// A point in a queue.
class Event {
 public:
  virtual ~Event() = default;
  virtual bool done() = 0;
  virtual void wait() = 0;
  /// Both must have been recorded as timed, and be done.
  virtual double seconds_since(Event& earlier) = 0;
};

/// A loaded program.
class Executable {
 public:
  virtual ~Executable() = default;
};

struct Launch {
  const Executable* executable = nullptr;
  std::int64_t groups = 1;
  std::span<const Address> memories;       ///< One for each global memory of the program, in order.
  std::span<const std::uint64_t> scalars;  ///< Scalar::bits, by the slot of each `argument`.
  /// Roughly how many operations it performs: a CPU keeps little work on the calling thread.
  double work = 0;
};

/// Launches prepared to run again, with the same arguments, at less cost than one by one.
class Recording {
 public:
  virtual ~Recording() = default;
  virtual void replay() = 0;
};

/// Any thread may call any method. Failures are thrown as Error.
class Device {
 public:
  virtual ~Device() = default;

  /// As users name it: "cpu", "cuda:0" or "opencl:1".
  virtual const std::string& name() const = 0;
  virtual const plan::Capabilities& capabilities() const = 0;

  /// Aligned to 256 bytes; null if there is no room. Pooling is the runtime's job. Allocating
  /// counts as work on the compute queue: another queue must wait for it before using the memory.
  virtual void* allocate(std::int64_t bytes) = 0;
  virtual void release(void* base) = 0;
  /// Kept for the life of the process. Null if the device has no such memory.
  virtual Mapped map_host_memory(std::int64_t /*bytes*/) { return {}; }

  /// The host memory may be changed as soon as this returns.
  virtual void upload(Address to, const void* from, std::int64_t bytes, Queue queue) = 0;
  /// Returns when the data has arrived.
  virtual void download(void* to, Address from, std::int64_t bytes, Queue queue) = 0;
  virtual void copy(Address to, Address from, std::int64_t bytes) = 0;
  virtual void zero(Address to, std::int64_t bytes) = 0;

  /// Everything but the program that decides what `compile` gives, for cache keys.
  virtual std::string compiler_identity() const = 0;
  /// The generated code, for people.
  virtual std::string source(const ir::Function& program) = 0;
  /// Bytes that `load` accepts, also in another process. They serve any number of groups and any
  /// shapes of global memory: a back end looks at neither.
  virtual std::string compile(const ir::Function& program) = 0;
  virtual std::unique_ptr<Executable> load(const ir::Function& program,
                                           const std::string& binary) = 0;

  virtual void launch(const Launch& launch) = 0;
  /// Copies the arguments, and runs nothing. The executables must outlive the recording.
  virtual std::unique_ptr<Recording> record(std::span<const Launch> launches) = 0;

  virtual std::shared_ptr<Event> mark(Queue queue, bool timed) = 0;
  /// Makes later work on the queue wait for the event.
  virtual void wait_for(Event& event, Queue queue) = 0;
  virtual void finish() = 0;
};

// Each opens its driver on first use. Devices live as long as the process.
Device& cpu_device();
/// Empty without a driver, a card or NVRTC.
std::span<Device* const> cuda_devices();
/// GPUs first.
std::span<Device* const> opencl_devices();

}  // namespace cellwise::device
