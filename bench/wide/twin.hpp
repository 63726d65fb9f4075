// The wide set: kernels as users write them, each with a twin in plain C++ that g++ and nvcc both
// compile. A twin is the same per-cell function, run over the same cells in the same passes.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define TWIN __host__ __device__ static inline
#else
#define TWIN static inline
#endif

namespace bench::wide {

/// The arguments of one pass. After the first pass, `a` is the output of the one before.
struct Frame {
  const float* __restrict a;
  const float* __restrict b;
  const float* __restrict c;
  int n;
  int pass;
};

struct Extent {
  int height = 1;
  int width = 1;
  int components = 1;
};

/// What a twin need not say. Its `cell(frame, y, x, out)` writes the cell's components.
struct Twin {
  static constexpr double tolerance = 1e-4;
  static int passes(int /*n*/) { return 1; }
  static int number(int pass) { return pass; }
  static Extent extent(int n, int /*pass*/) { return {n, n}; }
};

struct LineTwin : Twin {
  static Extent extent(int n, int /*pass*/) { return {1, n}; }
};

TWIN int clamped(int i, int n) { return i < 0 ? 0 : i >= n ? n - 1 : i; }
// Unlike fminf and fmaxf, these let g++ vectorise.
TWIN float lesser(float a, float b) { return a < b ? a : b; }
TWIN float greater(float a, float b) { return a > b ? a : b; }

}  // namespace bench::wide
