// Heat spreading through a plate whose surroundings stay at zero. The loop is a plain repeat of one
// small kernel; the runtime may run several sweeps for each pass over memory.
#include <cellwise/cellwise.hpp>
#include <cmath>
#include <iostream>
#include <numbers>

namespace cw = cellwise;

constexpr int n = 512, sweeps = 500;
constexpr float rate = 0.2F;
constexpr double frequency = 5 * std::numbers::pi / (n + 1);

int main() {
  const cw::Kernel wave = [](cw::Cell cell) {
    return cw::Float(sin((cell.x + 1) * frequency) * sin((cell.y + 1) * frequency));
  };
  const cw::Kernel diffuse(
      [](cw::Cell cell, cw::In<float, 2> u) {
        const auto at = [&](int dy, int dx) { return u(cell.y + dy, cell.x + dx); };
        return at(0, 0) + rate * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4 * at(0, 0));
      },
      {.boundary = cw::Boundary::zero});
  const cw::Kernel distance = [](cw::Cell cell, cw::In<float, 2> a, cw::In<float, 2> b,
                                 cw::Float factor) {
    return abs(a(cell.y, cell.x) - factor * b(cell.y, cell.x));
  };

  const cw::Array<float, 2> start = wave({n, n});
  const auto end = cw::iterate(start, sweeps, [&](const auto& u) { return diffuse({n, n}, u); });

  // A sine wave keeps its shape, and shrinks by a known factor in each sweep.
  const double decay = std::pow(1 - 4 * rate * (1 - std::cos(frequency)), sweeps);
  const float error = cw::max(distance({n, n}, end.state, start, static_cast<float>(decay))).item();
  std::cout << "after " << end.rounds << " sweeps the peak is " << cw::max(end.state).item()
            << ", and no cell is further than " << error << " from the exact solution\n";
  return error < 1e-5 ? 0 : 1;
}
