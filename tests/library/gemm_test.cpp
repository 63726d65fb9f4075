#include <cmath>
#include <limits>
#include <random>

#include "support/api.hpp"

namespace {

using cw::testing::numbers;
using testing::Each;

using Gemm = cw::testing::WithEachDevice;

struct Job {
  int m, k, n;
  bool transpose_a = false, transpose_b = false;
  double alpha = 1, beta = 0;
  int padding = 0;
  bool on_host = true;
};

/// A matrix as it is stored, with NaN between its rows and nothing after the last.
template <class T>
struct Stored {
  Stored(int rows, int columns, bool transposed, int padding, int seed) : transposed(transposed) {
    if (transposed) std::swap(rows, columns);
    leading = columns + padding;
    values = numbers<T>(rows * columns > 0 ? rows * leading - padding : 0, seed, -999, 999, 1e-3);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (static_cast<int>(i % leading) >= columns) values[i] = NAN;
    }
  }
  T at(int row, int column) const {
    return values[transposed ? column * leading + row : row * leading + column];
  }

  bool transposed;
  int leading;
  std::vector<T> values;
};

/// The error may be twice that of the written loop, plus 4 ULP. Large results are sampled.
template <class T>
void expect_right(const Job& job) {
  const auto [m, k, n, transpose_a, transpose_b, wide_alpha, wide_beta, padding, on_host] = job;
  SCOPED_TRACE(testing::Message() << m << "x" << k << "x" << n << " transposes " << transpose_a
                                  << transpose_b << " alpha " << wide_alpha << " beta " << wide_beta
                                  << " padding " << padding << " host " << on_host);
  const auto alpha = static_cast<T>(wide_alpha), beta = static_cast<T>(wide_beta);
  const Stored<T> a(m, k, transpose_a, padding, 1), b(k, n, transpose_b, padding, 2);
  Stored<T> old(m, n, false, padding, 3);
  if (beta == 0) old.values.assign(old.values.size(), NAN);
  Stored<T> c = old;
  if (on_host) {
    cw::gemm(transpose_a, transpose_b, m, n, k, alpha, a.values.data(), a.leading, b.values.data(),
             b.leading, beta, c.values.data(), c.leading);
  } else {
    cw::Array result(c.values);
    cw::gemm(transpose_a, transpose_b, m, n, k, alpha, cw::Array(a.values), a.leading,
             cw::Array(b.values), b.leading, beta, result, c.leading);
    result.read(c.values);
  }

  for (std::size_t i = 0; i < c.values.size(); ++i) {
    ASSERT_EQ(std::isnan(c.values[i]), static_cast<int>(i % c.leading) >= n) << i;
  }
  long double error = 0, written_error = 0, norm = 0;
  for (int cell = m * n - 1; cell >= 0; cell -= m * n > 5000 ? 97 : 1) {
    const int y = cell / n, x = cell % n;
    long double exact = 0;
    T written = 0;
    for (int i = 0; i < k; ++i) {
      exact += static_cast<long double>(a.at(y, i)) * b.at(i, x);
      written += a.at(y, i) * b.at(i, x);
    }
    const T before = beta == 0 ? 0 : old.at(y, x);
    exact = alpha * exact + static_cast<long double>(beta) * before;
    error += std::pow(c.at(y, x) - exact, 2);
    written_error += std::pow(alpha * written + beta * before - exact, 2);
    norm += exact * exact;
  }
  EXPECT_LE(std::sqrt(error),
            2 * std::sqrt(written_error) + 4 * std::numeric_limits<T>::epsilon() * std::sqrt(norm));
}

TEST_P(Gemm, IsRightForEachTransposeOfDarknetsShapes) {
  for (Job job : {Job{10, 576, 75}, {17, 10, 10}, {1000, 10, 100}, {1000, 1000, 100}}) {
    for (const int transposes : {0, 1, 2, 3}) {
      job.transpose_a = (transposes & 1) != 0;
      job.transpose_b = (transposes & 2) != 0;
      job.beta = 1;
      expect_right<float>(job);
    }
  }
}

TEST_P(Gemm, IsRightForRandomShapesStridesAndFactors) {
  std::mt19937 random(6);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  constexpr std::array factors{0.0, 1.0, -0.75, 2.5};
  for (int round = 0; round < 16; ++round) {
    const Job job{1 + below(90),     1 + below(200), 1 + below(90),
                  below(2) == 0,     below(2) == 0,  factors[1 + below(3)],
                  factors[below(4)], below(3) * 3,   round % 2 == 0};
    round % 4 < 2 ? expect_right<float>(job) : expect_right<double>(job);
  }
}

TEST_P(Gemm, AcceptsZeroSizes) {
  for (const bool on_host : {true, false}) {
    for (const double beta : {0.0, 2.0}) {
      for (Job job : {Job{0, 4, 5}, {3, 0, 5}, {3, 4, 0}}) {
        job.beta = beta;
        job.padding = 1;
        job.on_host = on_host;
        expect_right<float>(job);
      }
    }
  }
}

TEST_P(Gemm, DoesNotReadWhatAZeroMultiplies) {
  const std::vector<float> nans(4, NAN);
  std::vector<float> c(4, 3);
  cw::gemm(false, false, 2, 2, 2, 0, nans.data(), 2, nans.data(), 2, 2, c.data(), 2);
  EXPECT_THAT(c, Each(6));
}

TEST_P(Gemm, LeavesOtherCopiesOfCAndItsParentAlone) {
  const cw::Array parent(std::vector<float>(12, 1), {4, 3});
  auto c = parent.slice(0, 1, 3);
  cw::gemm(false, false, 2, 2, 3, 1, c, 3, parent, 3, 1, c, 3);
  EXPECT_THAT(c.to_vector(), testing::ElementsAre(4, 4, 1, 4, 4, 1));
  EXPECT_THAT(parent.to_vector(), Each(1));
}

TEST_P(Gemm, IsRightWhenTheDeviceHoldsOnlyPartOfIt) {
  cw::set_memory_limit(1 << 20);
  expect_right<float>({611, 503, 407, true, false, 2.5, -0.75, 3});
  cw::set_memory_limit(0);
}

INSTANTIATE_TEST_SUITE_P(, Gemm, cw::testing::each_device(), cw::testing::device_label);

TEST(GemmArguments, AreChecked) {
  std::vector<float> host(12);
  float* const p = host.data();
  cw::Array array(host);
  EXPECT_ERROR(cw::gemm(false, false, 2, 3, 4, 1, p, 3, p, 3, 0, p, 3), "dimension of A is 3");
  EXPECT_ERROR(cw::gemm(false, true, 2, 3, 4, 1, p, 4, p, 3, 0, p, 3), "dimension of B is 3");
  EXPECT_ERROR(cw::gemm(false, false, 2, 3, 4, 1, p, 4, p, 3, 0, p, 2), "dimension of C is 2");
  EXPECT_ERROR(cw::gemm(false, false, -2, 3, 4, 1, p, 4, p, 3, 0, p, 3), "bad-shape");
  EXPECT_ERROR(cw::gemm(false, false, 2, 3, 4, 1, nullptr, 4, p, 3, 0, p, 3), "A is null");
  EXPECT_ERROR(cw::gemm(false, false, 2, 3, 4, 1, array, 4, array, 4, 0, array, 3),
               "needs 15 elements of B");
}

}  // namespace
