// The kernels of wide/number_twins.hpp.
#include <algorithm>
#include <array>
#include <numeric>

#include "wide/job.hpp"

namespace bench::wide {
namespace {

using Pair = cw::Vec<float, 2>;
using Point = cw::Vec<float, 3>;

Inputs points_and_centres(std::int64_t n) {
  return {Buffer::uniform(n * 16), Buffer::uniform(32 * 16)};
}

double k_means(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell, Matrix points, Matrix centres) {
    cw::Float best = 1e30F;
    cw::Int label = 0;
    for (auto c : cw::range(centres.rows())) {
      cw::Float distance = 0;
      for (auto d : cw::range(centres.cols())) {
        const cw::Float gap = points(cell.x, d) - centres(c, d);
        distance += gap * gap;
      }
      cw::if_(distance < best, [&] { best = distance, label = c; });
    }
    return cw::Float(label);
  };
  const int n = problem.size[0];
  const auto points = upload(problem, 0, {n, 16});
  const auto centres = upload(problem, 1, {32, 16});
  return measure(problem, [&] { return kernel({n}, points, centres); });
}

Inputs two_clouds(std::int64_t n) { return {Buffer::uniform(3 * n), Buffer::uniform(3 * n)}; }

double nearest(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell, cw::In<Point> queries, cw::In<Point> points) {
    cw::Float best = 1e30F;
    cw::Int found = 0;
    for (auto j : cw::range(points.size())) {
      const cw::Float3 gap = queries(cell.x) - points(j);
      cw::if_(dot(gap, gap) < best, [&] { best = dot(gap, gap), found = j; });
    }
    return cw::Float(found);
  };
  const int n = problem.size[0];
  const auto queries = upload<Point>(problem, 0, {n});
  const auto points = upload<Point>(problem, 1, {n});
  return measure(problem, [&] { return kernel({n}, queries, points); });
}

Inputs signal(std::int64_t n) { return {Buffer::uniform(n, -1, 1)}; }

double dft(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell, Vector a) {
    cw::Float2 sum{0, 0};
    for (auto j : cw::range(a.size())) {
      const cw::Float angle = cw::Float(cell.x * j % a.size()) * (tau / cw::Float(a.size()));
      sum.x += a(j) * cos(angle);
      sum.y -= a(j) * sin(angle);
    }
    return sum;
  };
  const auto a = upload(problem, 0, {problem.size[0]});
  return measure(problem, [&] { return kernel(a.shape(), a); });
}

template <int Components>
Inputs power_of_two(std::int64_t n) {
  return signal(Components << n);
}

double fft(const Problem& problem) {
  const cw::Kernel stage = [](cw::Cell cell, cw::In<Pair> a, cw::Int half) {
    const cw::Index even = cell.x / (2 * half) * half + cell.x % half;
    const cw::Float2 p = a(even);
    const cw::Float2 q = a(even + a.size() / 2);
    const cw::Float angle = -tau * cw::Float(cell.x % (2 * half)) / cw::Float(2 * half);
    return cw::Float2{p.x + cos(angle) * q.x - sin(angle) * q.y,
                      p.y + cos(angle) * q.y + sin(angle) * q.x};
  };
  const int n = 1 << problem.size[0];
  const auto start = upload<Pair>(problem, 0, {n});
  return measure(problem, [&] {
    auto a = start;
    for (int half = 1; half < n; half *= 2) a = stage({n}, a, half);
    return a;
  });
}

Inputs options(std::int64_t n) {
  return {Buffer::uniform(n, 5, 30), Buffer::uniform(n, 1, 100), Buffer::uniform(n, 0.25F, 10)};
}

double black_scholes(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell, Vector price, Vector strike, Vector years) {
    const auto normal = [](const cw::Float& d) { return 0.5F + 0.5F * erf(d * 0.70710678F); };
    const cw::Float t = years(cell.x);
    const cw::Float spread = 0.3F * sqrt(t);
    const cw::Float d = (log(price(cell.x) / strike(cell.x)) + 0.065F * t) / spread;
    return price(cell.x) * normal(d) - strike(cell.x) * exp(-0.02F * t) * normal(d - spread);
  };
  const int n = problem.size[0];
  const std::array in{upload(problem, 0, {n}), upload(problem, 1, {n}), upload(problem, 2, {n})};
  return measure(problem, [&] { return kernel({n}, in[0], in[1], in[2]); });
}

