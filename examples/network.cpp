// Trains a network with one hidden layer to tell which points lie inside a circle. Each step is a
// chain of small kernels, and only the summed loss ever comes to the host.
#include <cellwise/cellwise.hpp>
#include <iostream>

namespace cw = cellwise;

using Matrix = cw::Array<float, 2>;
using In = cw::In<float, 2>;

constexpr int samples = 1024, hidden_units = 32, steps = 600;
constexpr float learning_rate = 2.0F / samples;

cw::Float sigmoid(const cw::Float& x) { return 1 / (1 + exp(-x)); }

const cw::Kernel noise = [](cw::Cell, cw::UInt64 seed) { return cw::Random(seed).normal(); };

const cw::Kernel label = [](cw::Cell cell, In points) {
  return cw::Float(hypot(points(cell.y, 0), points(cell.y, 1)) < 1.2);
};

// A layer's weights have a row for each input, and a last row of biases.
const cw::Kernel forward = [](cw::Cell cell, In inputs, In weights) {
  cw::Float sum = weights(inputs.cols(), cell.x);
  for (auto k : cw::range(inputs.cols())) sum += inputs(cell.y, k) * weights(k, cell.x);
  return sigmoid(sum);
};

// The cross-entropy of each sample, and its slope with respect to the last layer's sum.
const cw::Kernel judge = [](cw::Cell cell, In guesses, In labels) {
  const cw::Float guess = guesses(cell.y, 0), truth = labels(cell.y, 0);
  return std::tuple{-log(select(truth == 1, guess, 1 - guess)), guess - truth};
};

const cw::Kernel backward = [](cw::Cell cell, In slopes, In weights, In outputs) {
  cw::Float sum = 0;
  for (auto k : cw::range(slopes.cols())) sum += slopes(cell.y, k) * weights(cell.x, k);
  return sum * outputs(cell.y, cell.x) * (1 - outputs(cell.y, cell.x));
};

const cw::Kernel descend = [](cw::Cell cell, In weights, In inputs, In slopes) {
  cw::Float gradient = 0;
  for (auto i : cw::range(inputs.rows())) {
    gradient += select(cell.y < inputs.cols(), inputs(i, cell.y), 1) * slopes(i, cell.x);
  }
  return weights(cell.y, cell.x) - learning_rate * gradient;
};

int main() {
  const Matrix points = noise({samples, 2}, 1), labels = label({samples, 1}, points);
  Matrix first = noise({2 + 1, hidden_units}, 2), second = Matrix::zeros({hidden_units + 1, 1});

  float loss = 0;
  for (int step = 0; step <= steps; ++step) {
    const Matrix hidden = forward({samples, hidden_units}, points, first);
    const auto [losses, slopes] =
        judge({samples, 1}, forward({samples, 1}, hidden, second), labels);
    first = descend(first.shape(), first, points, backward(hidden.shape(), slopes, second, hidden));
    second = descend(second.shape(), second, hidden, slopes);
    if (step % 100 == 0) {
      loss = cw::sum(losses).item() / samples;
      std::cout << "step " << step << ": mean loss " << loss << '\n';
    }
  }
  // Guessing gives 0.69.
  return loss < 0.2 ? 0 : 1;
}
