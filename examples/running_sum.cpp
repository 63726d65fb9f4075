// A running sum down each column. As written, every cell loops over all the rows above it; the
// compiler sees a scan, and reads each pixel once.
#include <cellwise/cellwise.hpp>
#include <cstdint>
#include <iostream>

namespace cw = cellwise;

int main() {
  const cw::Kernel running_sum = [](cw::Cell cell, cw::In<std::uint32_t, 2> pixels) {
    cw::UInt sum = 0;
    for (auto row : cw::range(cell.y + 1)) sum += pixels(row, cell.x);
    return sum;
  };

  constexpr int rows = 2048, cols = 2048;
  std::vector<std::uint32_t> host(rows * cols);
  for (std::uint32_t i = 0; i < host.size(); ++i) host[i] = i * 2654435761U >> 24;
  const cw::Array pixels(host, {rows, cols});

  std::cout << running_sum.explain(pixels.shape(), pixels);
  const std::vector<std::uint32_t> sums = running_sum(pixels.shape(), pixels).to_vector();

  for (int i = cols; i < rows * cols; ++i) host[i] += host[i - cols];
  std::cout << "the sums are " << (sums == host ? "exact" : "WRONG") << '\n';
  return sums == host ? 0 : 1;
}
