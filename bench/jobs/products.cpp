// Matrix products. A size is M x K x N, or the side of a square; the inputs are A and B.
#include <algorithm>
#include <cmath>

#include "measure.hpp"
#include "runtime/settings.hpp"

namespace bench {
namespace {

template <bool has_digits = false>
Work pose(Problem& problem) {
  const auto [m, k, n] = problem.product_sizes();
  for (const std::int64_t count : {std::int64_t{m} * k, std::int64_t{k} * n}) {
    problem.inputs.push_back(has_digits ? Buffer::digits<float>(count, 9) : Buffer::uniform(count));
  }
  problem.output = Buffer(std::int64_t{m} * n);
  return {2.0 * m * k * n, 4.0 * m * k + 4.0 * k * n + 4.0 * m * n};
}

/// One NaN in each input, which spoils a row and a column of the result.
Work pose_with_nan(Problem& problem) {
  const Work work = pose(problem);
  for (const Buffer& input : problem.inputs) input.data()[input.span().size() / 3] = NAN;
  return work;
}

template <bool transpose_a = false, bool transpose_b = false>
Answer solve(const Problem& problem) {
  const std::int64_t m = problem.product_sizes()[0];
  const std::int64_t depth = problem.product_sizes()[1];
  const std::int64_t n = problem.product_sizes()[2];
  return sampled(m * n, 1000, [&](std::int64_t position) {
    const std::int64_t y = position / n;
    const std::int64_t x = position % n;
    double sum = 0;
    for (std::int64_t k = 0; k < depth; ++k) {
      sum += double{problem.in(0)[transpose_a ? k * m + y : y * depth + k]} *
             problem.in(1)[transpose_b ? x * depth + k : k * n + x];
    }
    return sum;
  });
}

Answer solve_min_plus(const Problem& problem) {
  const std::int64_t n = problem.size[0];
  Answer answer = sampled(n * n, 1000, [&](std::int64_t position) {
    const float* row = problem.in(0) + position / n * n;
    const float* column = problem.in(1) + position % n;
    float best = INFINITY;
    for (std::int64_t k = 0; k < n && !std::isnan(best); ++k) {
      best = std::min(row[k] + column[k * n], best);
    }
    return best;
  });
  // The expert's code does not pass NaN on, so only the other cells can be compared.
  std::erase_if(answer.cells, [](const auto& cell) { return std::isnan(cell.second); });
  return answer;
}

template <auto cell>
double on_matrices(const Problem& problem) {
  const auto [m, k, n] = problem.product_sizes();
  const cw::Kernel kernel = cell;
  const auto a = upload(problem, 0, {m, k});
  const auto b = upload(problem, 1, {k, n});
  return measure(problem, [&, m = m, n = n] { return kernel({m, n}, a, b); });
}

cw::Float product(cw::Cell cell, Matrix a, Matrix b) {
  cw::Float sum = 0;
  for (auto k : cw::range(a.cols())) sum += a(cell.y, k) * b(k, cell.x);
  return sum;
}

cw::Float product_flat(cw::Cell cell, Matrix a, Matrix b) {
  cw::Float sum = 0;
  for (auto k : cw::range(a.cols())) sum += a[cell.y * a.cols() + k] * b[k * b.cols() + cell.x];
  return sum;
}

cw::Float product_while(cw::Cell cell, Matrix a, Matrix b) {
  cw::Float sum = 0;
  cw::Int k = 0;
  cw::while_([&] { return k < a.cols(); },
             [&] {
               sum = b(k, cell.x) * a(cell.y, k) + sum;
               k += 1;
             });
  return sum;
}

cw::Float min_plus(cw::Cell cell, Matrix a, Matrix b) {
  cw::Float best = INFINITY;
  for (auto k : cw::range(a.cols())) best = cw::min(best, a(cell.y, k) + b(k, cell.x));
  return best;
}

cw::Float min_plus_if(cw::Cell cell, Matrix a, Matrix b) {
  cw::Float best = INFINITY;
  for (auto k : cw::range(a.cols())) {
    const cw::Float through = a(cell.y, k) + b(k, cell.x);
    cw::if_(through < best, [&] { best = through; });
  }
  return best;
}

cw::Float min_plus_down(cw::Cell cell, Matrix a, Matrix b) {
  cw::Float best = INFINITY;
  for (auto k : cw::range(a.cols() - 1, -1, -1)) best = cw::min(b(k, cell.x) + a(cell.y, k), best);
  return best;
}

cw::Float min_plus_flat(cw::Cell cell, Matrix a, Matrix b) {
  cw::Float best = INFINITY;
  for (auto k : cw::range(a.cols())) {
    best = cw::min(best, a[cell.y * a.cols() + k] + b[k * b.cols() + cell.x]);
  }
  return best;
}

template <bool transpose_a, bool transpose_b>
double gemm(const Problem& problem) {
  const auto [m, k, n] = problem.product_sizes();
  const auto a = upload(problem, 0, {m * k});
  const auto b = upload(problem, 1, {k * n});
  auto c = cw::Array<float>::zeros(m * n);
  return measure(problem, [&, m = m, k = k, n = n] {
    cw::gemm(transpose_a, transpose_b, m, n, k, 1, a, transpose_a ? m : k, b, transpose_b ? k : n,
             0, c, n);
    return c;
  });
}

template <bool transpose_a, bool transpose_b>
Job gemm_job(const char* name) {
  return {name,
          {{cpu, "1000x1000x100", 0.95},
           {cpu, "10x576x75", 2},
           {gpu, "1000x1000x100", 1},
           {gpu, "10x576x75", 2}},
          {{cpu, "1000x10x100", 0.95},
           {cpu, "333x777x129", 0.95},
           {gpu, "1000x10x100", 1},
           {gpu, "333x777x129", 1}},
          pose<>,
          solve<transpose_a, transpose_b>,
          {{"library", gemm<transpose_a, transpose_b>}}};
}

/// From host memory to host memory, with device memory capped at this share of the data.
template <int quarters>
double from_host(const Problem& problem) {
  const auto [m, k, n] = problem.product_sizes();
  const cw::Kernel multiply = product;
  const cw::HostView a(problem.inputs[0].span(), {m, k});
  const cw::HostView b(problem.inputs[1].span(), {k, n});
  const auto bytes = problem.inputs[0].bytes() + problem.inputs[1].bytes() + problem.output.bytes();
  const std::int64_t limit = cw::runtime::memory_limit();
  cw::runtime::set_memory_limit(static_cast<std::int64_t>(bytes) / 4 * quarters);
  const double seconds =
      least_seconds([&, m = m, n = n] { multiply.run_into(problem.output.span(), {m, n}, a, b); });
  cw::runtime::set_memory_limit(limit);
  return seconds;
}

const bool compared = add_peers({{"product-capped", "no cap", gpu, from_host<0>}});

const bool added = add_jobs({
    {"product",
     {{cpu, "512", 0.95},
      {cpu, "2000", 0.95},
      {cpu, "4096", 0.95},
      {gpu, "512", 1},
      {gpu, "4096", 2},
      {gpu, "8192", 2}},
     {{cpu, "127", 0.95},
      {cpu, "1021", 0.95},
      {cpu, "3000x200x1500", 0.95},
      {gpu, "1021", 1},
      {gpu, "2000", 1.5},
      {gpu, "4099", 2},
      {gpu, "6000x1000x3000", 2}},
     pose<>,
     solve<>,
     {{"plain", on_matrices<product>},
      {"flat", on_matrices<product_flat>},
      {"while", on_matrices<product_while>}}},
    {"product-digits",
     {{gpu, "2000", 5}},
     {{gpu, "3001", 5}, {gpu, "4096", 5}},
     pose<true>,
     solve<>,
     {{"plain", on_matrices<product>}}},
    {"product-capped",
     {{gpu, "16384", 0.5}},
     {{gpu, "10001", 0.5}},
     pose<>,
     solve<>,
     {{"plain", from_host<1>}}},
    gemm_job<false, false>("gemm-nn"),
    gemm_job<false, true>("gemm-nt"),
    gemm_job<true, false>("gemm-tn"),
    gemm_job<true, true>("gemm-tt"),
    {"min-plus",
     {{cpu, "1024", 0.8}, {gpu, "4096", 1.7}},
     {{cpu, "777", 0.8}, {gpu, "3001", 1.7}},
     pose<>,
     solve_min_plus,
     {{"plain", on_matrices<min_plus>},
      {"if", on_matrices<min_plus_if>},
      {"down", on_matrices<min_plus_down>},
      {"flat", on_matrices<min_plus_flat>}}},
    {"min-plus-nan",
     {{cpu, "1024", 1 / 1.5}},
     {},
     pose_with_nan,
     solve_min_plus,
     {{"plain", on_matrices<min_plus>}}},
});

}  // namespace
}  // namespace bench
