#include <utility>

#include "chains/support.hpp"

namespace cellwise::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Sweeps : public ChainTest {
 protected:
  template <class State, class Step>
  static Outcome repeat(const State& start, int sweeps, const Step& step) {
    return expect_same_bits_fused([&] {
      State state = start;
      for (int i = 0; i < sweeps; ++i) state = step(state);
      return state;
    });
  }

  template <class State, class Step>
  static void expect_tiled(const State& start, int sweeps, const Step& step) {
    const Outcome outcome = repeat(start, sweeps, step);
    EXPECT_THAT(outcome.explanation, HasSubstr("sweeps in tiles"));
    EXPECT_LT(outcome.launches, sweeps) << outcome.explanation;
  }
};

Float around(const Cell& c, const Matrix& u) {
  return u(c.y, c.x - 1) + u(c.y, c.x + 1) + u(c.y - 1, c.x) + u(c.y + 1, c.x);
}

Bool on_edge(const Cell& c) {
  return (c.x == 0) | (c.y == 0) | (c.x == c.width() - 1) | (c.y == c.height() - 1);
}

TEST_P(Sweeps, TilesJacobiAtAnySizeAndCount) {
  const Kernel jacobi = [](Cell c, Matrix u, Matrix q, Float weight) {
    finish_if(on_edge(c), u(c.y, c.x));
    return weight * (around(c, u) + q(c.y, c.x));
  };
  for (const auto& [rows, cols, sweeps] : {std::array{16, 17, 3}, {301, 523, 37}, {40, 9001, 20}}) {
    const Grid q = noise_grid(rows, cols, 1);
    expect_tiled(noise_grid(rows, cols), sweeps,
                 [&](const Grid& u) { return jacobi(u.shape(), u, q, 0.249F); });
  }
}

TEST_P(Sweeps, ChecksNoReadThatASelectDiscards) {
  const Kernel branching = [](Cell c, Matrix u) {
    finish_if(on_edge(c), u(c.y, c.x));
    return 0.25F * around(c, u);
  };
  const Kernel selecting = [](Cell c, Matrix u) {
    return select(on_edge(c), u(c.y, c.x), 0.25F * around(c, u));
  };
  const Kernel leaking = [](Cell c, Matrix u) {
    return select(c.x == 0, u(c.y, c.x), 0.25F * around(c, u));
  };
  const Grid start = noise_grid(40, 50);
  const auto launches = [&](const auto& kernel) {
    return repeat(start, 8, [&](const Grid& u) { return kernel(u.shape(), u); }).launches;
  };
  EXPECT_EQ(launches(selecting), launches(branching));
  EXPECT_THROW(leaking(start.shape(), start).wait(), Error);
}

TEST_P(Sweeps, ReadsZeroPastAnEdgeThatASelectLetsThrough) {
  const Kernel open_sided(
      [](Cell c, Matrix u) { return select(c.x == 0, u(c.y, c.x), 0.25F * around(c, u)); },
      {.boundary = Boundary::zero});
  expect_tiled(noise_grid(40, 50), 8, [&](const Grid& u) { return open_sided(u.shape(), u); });
}

TEST_P(Sweeps, FollowsEachBoundaryRule) {
  const Kernel lopsided = [](Cell c, Matrix u) {
    return 0.3F * u(c.y - 2, c.x + 1) + 0.5F * u(c.y + 1, c.x - 2) + 0.2F * u(c.y, c.x);
  };
  for (const Boundary rule : {Boundary::zero, Boundary::clamp, Boundary::mirror, Boundary::wrap}) {
    SCOPED_TRACE(static_cast<int>(rule));
    const auto kernel = lopsided.with({.boundary = rule});
    expect_tiled(noise_grid(75, 131), 9, [&](const Grid& u) { return kernel(u.shape(), u); });
  }
}

