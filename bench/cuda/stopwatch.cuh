// What the CUDA peers share: device memory, launches over cells, and timing by replayed graphs.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "problem.hpp"

namespace bench::cuda {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

inline const cudaStream_t stream = cudaStreamPerThread;

class DeviceBuffer {
 public:
  explicit DeviceBuffer(std::size_t bytes) {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes));
    data_.reset(data, cudaFree);
  }
  explicit DeviceBuffer(const Buffer& host) : DeviceBuffer(host.bytes()) {
    check(cudaMemcpy(data(), host.data(), host.bytes(), cudaMemcpyHostToDevice));
  }

  template <class T = float>
  T* data() const {
    return static_cast<T*>(data_.get());
  }
  void read(const Buffer& host) const {
    check(cudaMemcpy(host.data(), data(), host.bytes(), cudaMemcpyDeviceToHost));
  }

 private:
  std::shared_ptr<void> data_;
};

template <class Cell>
__global__ void each_cell(float* out, int rows, int columns, Cell cell) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < columns && y < rows) out[y * columns + x] = cell(y, x);
}

/// Sets each element to `cell(y, x)`, with a thread for each.
template <class Cell>
void for_cells(float* out, int rows, int columns, Cell cell) {
  const dim3 group = rows == 1 ? dim3(256) : dim3(32, 8);
  const dim3 groups((columns + group.x - 1) / group.x, (rows + group.y - 1) / group.y);
  each_cell<<<groups, group, 0, stream>>>(out, rows, columns, cell);
}

/// The seconds that the launches made by `work` take. A graph repeats short work back to back.
inline double replayed_seconds(const std::function<void()>& work) {
  const auto run = [&] {
    work();
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
  };
  run();
  const auto start = std::chrono::steady_clock::now();
  run();
  const std::chrono::duration<double> once = std::chrono::steady_clock::now() - start;
  const int repeats = std::clamp(static_cast<int>(4e-3 / once.count()), 1, 1000);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  for (int i = 0; i < repeats; ++i) work();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&instance, graph));
  const double seconds = least_seconds([&] {
    check(cudaGraphLaunch(instance, stream));
    check(cudaStreamSynchronize(stream));
  });
  cudaGraphExecDestroy(instance);
  cudaGraphDestroy(graph);
  return seconds / repeats;
}

}  // namespace bench::cuda
