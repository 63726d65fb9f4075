// The naive matrix product, written for one cell, at the speed of a tuned library.
#include <algorithm>
#include <cellwise/cellwise.hpp>
#include <chrono>
#include <cstdio>
#include <random>

namespace cw = cellwise;

constexpr int n = 2000;

std::vector<float> random_digits(int seed) {
  std::mt19937 random(seed);
  std::vector<float> digits(n * n);
  for (float& digit : digits) digit = static_cast<float>(random() % 10);
  return digits;
}

std::vector<double> times(const std::vector<float>& matrix, const std::vector<double>& vector) {
  std::vector<double> result(n);
  for (int y = 0; y < n; ++y) {
    for (int x = 0; x < n; ++x) result[y] += matrix[y * n + x] * vector[x];
  }
  return result;
}

// Checks every cell without redoing the product: C v must equal A (B v) for a random v. With whole
// numbers this small, both sides are exact.
bool is_product(const std::vector<float>& c, const std::vector<float>& a,
                const std::vector<float>& b, double factor) {
  std::mt19937 random(3);
  std::vector<double> v(n);
  for (double& element : v) element = static_cast<double>(1 + random() % 100'000);
  std::vector<double> expected = times(a, times(b, v));
  for (double& element : expected) element *= factor;
  return times(c, v) == expected;
}

int main() try {
  const cw::Kernel multiply = [](cw::Cell cell, cw::In<float, 2> a, cw::In<float, 2> b) {
    cw::Float sum = 0;
    for (auto k : cw::range(a.cols())) sum += a(cell.y, k) * b(k, cell.x);
    return sum;
  };
  const cw::Kernel scale = [](cw::Cell cell, cw::In<float, 2> a, cw::Float factor) {
    return a(cell.y, cell.x) * factor;
  };

  const cw::Device device = cw::Device::best();
  const std::vector<float> host_a = random_digits(1), host_b = random_digits(2);
  const cw::Array<float, 2> a(host_a, {n, n}, device), b(host_b, {n, n}, device);

  // The first run compiles the kernel.
  cw::Array<float, 2> c;
  double seconds = 1e9;
  for (int run = 0; run < 5; ++run) {
    const auto start = std::chrono::steady_clock::now();
    c = multiply({n, n}, a, b).wait();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    seconds = std::min(seconds, taken.count());
  }

  // The product is still on the device, and is scaled there.
  const cw::Array<float, 2> half = scale({n, n}, c, 0.5F);

  const bool is_right = is_product(half.to_vector(), host_a, host_b, 0.5) &&
                        is_product(c.to_vector(), host_a, host_b, 1);
  std::printf("device   %s (%s)\n", device.name().c_str(), device.model().c_str());
  std::printf("product  %d x %d in %.3f ms, %.0f GFLOP/s\n", n, n, seconds * 1e3,
              2e-9 * n * n * n / seconds);
  std::printf("check    the product and its scaled copy are %s\n", is_right ? "exact" : "WRONG");
  return is_right ? 0 : 1;
} catch (const cw::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