TEST_P(Sweeps, TilesLifeOnATorusOfBytes) {
  const Kernel life = [](Cell c, In<std::uint8_t, 2> board) {
    Int alive = 0;
    for (auto j : range(-1, 2)) {
      for (auto i : range(-1, 2)) {
        alive += board((c.y + j + c.height()) % c.height(), (c.x + i + c.width()) % c.width());
      }
    }
    return UInt8((alive == 3) | ((alive == 4) & (board(c.y, c.x) == 1)));
  };
  std::vector<std::uint8_t> cells;
  for (const float value : noise(64 * 100, 0)) cells.push_back(value > 0.3F ? 1 : 0);
  expect_tiled(Array(cells, {64, 100}), 12,
               [&](const auto& board) { return life(board.shape(), board); });
}

TEST_P(Sweeps, TilesFlatIndices) {
  const Kernel flat = [](Cell c, Matrix u) {
    const Index i = c.y * c.width() + c.x;
    Float value = u[i];
    if_(!on_edge(c), [&] { value = 0.25F * (u[i - 1] + u[i + 1] + u[i - c.width()] + u[i]); });
    return value;
  };
  expect_tiled(noise_grid(50, 70), 8, [&](const Grid& u) { return flat(u.shape(), u); });
}

TEST_P(Sweeps, TilesAGridThatIsStoredAsALine) {
  const Kernel flat = [](Cell c, In<float> u) {
    const Index x = c.x % 70;
    const Index y = c.x / 70;
    finish_if((x == 0) | (x == 69), u(c.x));
    return 0.3F * (u(c.x - 1) + u(c.x + 1) + u((y + 1) % 50 * 70 + x));
  };
  expect_tiled(Array(noise(50 * 70, 0)), 8, [&](const auto& u) { return flat(u.shape(), u); });
}

TEST_P(Sweeps, TilesALine) {
  const Kernel heat([](Cell c, In<float> u) { return (u(c.x - 1) + u(c.x) + u(c.x + 1)) / 3; },
                    {.boundary = Boundary::clamp});
  expect_tiled(Array(noise(70001, 0)), 30, [&](const auto& u) { return heat(u.shape(), u); });
}

TEST_P(Sweeps, TilesVectors) {
  const Kernel wave(
      [](Cell c, In<Vec<float, 2>, 2> s) {
        const Float now = s(c.y, c.x)[0];
        const Float pull = s(c.y, c.x - 1)[0] + s(c.y + 1, c.x)[0] - 2 * now;
        return Float2{2 * now - s(c.y, c.x)[1] + 0.1F * pull, now};
      },
      {.boundary = Boundary::zero});
  const Kernel pair = [](Cell c, Matrix u) { return Float2{u(c.y, c.x), u(c.y, c.x)}; };
  expect_tiled(pair({45, 67}, noise_grid(45, 67)).wait(), 7,
               [&](const auto& s) { return wave(s.shape(), s); });
}

TEST_P(Sweeps, TilesTwoFieldsThatTwoKernelsAdvance) {
  const Kernel react(
      [](Cell c, Matrix own, Matrix other, Float rate) {
        return 0.2F * around(c, own) + rate * own(c.y, c.x) * other(c.y, c.x);
      },
      {.boundary = Boundary::clamp});
  const Kernel both = [](Cell c, Matrix u, Matrix v) { return u(c.y, c.x) - v(c.y, 66 - c.x); };
  const Grid first_u = noise_grid(45, 67, 1);
  const Grid first_v = noise_grid(45, 67, 2);
  const Kernel drain(
      [](Cell c, Matrix own, Matrix other) { return 0.22F * around(c, own) - other(c.y, c.x) / 9; },
      {.boundary = Boundary::clamp});
  const Outcome outcome = expect_same_bits_fused([&] {
    Grid u = first_u;
    Grid v = first_v;
    for (int i = 0; i < 10; ++i) {
      std::tie(u, v) = std::tuple{react(u.shape(), u, v, 0.1F), drain(u.shape(), v, u)};
    }
    return both(u.shape(), u, v);
  });
  EXPECT_THAT(outcome.explanation, HasSubstr("sweeps in tiles"));
}

