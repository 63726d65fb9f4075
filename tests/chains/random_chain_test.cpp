// Seeded random programs over a few variables.
#include <functional>

#include "chains/support.hpp"

namespace cellwise::testing {
namespace {

Float at(const Cell& cell, const Matrix& a) { return a(cell.y, cell.x); }

/// Each takes two squares of one size and a scalar, and gives another whose values stay small.
using Operation = std::function<Grid(const Grid&, const Grid&, float)>;

template <class Function>
Operation kernel_of(Function function, Boundary boundary = Boundary::error) {
  const Kernel kernel(function, {.boundary = boundary});
  return [kernel](const Grid& a, const Grid& b, float s) { return kernel(a.shape(), a, b, s); };
}

std::vector<Operation> operations() {
  const Operation mix =
      kernel_of([](Cell c, Matrix a, Matrix b, Float s) { return at(c, a) * s + at(c, b) / 2; });
  const Operation smooth =
      kernel_of([](Cell c, Matrix a, Matrix b,
                   Float s) { return (a(c.y, c.x - 1) + a(c.y + 1, c.x) + at(c, b)) * s / 3; },
                Boundary::clamp);
  const Operation squash =
      kernel_of([](Cell c, Matrix a, Matrix, Float s) { return tanh(at(c, a) * s); });
  const Kernel split = [](Cell c, Matrix a, Matrix b) {
    return std::tuple{at(c, a) * at(c, b), Int16(at(c, a) * 100)};
  };
  const Kernel look_up([](Cell c, Matrix a, In<std::int16_t, 2> i) { return a(c.y, i(c.y, c.x)); },
                       {.boundary = Boundary::wrap});
  const Kernel spread = [](Cell c, Matrix a, In<float> line) { return at(c, a) - line(c.x) / 64; };
  const Kernel tally = [](Cell c, Matrix a, Target<int> bins) {
    bins(Index(clamp(at(c, a), 0.0F, 1.0F) * 7)).add(1);
  };
  const Kernel weigh = [](Cell c, Matrix a, In<int> bins) {
    return at(c, a) / Float(bins(c.x % 8) + 1);
  };
  return {
      mix,
      smooth,
      squash,
      kernel_of([](Cell c, Matrix a, Matrix b, Float) { return at(c, a) * at(c, b); }),
      kernel_of([](Cell c, Matrix a, Matrix b, Float) { return max(at(c, a), at(c, b)) - 0.1F; }),
      kernel_of([](Cell c, Matrix, Matrix, Float s) { return Float(c.x % 3) * s; }),
      kernel_of([](Cell c, Matrix a, Matrix b, Float) { return a(c.y - 1, c.x) - b(c.y, c.x + 2); },
                Boundary::zero),
      // Fails for some data.
      kernel_of([](Cell c, Matrix a, Matrix b, Float) {
        return a(c.y, select(at(c, b) > 1.3F, Index(-1), c.x));
      }),
      [](const Grid& a, const Grid&, float) { return a.transposed(); },
      [](const Grid& a, const Grid&, float s) { return a.reversed(s > 0.5F ? 0 : 1); },
      [](const Grid& a, const Grid&, float s) { return softmax(a, s > 0.5F ? 0 : 1); },
      [=](const Grid& a, const Grid& b, float s) {
        return squash(cumsum(a, s > 0.5F ? 0 : 1), b, s);
      },
      [=](const Grid& a, const Grid& b, float s) { return squash(matmul(a, b), b, s); },
      [=](const Grid& a, const Grid& b, float s) {
        return spread(a.shape(), a, sum(b, s > 0.5F ? 0 : 1));
      },
      [=](const Grid& a, const Grid& b, float) { return std::get<0>(split(a.shape(), a, b)); },
      [=](const Grid& a, const Grid& b, float) {
        const auto [product, places] = split(a.shape(), a, b);
        return look_up(a.shape(), product, places);
      },
      [=](const Grid& a, const Grid& b, float) {
        return weigh(a.shape(), a, tally(a.shape(), b, Array<int>::zeros(8)));
      },
      [=](Grid a, const Grid& b, float s) {
        for (int i = 0; i < 5; ++i) a = smooth(a, b, s);
        return a;
      },
  };
}

/// What each read gave. A read that throws gives nothing.
std::vector<std::vector<float>> run_program(const std::vector<Operation>& known, unsigned seed) {
  std::mt19937 random(seed);
  const int side = std::array{19, 70, 128, 333}[random() % 4];
  std::vector<Grid> variables;
  for (unsigned i = 0; i < 4; ++i) variables.push_back(noise_grid(side, side, seed + i));
  const auto any = [&]() -> Grid& { return variables[random() % variables.size()]; };

  std::vector<std::vector<float>> reads;
  const auto read = [&](const Grid& grid) {
    try {
      reads.push_back(grid.to_vector());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_bounds) throw;
      reads.emplace_back();
    }
  };
  const Grid* last = &any();
  for (int statement = 0; statement < 10; ++statement) {
    const Operation& operation = known[random() % known.size()];
    const Grid& other = any();
    const Grid result = operation(*last, other, static_cast<float>(random() % 9 + 1) / 10);
    last = &(any() = result);
    switch (random() % 10) {
      case 0: read(any()); break;
      case 1: any() = noise_grid(side, side, random() % 100); break;
      case 2: last = &any(); break;
      default: break;
    }
  }
  read(*last);
  for (const Grid& variable : variables) read(variable);
  return reads;
}

using RandomChain = ChainTest;

TEST_P(RandomChain, GivesTheSameBitsFusedAndUnfused) {
  const unsigned programs = programs_to_run(device());
  const std::vector<Operation> known = operations();
  for (unsigned seed = 0; seed < programs; ++seed) {
    runtime::set_fusion(runtime::Fusion::off);
    const auto unfused = run_program(known, seed);
    runtime::set_fusion(runtime::Fusion::always);
    const auto fused = run_program(known, seed);
    for (std::size_t i = 0; i < fused.size(); ++i) {
      EXPECT_TRUE(same_bits(fused[i], unfused[i])) << "seed " << seed << ", read " << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomChain, each_device(), device_label);

}  // namespace
}  // namespace cellwise::testing
