// A kernel that meets many shapes runs shared code at first, and its own once a shape repeats.
#include <cellwise/cellwise.hpp>
#include <random>

#include "fake_gpu.hpp"
#include "fixtures.hpp"

namespace cellwise {
namespace {

using Matrix = In<float, 2>;
using Grid = Array<float, 2>;
using Streams = runtime::OnDevice;
INSTANTIATE_TEST_SUITE_P(, Streams, testing::each_device(), testing::device_label);

Grid noise(std::int64_t rows, std::int64_t columns) {
  std::minstd_rand random(rows);
  std::vector<float> values(rows * columns);
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(random);
  return {values, {rows, columns}};
}

Float product(Cell cell, Matrix a, Matrix b) {
  Float sum = 0;
  for (auto k : range(a.cols())) sum += a(cell.y, k) * b(k, cell.x);
  return sum;
}

Float running_sum(Cell cell, Matrix a, Matrix /*b*/) {
  Float sum = 0;
  for (auto k : range(cell.y + 1)) sum += a(k, cell.x);
  return sum;
}

Float share_of_row(Cell cell, Matrix a, Matrix /*b*/) {
  Float sum = 0;
  for (auto k : range(a.cols())) sum += exp(a(cell.y, k));
  return exp(a(cell.y, cell.x)) / sum;
}

TEST_P(Streams, SharedAndOwnCodeGiveTheSameBits) {
  for (const auto function : {product, running_sum, share_of_row}) {
    const Kernel kernel = function;
    // Explaining plans a shape without compiling it.
    for (std::int64_t size = 2; size < 12; ++size) {
      kernel.explain({size, size}, noise(size, size), noise(size, size));
    }
    const std::int64_t size = device().capabilities().kind == plan::DeviceKind::cuda ? 777 : 77;
    const Grid a = noise(size, size + 10);
    const Grid b = noise(size + 10, size);
    const auto code = [&] { return kernel.code({size, size}, a, b); };
    const std::string shared_code = code();
    const std::vector<float> first = kernel({size, size}, a, b).to_vector();
    for (int run = 0; run < 100; ++run) kernel({size, size}, a, b).wait();
    EXPECT_TRUE(kernel({size, size}, a, b).to_vector() == first);
    EXPECT_TRUE(code() != shared_code);
  }
}

TEST(ProductStream, SettlesOnAFewPrograms) {
  const runtime::Scene scene(&runtime::FakeGpu::make());
  const Kernel kernel = product;
  std::minstd_rand random;
  const auto compiles_for = [&](int shapes) {
    const runtime::Since since;
    for (int shape = 0; shape < shapes; ++shape) {
      const auto size = [&] { return static_cast<std::int64_t>(70 + random() % 50); };
      const Grid a = noise(size(), size());
      const Grid b = noise(a.cols(), size());
      kernel({a.rows(), b.cols()}, a, b).wait();
    }
    return since(&runtime::Statistics::compiles);
  };
  compiles_for(60);
  EXPECT_LE(compiles_for(60), 6);
}

}  // namespace
}  // namespace cellwise
