// The twins of the wide set in CUDA C++, with a thread for each cell.
#include "cuda/stopwatch.cuh"
#include "wide/twins.hpp"

namespace bench::wide {
namespace {

using cuda::DeviceBuffer;

template <class T>
__global__ void run_cells(Frame frame, Extent extent, float* __restrict out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < extent.width && y < extent.height) {
    T::cell(frame, y, x, out + (y * extent.width + x) * extent.components);
  }
}

template <class T>
void launch(const Frame& frame, Extent extent, float* out) {
  const dim3 group = extent.height == 1 ? dim3(256) : dim3(32, 8);
  const dim3 groups((extent.width + group.x - 1) / group.x, (extent.height + group.y - 1) / group.y);
  run_cells<T><<<groups, group, 0, cuda::stream>>>(frame, extent, out);
}

template <class T>
double measure(const Problem& problem) {
  const int n = problem.size[0];
  const std::vector<DeviceBuffer> in(problem.inputs.begin(), problem.inputs.end());
  const DeviceBuffer even(4 * spare_count<T>(n));
  const DeviceBuffer odd(4 * spare_count<T>(n));
  const DeviceBuffer out(problem.output.bytes());
  const double seconds = cuda::replayed_seconds([&] {
    run_passes<T>({in[0].data(), in[1].data(), in[2].data(), n, 0}, {even.data(), odd.data()},
                  out.data(), launch<T>);
  });
  out.read(problem.output);
  return seconds;
}

const bool added = for_each_twin([](auto twin) {
  using T = decltype(twin);
  add_peers({{T::name, "CUDA C++", Side::gpu, measure<T>}});
});

}  // namespace
}  // namespace bench::wide
