// CLBlast, the peer of the product on OpenCL. It is opened at run time, and skipped if missing.
#include <stdexcept>

#include "device/opencl_driver.hpp"
#include "problem.hpp"

namespace bench {
namespace {

using cellwise::device::opencl::check;
using cellwise::device::opencl::cl;

double sgemm(const Problem& problem) {
  constexpr int row_major = 101;
  constexpr int as_is = 111;
  using Size = std::size_t;
  cellwise::device::SharedLibrary library("libclblast.so.1");
  int (*multiply)(int, int, int, Size, Size, Size, float, cl_mem, Size, Size, cl_mem, Size, Size,
                  float, cl_mem, Size, Size, cl_command_queue*, cl_event*) =
      library["CLBlastSgemm"];
  static const auto devices = cellwise::device::opencl::describe_devices();
  if (!library.complete() || devices.empty()) throw std::runtime_error("no CLBlast or no OpenCL");

  static cl_context context =
      cl().CreateContext(nullptr, 1, &devices[0].id, nullptr, nullptr, nullptr);
  static cl_command_queue queue = cl().CreateCommandQueue(context, devices[0].id, 0, nullptr);
  const auto on_device = [](const Buffer& host) {
    cl_int status = CL_SUCCESS;
    cl_mem buffer =
        cl().CreateBuffer(context, CL_MEM_COPY_HOST_PTR, host.bytes(), host.data(), &status);
    check(status, "allocate memory");
    return std::shared_ptr<std::remove_pointer_t<cl_mem>>(buffer, cl().ReleaseMemObject);
  };
  const auto a = on_device(problem.inputs[0]);
  const auto b = on_device(problem.inputs[1]);
  const auto c = on_device(Buffer(std::ssize(problem.output.span())));
  const auto [m, k, n] = problem.product_sizes();
  const auto run = [&, m = m, k = k, n = n] {
    check(multiply(row_major, as_is, as_is, m, n, k, 1, a.get(), 0, k, b.get(), 0, n, 0, c.get(), 0,
                   n, &queue, nullptr),
          "run CLBlast");
    check(cl().Finish(queue), "finish its work");
  };
  run();
  const double seconds = least_seconds(run);
  check(cl().EnqueueReadBuffer(queue, c.get(), CL_TRUE, 0, problem.output.bytes(), problem.out(), 0,
                               nullptr, nullptr),
        "download");
  return seconds;
}

const bool added = add_peers({{"product", "CLBlast", Side::gpu, sgemm, true}});

}  // namespace
}  // namespace bench
