// Reductions, scans and contractions as an expert writes them for x86-64.
#include <cmath>

#include "peers/simd.hpp"
#include "problem.hpp"

namespace bench {
namespace {

using namespace simd;

/// Register tiles over a packed strip of the right operand. Ragged tiles overlap their neighbours.
double min_plus(const Problem& problem) {
  constexpr int tall = 5;
  constexpr int wide = 2;
  const int n = problem.size[0];
  const float* a = problem.in(0);
  const float* b = problem.in(1);
  float* out = problem.out();
  return least_seconds([=] {
#pragma omp parallel
    {
      std::vector<Floats> strip(wide * n);
#pragma omp for
      for (int column = 0; column < n; column += wide * width) {
        const int x = std::min(column, n - wide * width);
        for (int k = 0; k < n; ++k) std::memcpy(&strip[wide * k], b + k * n + x, wide * width * 4);
        for (int row = 0; row < n; row += tall) {
          const int y = std::min(row, n - tall);
          Floats tile[tall][wide];
          for (auto& line : tile) std::fill_n(line, wide, splat(INFINITY));
          for (int k = 0; k < n; ++k) {
            for (int i = 0; i < tall; ++i) {
              for (int j = 0; j < wide; ++j) {
                tile[i][j] = least(tile[i][j], strip[wide * k + j] + a[(y + i) * n + k]);
              }
            }
          }
          for (int i = 0; i < tall; ++i) {
            for (int j = 0; j < wide; ++j) store(out + (y + i) * n + x + j * width, tile[i][j]);
          }
        }
      }
    }
  });
}

/// Each thread walks down its own columns, with their totals in cache.
double running_sum(const Problem& problem) {
  const std::int64_t n = problem.size[0];
  const auto* in = problem.in<std::uint32_t>(0);
  auto* out = problem.out<std::uint32_t>();
  return least_seconds([=] {
#pragma omp parallel
    {
      const auto [first, last] = my_share(n, 16);
      const std::int64_t vectors = (last - first) / width;
      std::vector<Ints> totals(vectors);
      for (std::int64_t row = 0; row < n * n; row += n) {
        for (std::int64_t i = 0; i < vectors; ++i) {
          const std::int64_t at = row + first + i * width;
          totals[i] += load<Ints>(in + at);
          stream(reinterpret_cast<float*>(out + at), Floats(totals[i]));
        }
        for (std::int64_t at = row + first + vectors * width; at < row + last; ++at) {
          out[at] = in[at] + (row > 0 ? out[at - n] : 0);
        }
      }
    }
  });
}

/// Three passes over a row that stays in cache, with one exponential for each element.
double softmax(const Problem& problem) {
  const int n = problem.size[0];
  const int whole = n / width * width;
  return least_seconds([&problem, n, whole] {
#pragma omp parallel for
    for (std::int64_t y = 0; y < n; ++y) {
      const float* in = problem.in(0) + y * n;
      float* out = problem.out() + y * n;
      Floats peaks = load(in + n - width);
      for (int x = 0; x < whole; x += width) peaks = greatest(peaks, load(in + x));
      float peak = peaks[0];
      for (int lane = 1; lane < width; ++lane) peak = std::max<float>(peak, peaks[lane]);

      Floats totals{};
      for (int x = 0; x < whole; x += width) {
        const Floats weight = exp(load(in + x) - peak);
        totals += weight;
        store(out + x, weight);
      }
      float total = sum_of(totals);
      for (int x = whole; x < n; ++x) total += out[x] = std::exp(in[x] - peak);

      const float inverse = 1 / total;
      for (int x = 0; x < n; ++x) out[x] *= inverse;
    }
  });
}

/// Several streams for each thread keep more of memory's queue busy than one does.
double sum(const Problem& problem) {
  constexpr int streams = 4;
  constexpr int run = 1 << 14;
  const std::int64_t n = problem.size[0];
  const std::int64_t blocks = n / (streams * run);
  const float* in = problem.in(0);
  return least_seconds([=, &problem] {
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (std::int64_t block = 0; block < blocks; ++block) {
      Floats partial[streams]{};
      for (int i = 0; i < run; i += width) {
        for (int s = 0; s < streams; ++s) partial[s] += load(in + (block * streams + s) * run + i);
      }
      for (const Floats part : partial) total += sum_of(part);
    }
#pragma omp simd reduction(+ : total)
    for (std::int64_t i = blocks * streams * run; i < n; ++i) total += in[i];
    *problem.out() = static_cast<float>(total);
  });
}

/// Each thread streams its own rows of the matrix, four at a time, into its own distances.
double bellman_ford(const Problem& problem) {
  constexpr int batch = 4;
  const int n = problem.size[0];
  const int rounds = problem.size.size() > 1 ? problem.size[1] : 1;
  const float* weights = problem.in(0);
  float* distances = problem.out();
  const int pitch = (n + 31) / 16 * 16;
  const Buffer candidates(std::int64_t{pitch} * omp_get_max_threads());
  return least_seconds([=, &problem, &candidates] {
    std::copy_n(problem.in(1), n, distances);
#pragma omp parallel
    for (int round = 0; round < rounds; ++round) {
      float* mine = candidates.data() + omp_get_thread_num() * pitch;
      std::copy_n(distances, n, mine);
      const auto [first, last] = my_share(n, batch);
      for (std::int64_t next = first; next < last; next += batch) {
        const std::int64_t u = std::min<std::int64_t>(next, n - batch);
        Floats reached[batch];
        for (int i = 0; i < batch; ++i) reached[i] = splat(distances[u + i]);
        for (int x = 0; x < n; x += width) {
          Floats best = load(mine + x);
          for (int i = 0; i < batch; ++i) {
            best = least(best, reached[i] + load(weights + (u + i) * n + x));
          }
          store(mine + x, best);
        }
      }
#pragma omp barrier
      const auto [from, to] = my_share(n, 16);
      for (int thread = 0; thread < omp_get_num_threads(); ++thread) {
        const float* theirs = candidates.data() + thread * pitch;
        for (std::int64_t x = from; x < to; ++x) distances[x] = std::min(distances[x], theirs[x]);
      }
#pragma omp barrier
    }
  });
}

/// A vector of bodies against one at a time, with the approximate root and one Newton step.
double n_body(const Problem& problem) {
  const int n = problem.size[0];
  const float* px = problem.in(0);
  const float* py = problem.in(1);
  const float* pz = problem.in(2);
  const float* mass = problem.in(3);
  float* out = problem.out();
  return least_seconds([=] {
#pragma omp parallel for
    for (int next = 0; next < n; next += width) {
      const int i = std::min(next, n - width);
      const Floats own[] = {load(px + i), load(py + i), load(pz + i)};
      Floats force[3]{};
#pragma GCC unroll 2
      for (int j = 0; j < n; ++j) {
        const Floats offset[] = {px[j] - own[0], py[j] - own[1], pz[j] - own[2]};
        Floats squared = splat(0.01F);
        for (const Floats part : offset) squared += part * part;
        // With r near s^-1/2, s^-3/2 is r^3 (5/3 - s r^2) 3/2 to second order.
        const Floats root = rough_rsqrt(squared);
        const Floats inverse = root * root;
        const Floats strength = (root * mass[j]) * inverse * (5.0F / 3 - squared * inverse);
        for (int axis = 0; axis < 3; ++axis) force[axis] += offset[axis] * strength;
      }
      const Floats squared = force[0] * force[0] + force[1] * force[1] + force[2] * force[2];
      for (int lane = 0; lane < width; ++lane) out[i + lane] = 1.5F * std::sqrt(squared[lane]);
    }
  });
}

const bool added = add_peers({
    {"min-plus min-plus-nan", "expert", Side::cpu, min_plus},
    {"running-sum", "expert", Side::cpu, running_sum},
    {"softmax", "expert", Side::cpu, softmax},
    {"sum", "expert", Side::cpu, sum},
    {"relax bellman-ford", "expert", Side::cpu, bellman_ford},
    {"n-body-fast", "expert", Side::cpu, n_body},
});

}  // namespace
}  // namespace bench
