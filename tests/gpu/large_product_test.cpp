// Products as users call them, at sizes that only a card finishes quickly.
#include <random>

#include "chains/support.hpp"
#include "runtime/devices.hpp"

namespace cellwise::testing {
namespace {

using LargeProduct = ChainTest;

Float product_cell(Cell cell, Matrix a, Matrix b) {
  Float sum = 0;
  for (auto k : range(a.cols())) sum += a(cell.y, k) * b(k, cell.x);
  return sum;
}

// Enough shapes that the runtime may start to share programs between them.
TEST_P(LargeProduct, AStreamOfShapesIsExactOnWholeNumbers) {
  std::mt19937 engine(1);
  const auto below = [&](int limit) { return static_cast<int>(engine() % limit); };
  std::vector<float> numbers(2000 * 2000);
  for (float& number : numbers) number = static_cast<float>(below(601) - 300);
  std::vector<float> digits(numbers.size());
  for (float& digit : digits) digit = static_cast<float>(below(10));
  const Array<float> a(numbers);
  const Array<float> b(digits);

  for (int turn = 0; turn < 24; ++turn) {
    const int most = turn % 3 == 2 ? 300 : 1900;
    const int m = most / 2 + below(most / 2);
    const int k = most / 4 + below(most / 2);
    const int n = most / 2 + below(most / 2);
    const bool transpose = turn >= 18;
    const int lda = (transpose ? m : k) + below(3);
    Array<float> c = b;
    gemm(transpose, false, m, n, k, 2, a, lda, b, n, -1, c, n + 1);
    const std::vector<float> found = c.to_vector();
    for (int sample = 0; sample < 500; ++sample) {
      const int y = sample % 5 == 0 ? m - 1 : below(m);
      const int x = sample % 7 == 0 ? n - below(2) : below(n);
      double expected = digits[y * (n + 1) + x];
      if (x < n) expected = -expected;
      for (int i = 0; i < k && x < n; ++i) {
        expected += 2 * numbers[transpose ? i * lda + y : y * lda + i] * digits[i * n + x];
      }
      ASSERT_EQ(found[y * (n + 1) + x], expected) << m << " x " << k << " x " << n;
    }
  }
}

TEST_P(LargeProduct, FusionChangesNoBit) {
  const Kernel multiply = product_cell;
  const Kernel scale = [](Cell cell, Matrix a) { return a(cell.y, cell.x) * 0.03F; };
  const Kernel squash = [](Cell cell, Matrix a) { return tanh(a(cell.y, cell.x)); };
  for (const int n : {500, 1030, 1600}) {
    const Grid a = noise_grid(n, n - 99, 1);
    const Grid b = noise_grid(n - 99, n, 2);
    expect_same_bits_fused(
        [&] { return squash({n, n}, multiply({n, n}, scale(a.shape(), a), b.reversed(0))); });
  }
}

TEST_P(LargeProduct, ReachesCellsPastTwoToThe31) {
  if (runtime::find_device(GetParam()).capabilities().max_allocation_bytes < std::int64_t{16}
                                                                                 << 30) {
    GTEST_SKIP() << "the card is too small";
  }
  constexpr int n = 47001;
  constexpr int depth = 128;
  const Kernel multiply = product_cell;
  const Kernel ramp = [](Cell cell) { return Float(cell.y % 1000); };
  const Grid a = ramp({n, depth});
  const Grid c = multiply({n, n}, a, ramp({depth, n})).wait();
  for (const int y : {999, 45700, n - 2}) {
    const int expected = y % 1000 * (depth * (depth - 1) / 2);
    EXPECT_THAT(c.slice(0, y, y + 1).to_vector(), ::testing::Each(static_cast<float>(expected)));
  }
}

INSTANTIATE_TEST_SUITE_P(, LargeProduct, ::testing::Values("cuda"), device_label);

}  // namespace
}  // namespace cellwise::testing
