// Several calls for one result.
#include <algorithm>

#include "measure.hpp"

namespace bench {
namespace {

using Grid = cw::Array<float, 2>;

// relu((a + b) * c * d) on four square inputs.

Work pose_chain(Problem& problem) {
  const std::int64_t count = std::int64_t{problem.size[0]} * problem.size[0];
  for (int i = 0; i < 4; ++i) problem.inputs.push_back(Buffer::uniform(count, -1, 1));
  problem.output = Buffer(count);
  return {4.0 * count, 20.0 * count};
}

Answer solve_chain(const Problem& problem) {
  return sampled(std::ssize(problem.output.span()), 5000, [&](std::int64_t i) {
    const auto in = [&](int input) { return problem.in(input)[i]; };
    return std::max((in(0) + in(1)) * in(2) * in(3), 0.0F);
  });
}

double chain(const Problem& problem) {
  const cw::Kernel add = [](cw::Cell cell, Matrix a, Matrix b) {
    return a(cell.y, cell.x) + b(cell.y, cell.x);
  };
  const cw::Kernel multiply = [](cw::Cell cell, Matrix a, Matrix b) {
    return a(cell.y, cell.x) * b(cell.y, cell.x);
  };
  const cw::Kernel relu = [](cw::Cell cell, Matrix a) { return cw::max(a(cell.y, cell.x), 0.0F); };
  const int n = problem.size[0];
  std::vector<Grid> in;
  for (int i = 0; i < 4; ++i) in.push_back(upload(problem, i, {n, n}));
  return measure(problem, [&] {
    return relu({n, n},
                multiply({n, n}, multiply({n, n}, add({n, n}, in[0], in[1]), in[2]), in[3]));
  });
}

// Shortest paths. A size is nodes x rounds; the inputs are the weights, by source and then
// destination, and the first distances. A path of light edges keeps every round from being the
// last.

int rounds_of(const Problem& problem) { return problem.size.size() > 1 ? problem.size[1] : 1; }

Work pose_paths(Problem& problem) {
  const std::int64_t n = problem.size[0];
  problem.inputs = {Buffer::uniform(n * n, 1000, 2000), Buffer::uniform(n, 1000, 3000)};
  for (std::int64_t u = 0; u + 1 < n; ++u) problem.inputs[0].data()[u * n + u + 1] = 1;
  problem.inputs[1].data()[0] = 0;
  problem.output = Buffer(n);
  const double edges = static_cast<double>(n * n) * rounds_of(problem);
  return {2 * edges, 4 * edges};
}

Answer solve_paths(const Problem& problem) {
  const std::int64_t n = problem.size[0];
  std::vector<float> distances(problem.in(1), problem.in(1) + n);
  for (int round = 0; round < rounds_of(problem); ++round) {
    const std::vector<float> before = distances;
    for (std::int64_t u = 0; u < n; ++u) {
      const float* row = problem.in(0) + u * n;
      for (std::int64_t v = 0; v < n; ++v)
        distances[v] = std::min(distances[v], before[u] + row[v]);
    }
  }
  Answer answer = sampled(n, problem.size[0], [&](std::int64_t v) { return distances[v]; });
  answer.tolerance = 0;
  return answer;
}

cw::Float relax(cw::Cell cell, Matrix weights, Vector distances) {
  cw::Float best = distances(cell.x);
  for (auto u : cw::range(distances.size())) {
    best = cw::min(best, distances(u) + weights(u, cell.x));
  }
  return best;
}

cw::Float relax_if(cw::Cell cell, Matrix weights, Vector distances) {
  cw::Float best = distances(cell.x);
  for (auto u : cw::range(distances.size())) {
    const cw::Float through = distances(u) + weights(u, cell.x);
    cw::if_(through < best, [&] { best = through; });
  }
  return best;
}

cw::Float relax_while(cw::Cell cell, Matrix weights, Vector distances) {
  cw::Float best = distances(cell.x);
  cw::Index u = distances.size();
  cw::while_([&] { return u > 0; },
             [&] {
               u -= 1;
               best = cw::min(weights(u, cell.x) + distances(u), best);
             });
  return best;
}

cw::Float relax_flat(cw::Cell cell, Matrix weights, Vector distances) {
  const cw::Index n = distances.size();
  cw::Float best = distances(cell.x);
  for (auto u : cw::range(n)) best = cw::min(best, distances(u) + weights[u * n + cell.x]);
  return best;
}

template <auto cell>
double paths_by_loop(const Problem& problem) {
  const int n = problem.size[0];
  const cw::Kernel round = cell;
  const auto weights = upload(problem, 0, {n, n});
  const auto start = upload(problem, 1, {n});
  return measure(problem, [&] {
    auto distances = start;
    for (int i = 0; i < rounds_of(problem); ++i) distances = round({n}, weights, distances);
    return distances;
  });
}

double paths_until_settled(const Problem& problem) {
  const int n = problem.size[0];
  const cw::Kernel round = relax;
  const cw::Kernel same = [](cw::Cell, Vector before, Vector after) {
    cw::Bool equal = true;
    for (auto v : cw::range(before.size())) equal = equal & (before(v) == after(v));
    return equal;
  };
  const auto weights = upload(problem, 0, {n, n});
  const auto start = upload(problem, 1, {n});
  const auto step = [&](const cw::Array<float>& before) {
    const auto after = round({n}, weights, before);
    return cw::until(after, same({1}, before, after));
  };
  return measure(problem, [&] { return cw::iterate(start, rounds_of(problem), step).state; });
}

// Poisson's equation with fixed edges. A size is side x sweeps; the inputs are the first guess and
// the source term.

Work pose_jacobi(Problem& problem) {
  const std::int64_t count = std::int64_t{problem.size[0]} * problem.size[0];
  problem.inputs = {Buffer::uniform(count), Buffer::uniform(count, 0, 0.001F)};
  problem.output = Buffer(count);
  return {5.0 * count * problem.size[1], 12.0 * count};
}

/// The top rows alone, which depend only on the rows within `sweeps` of them.
Answer solve_jacobi(const Problem& problem) {
  const std::int64_t n = problem.size[0];
  const std::int64_t checked = std::min<std::int64_t>(n, 96);
  const std::int64_t needed = std::min(n, checked + problem.size[1] + 1);
  std::vector<float> u(problem.in(0), problem.in(0) + needed * n);
  std::vector<float> next = u;
  const float* q = problem.in(1);
  for (int left = problem.size[1]; left > 0; --left) {
    for (std::int64_t y = 1; y < std::min(needed - 1, checked + left); ++y) {
      for (std::int64_t i = y * n + 1; i < (y + 1) * n - 1; ++i) {
        next[i] = 0.25F * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + q[i]);
      }
    }
    u.swap(next);
  }
  Answer answer = sampled(checked * n, 20000, [&](std::int64_t i) { return u[i]; });
  answer.tolerance = 0;
  return answer;
}

cw::Bool on_edge(const cw::Cell& cell) {
  return (cell.x == 0) | (cell.y == 0) | (cell.x == cell.width() - 1) |
         (cell.y == cell.height() - 1);
}

cw::Float average(const cw::Cell& cell, const Matrix& u, const Matrix& q) {
  return 0.25F * (u(cell.y, cell.x - 1) + u(cell.y, cell.x + 1) + u(cell.y - 1, cell.x) +
                  u(cell.y + 1, cell.x) + q(cell.y, cell.x));
}

cw::Float sweep(cw::Cell cell, Matrix u, Matrix q) {
  cw::finish_if(on_edge(cell), u(cell.y, cell.x));
  return average(cell, u, q);
}

cw::Float sweep_select(cw::Cell cell, Matrix u, Matrix q) {
  return cw::select(on_edge(cell), u(cell.y, cell.x), average(cell, u, q));
}

cw::Float sweep_flat(cw::Cell cell, Matrix u, Matrix q) {
  const cw::Index n = cell.width();
  const cw::Index i = cell.y * n + cell.x;
  cw::Float value = u[i];
  cw::if_(!on_edge(cell),
          [&] { value = 0.25F * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + q[i]); });
  return value;
}

