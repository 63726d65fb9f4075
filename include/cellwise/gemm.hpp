// C = alpha * op(A) * op(B) + beta * C, as in BLAS, for row-major matrices. op(A) is m by k and
// op(B) is k by n; a leading dimension is the distance between the rows of a matrix as it is
// stored.
//
// With beta = 0 the old C is not read, so it may hold NaN, and with alpha = 0 neither are A and B.
// What lies between the rows of C is left as it was.
#pragma once

#include <cstdint>

#include "cellwise/array.hpp"
#include "cellwise/device.hpp"

namespace cellwise {

/// On host memory. Returns when C has been written.
void gemm(bool transpose_a, bool transpose_b, std::int64_t m, std::int64_t n, std::int64_t k,
          float alpha, const float* a, std::int64_t lda, const float* b, std::int64_t ldb,
          float beta, float* c, std::int64_t ldc, Device device = {});
void gemm(bool transpose_a, bool transpose_b, std::int64_t m, std::int64_t n, std::int64_t k,
          double alpha, const double* a, std::int64_t lda, const double* b, std::int64_t ldb,
          double beta, double* c, std::int64_t ldc, Device device = {});

namespace detail {

AnyArray gemm(bool transpose_a, bool transpose_b, std::int64_t m, std::int64_t n, std::int64_t k,
              double alpha, const AnyArray& a, std::int64_t lda, const AnyArray& b,
              std::int64_t ldb, double beta, const AnyArray& c, std::int64_t ldc, Device device);

}  // namespace detail

/// On arrays of any rank, each taken as its elements in row-major order. `c` is assigned the
/// result, which stays on the device; other copies of the old `c` keep their values.
template <std::floating_point T, int RankA, int RankB, int RankC>
void gemm(bool transpose_a, bool transpose_b, std::int64_t m, std::int64_t n, std::int64_t k,
          std::type_identity_t<T> alpha, const Array<T, RankA>& a, std::int64_t lda,
          const Array<T, RankB>& b, std::int64_t ldb, std::type_identity_t<T> beta,
          Array<T, RankC>& c, std::int64_t ldc, Device device = {}) {
  c = Array<T, RankC>(detail::gemm(transpose_a, transpose_b, m, n, k, alpha, a.erased(), lda,
                                   b.erased(), ldb, beta, c.erased(), ldc, device));
}

}  // namespace cellwise
