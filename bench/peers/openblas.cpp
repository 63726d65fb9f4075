#include <cblas.h>

#include "problem.hpp"

namespace bench {
namespace {

template <bool transpose_a, bool transpose_b>
double multiply(const Problem& problem) {
  const auto [m, k, n] = problem.product_sizes();
  // A small product is over before the clock has much to say.
  const int repeats = 1 + static_cast<int>(1e7 / m / k / n);
  const auto work = [&, m = m, k = k, n = n] {
    for (int i = 0; i < repeats; ++i) {
      cblas_sgemm(CblasRowMajor, transpose_a ? CblasTrans : CblasNoTrans,
                  transpose_b ? CblasTrans : CblasNoTrans, m, n, k, 1, problem.in(0),
                  transpose_a ? m : k, problem.in(1), transpose_b ? k : n, 0, problem.out(), n);
    }
  };
  return least_seconds(work) / repeats;
}

// It falls back to slow kernels on a processor that it does not know, which its name then shows.
const std::string name = std::string("OpenBLAS/") + openblas_get_corename();

const bool added = add_peers({
    {"product product-digits gemm-nn", name, Side::cpu, multiply<false, false>},
    {"gemm-nt", name, Side::cpu, multiply<false, true>},
    {"gemm-tn", name, Side::cpu, multiply<true, false>},
    {"gemm-tt", name, Side::cpu, multiply<true, true>},
});

}  // namespace
}  // namespace bench