TEST_P(Sweeps, TilesAWaveThatLooksTwoStepsBack) {
  const Kernel wave(
      [](Cell c, Matrix u, Matrix before) {
        return 1.6F * u(c.y, c.x) - before(c.y, c.x) + 0.1F * around(c, u);
      },
      {.boundary = Boundary::mirror});
  const std::array start{noise_grid(45, 67, 1), noise_grid(45, 67, 2)};
  const Outcome outcome = expect_same_bits_fused([&] {
    auto [u, before] = start;
    for (int i = 0; i < 17; ++i) before = std::exchange(u, wave(u.shape(), u, before));
    return u;
  });
  EXPECT_THAT(outcome.explanation, HasSubstr("17 sweeps in tiles"));
}

TEST_P(Sweeps, TilesStencilsThatTakeTurns) {
  // The array between the two has another type, and is no part of the state between cycles.
  const Kernel across([](Cell c, Matrix u) { return Double(u(c.y, c.x - 1)) + u(c.y, c.x + 1); },
                      {.boundary = Boundary::clamp});
  const Kernel down(
      [](Cell c, In<double, 2> t, Matrix u) {
        return Float(t(c.y - 1, c.x) + t(c.y + 1, c.x)) * 0.2F + 0.19F * u(c.y, c.x);
      },
      {.boundary = Boundary::zero});
  expect_tiled(noise_grid(90, 150), 11,
               [&](const Grid& u) { return down(u.shape(), across(u.shape(), u), u); });
}

TEST_P(Sweeps, EndsARunAtAStateThatIsReadLater) {
  const Kernel smooth([](Cell c, Matrix u) { return around(c, u) * 0.24F; },
                      {.boundary = Boundary::clamp});
  const Kernel less = [](Cell c, Matrix a, Matrix b) { return a(c.y, c.x) - b(c.y, 0); };
  const Grid start = noise_grid(20, 30);
  const Outcome outcome = expect_same_bits_fused([&] {
    Grid u = start;
    Grid early;
    for (int i = 1; i <= 10; ++i) {
      u = smooth(u.shape(), u);
      if (i == 4) early = u;
    }
    return less(u.shape(), early, u);
  });
  EXPECT_THAT(outcome.explanation, HasSubstr("4 sweeps in tiles"));
  EXPECT_THAT(outcome.explanation, HasSubstr("6 sweeps in tiles"));
}

TEST_P(Sweeps, LeavesReadsThatRunIntoTheNextRowOrFarAway) {
  const Kernel next_row([](Cell c, Matrix u) { return u[c.y * c.width() + c.x + 1] * 0.9F; },
                        {.boundary = Boundary::zero});
  const Kernel far = [](Cell c, Matrix u) { return u(c.y, c.x) * 0.5F + u(c.y, 0) * 0.4F; };
  const Grid start = noise_grid(20, 30);
  EXPECT_THAT(repeat(start, 4, [&](const Grid& u) { return next_row(u.shape(), u); }).explanation,
              Not(HasSubstr("sweeps in tiles")));
  EXPECT_THAT(repeat(start, 4, [&](const Grid& u) { return far(u.shape(), u); }).explanation,
              HasSubstr("far from its cell"));
}

TEST_P(Sweeps, StillReportsAReadPastTheEdge) {
  const Kernel unguarded = [](Cell c, Matrix u) { return around(c, u); };
  Grid u = noise_grid(20, 30);
  for (int i = 0; i < 5; ++i) u = unguarded(u.shape(), u);
  EXPECT_THROW(u.wait(), Error);
}

INSTANTIATE_TEST_SUITE_P(, Sweeps, each_device(), device_label);

}  // namespace
}  // namespace cellwise::testing
