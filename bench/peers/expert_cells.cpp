// Element-wise kernels and stencils as an expert writes them for x86-64.
#include "peers/simd.hpp"
#include "problem.hpp"

namespace bench {
namespace {

using namespace simd;

/// One pass, with stores that bypass the cache. The last vector may spill into the buffers' slack.
double chain(const Problem& problem) {
  const std::int64_t count = std::int64_t{problem.size[0]} * problem.size[0];
  const float* a = problem.in(0);
  const float* b = problem.in(1);
  const float* c = problem.in(2);
  const float* d = problem.in(3);
  float* out = problem.out();
  return least_seconds([=] {
#pragma omp parallel for
    for (std::int64_t i = 0; i < count; i += width) {
      const Floats value = (load(a + i) + load(b + i)) * load(c + i) * load(d + i);
      stream_aligned(out + i, greatest(value, Floats{}));
    }
  });
}

void relax_row(float* out, const float* up, const float* row, const float* down,
               const float* source, int n) {
  const auto relax = [=](int x) {
    const Floats around = load(row + x - 1) + load(row + x + 1) + load(up + x) + load(down + x);
    store(out + x, (around + load(source + x)) * 0.25F);
  };
#pragma GCC unroll 4
  for (int x = 0; x < n - width; x += width) relax(x);
  relax(n - width);
  out[0] = row[0];
  out[n - 1] = row[n - 1];
}

/// A wavefront down each thread's band runs several sweeps, each with three rows in cache.
double jacobi(const Problem& problem) {
  constexpr int most = 8;
  const int n = problem.size[0];
  const int sweeps = problem.size[1];
  const int passes = (sweeps + most - 1) / most;
  const std::int64_t pitch = (n + 31) / 16 * 16;
  const Buffer other(std::int64_t{n} * n);
  const Buffer windows(pitch * 3 * most * omp_get_max_threads());
  return least_seconds([&] {
    const float* from = problem.in(0);
    for (int pass = 0; pass < passes; ++pass) {
      float* to = (passes - pass) % 2 == 1 ? problem.out() : other.data();
      const int depth = std::min(most, sweeps - pass * most);
#pragma omp parallel
      {
        const auto [first, last] = my_share(n);
        float* window = windows.data() + pitch * 3 * most * omp_get_thread_num();
        const auto written = [&](int sweep, std::int64_t y) {
          return sweep == depth - 1 ? to + y * n : window + (3 * sweep + y % 3) * pitch;
        };
        const auto read = [&](int sweep, std::int64_t y) -> const float* {
          return sweep == 0 ? from + y * n : written(sweep - 1, y);
        };
        for (std::int64_t wave = first - depth + 1; wave < last + depth - 1; ++wave) {
          for (int sweep = 0; sweep < depth; ++sweep) {
            const std::int64_t y = wave - sweep;
            const int later = depth - 1 - sweep;
            if (y < 0 || y >= n || y < first - later || y >= last + later) continue;
            if (y > 0 && y < n - 1) {
              relax_row(written(sweep, y), read(sweep, y - 1), read(sweep, y), read(sweep, y + 1),
                        problem.in(1) + y * n, n);
            } else {
              std::copy_n(read(sweep, y), n, written(sweep, y));
            }
          }
        }
      }
      from = to;
    }
  });
}

/// Four vectors at once hide the latency of each one's chain of multiplies.
double mandelbrot(const Problem& problem) {
  constexpr int ways = 4;
  const int n = problem.size[0];
  const float pitch = 3.0F / static_cast<float>(n);
  float* out = problem.out();
  Floats ramp;
  for (int lane = 0; lane < width; ++lane) ramp[lane] = static_cast<float>(lane);
  return least_seconds([=] {
#pragma omp parallel for schedule(dynamic, 2)
    for (int y = 0; y < n; ++y) {
      const float ci = static_cast<float>(y) * pitch - 1.5F;
      for (int next = 0; next < n; next += ways * width) {
        const int x = std::min(next, n - ways * width);
        Floats cr[ways];
        Floats zr[ways]{};
        Floats zi[ways]{};
        Ints counts[ways]{};
        for (int w = 0; w < ways; ++w)
          cr[w] = (ramp + static_cast<float>(x + w * width)) * pitch - 2;
        for (int round = 0; round < 256; ++round) {
          Ints alive{};
          for (int w = 0; w < ways; ++w) {
            const Ints bounded = zr[w] * zr[w] + zi[w] * zi[w] <= 4;
            counts[w] -= bounded;
            alive |= bounded;
            const Floats doubled = zr[w] + zr[w];
            zr[w] = zr[w] * zr[w] + (cr[w] - zi[w] * zi[w]);
            zi[w] = doubled * zi[w] + ci;
          }
          if (!any(alive)) break;
        }
        for (int w = 0; w < ways; ++w) {
          store(out + y * n + x + w * width, __builtin_convertvector(counts[w], Floats));
        }
      }
    }
  });
}

/// Eight vectors of sums in registers; the two columns at each side are done apart.
double convolution(const Problem& problem) {
  constexpr int ways = 8;
  const int n = problem.size[0];
  const float* image = problem.in(0);
  const float* weights = problem.in(1);
  float* out = problem.out();
  return least_seconds([=] {
#pragma omp parallel for
    for (int y = 0; y < n; ++y) {
      const float* rows[5];
      for (int j = 0; j < 5; ++j) rows[j] = image + std::clamp(y + j - 2, 0, n - 1) * n;
      for (int next = 0; next < n - 4; next += ways * width) {
        const int left = std::min(next, n - 4 - ways * width);
        Floats sums[ways]{};
#pragma GCC unroll 1
        for (int j = 0; j < 5; ++j) {
          for (int i = 0; i < 5; ++i) {
            const float weight = weights[5 * j + i];
            for (int w = 0; w < ways; ++w) sums[w] += load(rows[j] + left + i + w * width) * weight;
          }
        }
        for (int w = 0; w < ways; ++w) store(out + y * n + left + 2 + w * width, sums[w]);
      }
      for (const int x : {0, 1, n - 2, n - 1}) {
        float sum = 0;
        for (int tap = 0; tap < 25; ++tap) {
          sum += rows[tap / 5][std::clamp(x + tap % 5 - 2, 0, n - 1)] * weights[tap];
        }
        out[y * n + x] = sum;
      }
    }
  });
}

Limits limits() {
  constexpr int chains = 12;
  constexpr int rounds = 1 << 18;
  constexpr std::int64_t count = 1 << 24;
  const Buffer from = Buffer::uniform(count);
  const Buffer to(count);
  const double computing = least_seconds([&] {
#pragma omp parallel
    {
      Floats values[chains];
      for (int i = 0; i < chains; ++i) values[i] = load(from.data() + i * width);
      for (int round = 0; round < rounds; ++round) {
        for (Floats& value : values) value = value * 0.5F + 0.5F;
      }
      std::memcpy(to.data() + omp_get_thread_num() * chains * width, values, sizeof values);
    }
  });
  const double copying = least_seconds([in = from.data(), out = to.data()] {
#pragma omp parallel for
    for (std::int64_t i = 0; i < count; i += width) stream_aligned(out + i, load(in + i));
  });
  return {2.0 * width * chains * rounds * omp_get_max_threads() / computing, 8.0 * count / copying};
}

const bool limited = add_limits(Side::cpu, limits);
const bool added = add_peers({
    {"chain", "expert", Side::cpu, chain},
    {"jacobi", "expert", Side::cpu, jacobi},
    {"mandelbrot", "expert", Side::cpu, mandelbrot},
    {"convolution", "expert", Side::cpu, convolution},
});

}  // namespace
}  // namespace bench
