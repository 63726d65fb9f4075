// The twins of the wide set in CUDA C++: a thread for each cell, and the passes in a graph.
#include <cuda_runtime.h>

#include <algorithm>
#include <stdexcept>

#include "problem.hpp"
#include "wide/twins.hpp"

namespace bench::wide {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

std::shared_ptr<float> on_device(std::size_t bytes, const void* contents = nullptr) {
  float* data = nullptr;
  check(cudaMalloc(&data, bytes));
  if (contents != nullptr) check(cudaMemcpy(data, contents, bytes, cudaMemcpyDefault));
  return {data, cudaFree};
}

template <class T>
__global__ void run_cells(Frame frame, Extent extent, float* __restrict out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < extent.width && y < extent.height) {
    T::cell(frame, y, x, out + (y * extent.width + x) * extent.components);
  }
}

/// The seconds for one run of `enqueue`, from a graph of enough runs to hide the graph's launch.
double time_graph(int runs, const std::function<void(cudaStream_t)>& enqueue) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  for (int run = 0; run < runs; ++run) enqueue(stream);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&ready, graph, 0));
  const double seconds = least_seconds([&] {
    check(cudaGraphLaunch(ready, stream));
    check(cudaStreamSynchronize(stream));
  });
  cudaGraphExecDestroy(ready);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
  return seconds / runs;
}

template <class T>
double measure(const Problem& problem) {
  const int n = problem.size[0];
  std::vector<std::shared_ptr<float>> in;
  for (const Buffer& input : problem.inputs) in.push_back(on_device(input.bytes(), input.data()));
  const auto even = on_device(4 * spare_count<T>(n));
  const auto odd = on_device(4 * spare_count<T>(n));
  const auto out = on_device(problem.output.bytes());
  const double seconds = time_graph(std::max(32 / T::passes(n), 1), [&](cudaStream_t stream) {
    const auto launch = [&](const Frame& frame, Extent extent, float* to) {
      const dim3 block = extent.height == 1 ? dim3(256) : dim3(32, 8);
      const dim3 grid((extent.width + block.x - 1) / block.x,
                      (extent.height + block.y - 1) / block.y);
      run_cells<T><<<grid, block, 0, stream>>>(frame, extent, to);
    };
    run_passes<T>({in[0].get(), in[1].get(), in[2].get(), n, 0}, {even.get(), odd.get()}, out.get(),
                  launch);
  });
  check(cudaMemcpy(problem.out(), out.get(), problem.output.bytes(), cudaMemcpyDefault));
  return seconds;
}

const bool added = for_each_twin([](auto twin) {
  using T = decltype(twin);
  add_peers({{T::name, "CUDA per cell", Side::gpu, measure<T>}});
});

}  // namespace
}  // namespace bench::wide
