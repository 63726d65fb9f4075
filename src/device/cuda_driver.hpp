// The part of CUDA's driver API that we use, opened at run time. It is declared here so that the
// library builds without the toolkit.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/shared_library.hpp"

namespace cellwise::device::cuda {

enum class Status : int { success = 0, out_of_memory = 2, not_ready = 600 };

using Context = struct ContextHandle*;
using Module = struct ModuleHandle*;
using Kernel = struct KernelHandle*;
using Stream = struct StreamHandle*;
using Marker = struct MarkerHandle*;
using Graph = struct GraphHandle*;
using GraphInstance = struct GraphInstanceHandle*;
using Pointer = std::uint64_t;

enum class Property : int {
  max_threads = 1,
  multiprocessors = 16,
  l2_bytes = 38,
  major = 75,
  minor = 76,
  multiprocessor_shared_bytes = 81,
  max_shared_bytes = 97,
};

constexpr unsigned pin_mapped = 2;
constexpr unsigned stream_non_blocking = 1;
constexpr unsigned event_without_timing = 2;
constexpr int kernel_dynamic_shared_limit = 8;
constexpr int capture_relaxed = 2;

struct Driver {
  SharedLibrary library{"libcuda.so.1"};

  Status (*initialize)(unsigned) = library["cuInit"];
  Status (*version)(int*) = library["cuDriverGetVersion"];
  Status (*error_text)(Status, const char**) = library["cuGetErrorString"];
  Status (*device_count)(int*) = library["cuDeviceGetCount"];
  Status (*device)(int*, int) = library["cuDeviceGet"];
  Status (*device_name)(char*, int, int) = library["cuDeviceGetName"];
  Status (*device_memory)(std::size_t*, int) = library["cuDeviceTotalMem_v2"];
  Status (*device_property)(int*, Property, int) = library["cuDeviceGetAttribute"];
  Status (*retain_context)(Context*, int) = library["cuDevicePrimaryCtxRetain"];
  Status (*push_context)(Context) = library["cuCtxPushCurrent_v2"];
  Status (*pop_context)(Context*) = library["cuCtxPopCurrent_v2"];

  Status (*allocate)(Pointer*, std::size_t) = library["cuMemAlloc_v2"];
  Status (*free)(Pointer) = library["cuMemFree_v2"];
  Status (*pin)(void**, std::size_t, unsigned) = library["cuMemHostAlloc"];
  Status (*pinned_address)(Pointer*, void*, unsigned) = library["cuMemHostGetDevicePointer_v2"];
  Status (*upload)(Pointer, const void*, std::size_t, Stream) = library["cuMemcpyHtoDAsync_v2"];
  Status (*download)(void*, Pointer, std::size_t, Stream) = library["cuMemcpyDtoHAsync_v2"];
  Status (*copy)(Pointer, Pointer, std::size_t, Stream) = library["cuMemcpyDtoDAsync_v2"];
  Status (*fill)(Pointer, unsigned char, std::size_t, Stream) = library["cuMemsetD8Async"];

  Status (*load_module)(Module*, const void*) = library["cuModuleLoadData"];
  Status (*unload_module)(Module) = library["cuModuleUnload"];
  Status (*find_kernel)(Kernel*, Module, const char*) = library["cuModuleGetFunction"];
  Status (*configure_kernel)(Kernel, int, int) = library["cuFuncSetAttribute"];
  Status (*launch)(Kernel, unsigned groups, unsigned, unsigned, unsigned threads, unsigned,
                   unsigned, unsigned shared_bytes, Stream, void** arguments,
                   void**) = library["cuLaunchKernel"];

  Status (*create_stream)(Stream*, unsigned) = library["cuStreamCreate"];
  Status (*finish_stream)(Stream) = library["cuStreamSynchronize"];
  Status (*stream_waits)(Stream, Marker, unsigned) = library["cuStreamWaitEvent"];
  Status (*create_event)(Marker*, unsigned) = library["cuEventCreate"];
  Status (*destroy_event)(Marker) = library["cuEventDestroy_v2"];
  Status (*record_event)(Marker, Stream) = library["cuEventRecord"];
  Status (*query_event)(Marker) = library["cuEventQuery"];
  Status (*wait_for_event)(Marker) = library["cuEventSynchronize"];
  Status (*milliseconds_between)(float*, Marker, Marker) = library["cuEventElapsedTime"];

  Status (*begin_capture)(Stream, int) = library["cuStreamBeginCapture_v2"];
  Status (*end_capture)(Stream, Graph*) = library["cuStreamEndCapture"];
  Status (*destroy_graph)(Graph) = library["cuGraphDestroy"];
  Status (*instantiate)(GraphInstance*, Graph,
                        std::uint64_t) = library["cuGraphInstantiateWithFlags"];
  Status (*destroy_instance)(GraphInstance) = library["cuGraphExecDestroy"];
  Status (*launch_graph)(GraphInstance, Stream) = library["cuGraphLaunch"];
};

const Driver& driver();

/// Throws unless the status is success. `action` completes "CUDA could not ...".
void check(Status status, const char* action);

/// Makes a context current on this thread for a while, and then puts back the caller's own.
class Current {
 public:
  explicit Current(Context context) : pushed_(driver().push_context(context) == Status::success) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    Context popped = nullptr;
    if (pushed_) driver().pop_context(&popped);
  }

 private:
  bool pushed_;  // False once the driver has shut down, at the end of the process.
};

}  // namespace cellwise::device::cuda