template <auto cell, bool iterates = false>
double jacobi(const Problem& problem) {
  const int n = problem.size[0];
  const cw::Kernel kernel = cell;
  const Grid start = upload(problem, 0, {n, n});
  const Grid q = upload(problem, 1, {n, n});
  const auto step = [&](const Grid& u) { return kernel({n, n}, u, q); };
  return measure(problem, [&] {
    if (iterates) return cw::iterate(start, problem.size[1], step).state;
    Grid u = start;
    for (int i = 0; i < problem.size[1]; ++i) u = step(u);
    return u;
  });
}

const bool added = add_jobs({
    {"chain",
     {{cpu, "4096", 0.8}, {gpu, "8192", 0.95}},
     {{cpu, "301", 0.8}, {cpu, "3001", 0.8}, {gpu, "1001", 0.95}, {gpu, "5001", 0.95}},
     pose_chain,
     solve_chain,
     {{"plain", chain}}},
    {"relax",
     {{cpu, "2048", 0.8}, {gpu, "2048", 1}, {gpu, "8192", 0.95}},
     {{cpu, "3001", 0.8}, {gpu, "5001", 0.95}},
     pose_paths,
     solve_paths,
     {{"plain", paths_by_loop<relax>},
      {"if", paths_by_loop<relax_if>},
      {"while", paths_by_loop<relax_while>},
      {"flat", paths_by_loop<relax_flat>}}},
    {"bellman-ford",
     {{cpu, "2048x32", 0.8}, {gpu, "2048x256", 1}, {gpu, "8192x16", 0.95}},
     {{cpu, "1001x50", 0.8}, {gpu, "3001x100", 1}},
     pose_paths,
     solve_paths,
     {{"until", paths_until_settled}, {"loop", paths_by_loop<relax>}}},
    {"jacobi",
     {{cpu, "1024x512", 0.8}, {gpu, "1024x512", 2.5}, {gpu, "4096x512", 4}},
     {{cpu, "301x999", 0.8}, {cpu, "3001x50", 0.8}, {gpu, "777x300", 2.5}, {gpu, "3001x101", 4}},
     pose_jacobi,
     solve_jacobi,
     {{"loop", jacobi<sweep>},
      {"iterate", jacobi<sweep, true>},
      {"select", jacobi<sweep_select>},
      {"flat", jacobi<sweep_flat>}}},
});

}  // namespace
}  // namespace bench