double monte_carlo(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell) {
    cw::UInt state = cw::UInt(cell.x) * 2654435761U + 1;
    const auto draw = [&] {
      state = state * 1664525U + 1013904223U;
      return cw::Float(state >> 8) / 16777216;
    };
    cw::Int inside = 0;
    for ([[maybe_unused]] auto i : cw::range(500)) {
      const cw::Float u = draw();
      const cw::Float v = draw();
      cw::if_(u * u + v * v < 1, [&] { inside += 1; });
    }
    return cw::Float(inside) / 125;
  };
  return measure(problem, [&] { return kernel({problem.size[0]}); });
}

Inputs layer(std::int64_t n) { return {Buffer::uniform(n * n, -0.1F, 0.1F), Buffer::uniform(n)}; }

double matrix_vector(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell, Matrix weights, Vector v) {
    cw::Float sum = 0;
    for (auto j : cw::range(v.size())) sum += weights(cell.x, j) * v(j);
    return tanh(sum);
  };
  const int n = problem.size[0];
  const auto weights = upload(problem, 0, {n, n});
  const auto v = upload(problem, 1, {n});
  return measure(problem, [&] { return kernel({n}, weights, v); });
}

Inputs sparse_matrix(std::int64_t n) {
  const Buffer starts = Buffer::digits<int>(n + 1, Sparse::longest_row);
  const std::span<int> start = starts.span<int>();
  std::exclusive_scan(start.begin(), start.end(), start.begin(), 0);
  return {Buffer::uniform(n * (Sparse::longest_row + 1)), starts,
          Buffer::digits<int>(n * Sparse::longest_row, static_cast<int>(n) - 2)};
}

double sparse(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell, Vector values, cw::In<int> starts,
                               cw::In<int> columns, Vector v) {
    cw::Float sum = 0;
    for (auto j : cw::range(starts(cell.x), starts(cell.x + 1))) sum += values(j) * v(columns(j));
    return sum;
  };
  const int n = problem.size[0];
  const int room = n * Sparse::longest_row;
  const auto both = upload(problem, 0, {room + n});
  const auto values = both.slice(0, 0, room);
  const auto v = both.slice(0, room, room + n);
  const auto starts = upload<int>(problem, 1, {n + 1});
  const auto columns = upload<int>(problem, 2, {room});
  return measure(problem, [&] { return kernel({n}, values, starts, columns, v); });
}

Inputs heads(std::int64_t n) {
  return {signal(n * 64)[0], signal(n * 64)[0], Buffer::uniform(n * 64)};
}

double attention(const Problem& problem) {
  const cw::Kernel score = [](cw::Cell cell, Matrix queries, Matrix keys) {
    cw::Float sum = 0;
    for (auto d : cw::range(keys.cols())) sum += queries(cell.y, d) * keys(cell.x, d);
    return exp(sum / 8);
  };
  const cw::Kernel blend = [](cw::Cell cell, Matrix weights, Matrix values) {
    cw::Float sum = 0;
    cw::Float total = 0;
    for (auto j : cw::range(values.rows())) {
      sum += weights(cell.y, j) * values(j, cell.x);
      total += weights(cell.y, j);
    }
    return sum / total;
  };
  const int n = problem.size[0];
  const std::array in{upload(problem, 0, {n, 64}), upload(problem, 1, {n, 64}),
                      upload(problem, 2, {n, 64})};
  return measure(problem, [&] { return blend({n, 64}, score({n, n}, in[0], in[1]), in[2]); });
}

double hash(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell) {
    cw::UInt h = 0x9747b28cU;
    for (auto i : cw::range(32)) {
      h ^= cw::rotl(cw::UInt(cell.x + i) * 0xcc9e2d51U, 15) * 0x1b873593U;
      h = cw::rotl(h, 13) * 5 + 0xe6546b64U;
    }
    return cw::Float(h >> 8);
  };
  return measure(problem, [&] { return kernel({problem.size[0]}); });
}

double bitonic(const Problem& problem) {
  const cw::Kernel exchange = [](cw::Cell cell, Vector a, cw::Int block, cw::Int distance) {
    const cw::Index partner = cell.x ^ distance;
    const cw::Bool keeps_lower = ((cell.x & block) == 0) == (cell.x < partner);
    return cw::select(keeps_lower, cw::min(a(cell.x), a(partner)), cw::max(a(cell.x), a(partner)));
  };
  const int n = 1 << problem.size[0];
  const auto start = upload(problem, 0, {n});
  return measure(problem, [&] {
    auto a = start;
    for (int block = 2; block <= n; block *= 2) {
      for (int distance = block / 2; distance > 0; distance /= 2)
        a = exchange({n}, a, block, distance);
    }
    return a;
  });
}

