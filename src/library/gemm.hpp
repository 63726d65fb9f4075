// C = alpha * op(A) * op(B) + beta * C, with the meaning that cellwise/gemm.hpp gives.
#pragma once

#include "library/library.hpp"

namespace cellwise::library {

struct Gemm {
  bool transpose_a, transpose_b;
  std::int64_t m, n, k;
  double alpha;
  std::int64_t lda, ldb;
  double beta;
  std::int64_t ldc;
};

/// Gives the new C. The arrays are all f32 or all f64.
Array gemm(const Gemm& job, const Array& a, const Array& b, const Array& c, Device device);
void gemm(const Gemm& job, Type type, const void* a, const void* b, void* c, Device device);

}  // namespace cellwise::library
