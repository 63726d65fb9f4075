// A softmax along each row. As written, every cell finds its row's maximum and total for itself;
// the compiler does that work once for the row.
#include <algorithm>
#include <cellwise/cellwise.hpp>
#include <cmath>
#include <iostream>

namespace cw = cellwise;

int main() {
  const cw::Kernel softmax = [](cw::Cell cell, cw::In<float, 2> scores) {
    cw::Float greatest = -INFINITY, total = 0;
    for (auto k : cw::range(scores.cols())) greatest = max(greatest, scores(cell.y, k));
    for (auto k : cw::range(scores.cols())) total += exp(scores(cell.y, k) - greatest);
    return exp(scores(cell.y, cell.x) - greatest) / total;
  };
  const cw::Kernel noise = [](cw::Cell, cw::UInt64 seed) { return cw::Random(seed).normal() * 3; };

  constexpr int rows = 1024, cols = 1000;
  const cw::Array<float, 2> scores = noise({rows, cols}, 1);
  std::cout << softmax.explain(scores.shape(), scores);
  const std::vector<float> result = softmax(scores.shape(), scores).to_vector();

  const std::vector<float> host = scores.to_vector();
  double error = 0;
  for (int row = 0; row < rows * cols; row += cols) {
    double total = 0;
    for (int i = row; i < row + cols; ++i) total += std::exp(double{host[i]});
    for (int i = row; i < row + cols; ++i) {
      error += std::abs(result[i] - std::exp(double{host[i]}) / total) / rows;
    }
  }
  std::cout << "mean error of a row against float64: " << error << '\n';
  return error < 1e-5 ? 0 : 1;
}