Inputs strings(std::int64_t n) {
  return {Buffer(2 * (n + 1)), Buffer::digits<float>(n, 3), Buffer::digits<float>(n, 3)};
}

double edit_distance(const Problem& problem) {
  const cw::Kernel advance = [](cw::Cell cell, cw::In<Pair> last, Vector s, Vector t,
                                cw::Int diagonal) {
    const cw::Index j = diagonal - cell.x;
    cw::Float distance = last(cell.x).x;
    cw::if_(cell.x == 0 || j == 0, [&] {
      distance = diagonal;
    }).else_if(j > 0 && j <= t.size(), [&] {
      const cw::Float change =
          last(cell.x - 1).y + cw::select(s(cell.x - 1) == t(j - 1), 0.0F, 1.0F);
      distance = cw::min(cw::min(last(cell.x).x, last(cell.x - 1).x) + 1, change);
    });
    return cw::Float2{distance, last(cell.x).x};
  };
  const int n = problem.size[0];
  const auto start = upload<Pair>(problem, 0, {n + 1});
  const auto s = upload(problem, 1, {n});
  const auto t = upload(problem, 2, {n});
  return measure(problem, [&] {
    auto last = start;
    for (int diagonal = 0; diagonal <= 2 * n; ++diagonal)
      last = advance({n + 1}, last, s, t, diagonal);
    return last;
  });
}

double collatz(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell) {
    cw::Int steps = 0;
    cw::Int64 v = cell.x + 1;
    cw::while_([&] { return v != 1; },
               [&] {
                 v = cw::select(v % 2 == 0, v / 2, 3 * v + 1);
                 steps += 1;
               });
    return cw::Float(steps);
  };
  return measure(problem, [&] { return kernel({problem.size[0]}); });
}

Inputs sorted_and_wanted(std::int64_t n) {
  const Buffer sorted = Buffer::uniform(n);
  std::ranges::sort(sorted.span());
  return {sorted, Buffer::uniform(n)};
}

double search(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell, Vector sorted, Vector wanted) {
    cw::Int low = 0;
    cw::Int high = sorted.size();
    cw::while_([&] { return low < high; },
               [&] {
                 const cw::Int middle = (low + high) / 2;
                 cw::if_(sorted(middle) < wanted(cell.x), [&] { low = middle + 1; }).else_([&] {
                   high = middle;
                 });
               });
    return cw::Float(low);
  };
  const int n = problem.size[0];
  const auto sorted = upload(problem, 0, {n});
  const auto wanted = upload(problem, 1, {n});
  return measure(problem, [&] { return kernel({n}, sorted, wanted); });
}

const bool added = add_jobs({
    job_for<KMeans, points_and_centres>({65536, 1 << 20, 1000, 33333}, k_means),
    job_for<Nearest, two_clouds>({4096, 32768, 200, 3001}, nearest),
    job_for<Dft, signal>({2048, 16384, 128, 1001}, dft),
    job_for<Fft, power_of_two<2>>({18, 22, 10, 15}, fft),
    job_for<BlackScholes, options>({1 << 20, 1 << 23, 2000, 333333}, black_scholes),
    job_for<MonteCarlo, no_inputs>({32768, 1 << 20, 1024, 9999}, monte_carlo),
    job_for<MatrixVector, layer>({2048, 8192, 100, 1001}, matrix_vector),
    job_for<Sparse, sparse_matrix>({131072, 1 << 20, 2000, 33333}, sparse),
    job_for<Attention, heads>({1024, 4096, 64, 333}, attention),
    job_for<Hash, no_inputs>({1 << 20, 1 << 23, 2000, 333333}, hash),
    job_for<Bitonic, power_of_two<1>>({18, 20, 10, 15}, bitonic),
    job_for<EditDistance, strings>({2048, 2048, 100, 1001}, edit_distance),
    job_for<Collatz, no_inputs>({131072, 1 << 22, 2000, 33333}, collatz),
    job_for<Search, sorted_and_wanted>({262144, 1 << 22, 2000, 33333}, search),
});

}  // namespace
}  // namespace bench::wide
