// Loops that have a better algorithm. The one input is square, except for the sum's.
#include <algorithm>
#include <cmath>

#include "measure.hpp"

namespace bench {
namespace {

using Pixels = cw::In<std::uint32_t, 2>;

template <auto cell, class T = float>
double on_square(const Problem& problem) {
  const int n = problem.size[0];
  const cw::Kernel kernel = cell;
  const auto input = upload<T>(problem, 0, {n, n});
  return measure(problem, [&] { return kernel({n, n}, input); });
}

template <auto cell, class T = float>
double on_flat_square(const Problem& problem) {
  const int n = problem.size[0];
  const cw::Kernel kernel = cell;
  const auto input = upload<T>(problem, 0, {n, n});
  return measure(problem, [&] { return kernel({input.size()}, input); });
}

Work pose_running_sum(Problem& problem) {
  const std::int64_t count = std::int64_t{problem.size[0]} * problem.size[0];
  problem.inputs = {Buffer::digits<std::uint32_t>(count, 255)};
  problem.output = Buffer(count);
  return {0, 8.0 * count};
}

Answer solve_running_sum(const Problem& problem) {
  const std::int64_t n = problem.size[0];
  Answer answer = sampled(n * n, 500, [&](std::int64_t position) {
    double sum = 0;
    for (; position >= 0; position -= n) sum += problem.in<std::uint32_t>(0)[position];
    return sum;
  });
  answer.tolerance = 0;
  answer.is_uint32 = true;
  return answer;
}

cw::UInt running_sum(cw::Cell cell, Pixels pixels) {
  cw::UInt sum = 0;
  for (auto row : cw::range(cell.y + 1)) sum += pixels(row, cell.x);
  return sum;
}

cw::UInt running_sum_down(cw::Cell cell, Pixels pixels) {
  cw::UInt sum = 0;
  for (auto row : cw::range(cell.y, -1, -1)) sum += pixels(row, cell.x);
  return sum;
}

cw::UInt running_sum_while(cw::Cell cell, Pixels pixels) {
  cw::UInt sum = 0;
  cw::Int row = 0;
  cw::while_([&] { return row <= cell.y; }, [&] { sum += pixels(row++, cell.x); });
  return sum;
}

cw::UInt running_sum_flat(cw::Cell cell, Pixels pixels) {
  const cw::Index width = pixels.cols();
  cw::UInt sum = 0;
  for (auto r : cw::range(1, cell.x / width + 1)) sum += pixels[(r - 1) * width + cell.x % width];
  return sum + pixels[cell.x];
}

Work pose_softmax(Problem& problem) {
  const std::int64_t count = std::int64_t{problem.size[0]} * problem.size[0];
  problem.inputs = {Buffer::uniform(count, -4, 4)};
  problem.output = Buffer(count);
  return {0, 8.0 * count};
}

Answer solve_softmax(const Problem& problem) {
  const std::int64_t n = problem.size[0];
  return sampled(n * n, 300, [&](std::int64_t position) {
    const float* row = problem.in(0) + position / n * n;
    double total = 0;
    for (std::int64_t k = 0; k < n; ++k) total += std::exp(double{row[k]});
    return std::exp(double{problem.in(0)[position]}) / total;
  });
}

cw::Float softmax(cw::Cell cell, Matrix a) {
  cw::Float peak = -INFINITY;
  for (auto k : cw::range(a.cols())) peak = cw::max(peak, a(cell.y, k));
  cw::Float total = 0;
  for (auto k : cw::range(a.cols())) total += cw::exp(a(cell.y, k) - peak);
  return cw::exp(a(cell.y, cell.x) - peak) / total;
}

cw::Float softmax_if(cw::Cell cell, Matrix a) {
  cw::Float peak = a(cell.y, 0);
  for (auto k : cw::range(1, a.cols())) {
    cw::if_(a(cell.y, k) > peak, [&] { peak = a(cell.y, k); });
  }
  cw::Float total = 0;
  for (auto k : cw::range(a.cols() - 1, -1, -1)) total += cw::exp(a(cell.y, k) - peak);
  return cw::exp(a(cell.y, cell.x) - peak) / total;
}

cw::Float fold(const cw::Index& count, cw::Float value, const auto& step) {
  cw::Index k = 0;
  cw::while_([&] { return k < count; }, [&] { value = step(value, k++); });
  return value;
}

cw::Float softmax_helper(cw::Cell cell, Matrix a) {
  const cw::Float peak =
      fold(a.cols(), -INFINITY, [&](auto best, auto k) { return cw::max(best, a(cell.y, k)); });
  const auto weight = [&](auto k) { return cw::exp(a(cell.y, k) - peak); };
  return weight(cell.x) / fold(a.cols(), 0, [&](auto total, auto k) { return total + weight(k); });
}

cw::Float softmax_flat(cw::Cell cell, Matrix a) {
  const cw::Index start = cell.x / a.cols() * a.cols();
  cw::Float peak = -INFINITY;
  for (auto k : cw::range(a.cols())) peak = cw::max(peak, a[start + k]);
  cw::Float total = 0;
  for (auto k : cw::range(a.cols())) total += cw::exp(a[start + k] - peak);
  return cw::exp(a[cell.x] - peak) / total;
}

Work pose_sum(Problem& problem) {
  problem.inputs = {Buffer::uniform(problem.size[0])};
  problem.output = Buffer(1);
  return {0, 4.0 * problem.size[0]};
}

Answer solve_sum(const Problem& problem) {
  double sum = 0;
  for (const float value : problem.inputs[0].span()) sum += value;
  return {{{0, sum}}};
}

template <auto cell>
double into_one_cell(const Problem& problem) {
  const cw::Kernel kernel = cell;
  const auto input = upload(problem, 0, {problem.size[0]});
  return measure(problem, [&] { return kernel({1}, input); });
}

cw::Float sum(cw::Cell, Vector a) {
  cw::Float total = 0;
  for (auto i : cw::range(a.size())) total += a(i);
  return total;
}

cw::Float sum_down(cw::Cell, Vector a) {
  cw::Float total = 0;
  for (auto i : cw::range(a.size(), 0, -1)) total = a(i - 1) + total;
  return total;
}

cw::Float sum_helper(cw::Cell, Vector a) {
  return fold(a.size(), 0, [&](auto total, auto i) { return total + a(i); });
}

double sum_library(const Problem& problem) {
  const auto input = upload(problem, 0, {problem.size[0]});
  return measure(problem, [&] { return cw::sum(input); });
}

const bool added = add_jobs({
    {"running-sum",
     {{cpu, "2048", 0.8}, {gpu, "8192", 2}},
     {{cpu, "1001", 0.8}, {cpu, "6477", 0.8}, {gpu, "2591", 2}, {gpu, "10001", 2}},
     pose_running_sum,
     solve_running_sum,
     {{"plain", on_square<running_sum, std::uint32_t>},
      {"down", on_square<running_sum_down, std::uint32_t>},
      {"while", on_square<running_sum_while, std::uint32_t>},
      {"flat", on_flat_square<running_sum_flat, std::uint32_t>}}},
    {"softmax",
     {{cpu, "1024", 0.8}, {gpu, "8192", 0.95}},
     {{cpu, "333", 0.8}, {cpu, "3239", 0.8}, {gpu, "2591", 0.95}, {gpu, "10001", 0.95}},
     pose_softmax,
     solve_softmax,
     {{"plain", on_square<softmax>},
      {"if", on_square<softmax_if>},
      {"helper", on_square<softmax_helper>},
      {"flat", on_flat_square<softmax_flat>}}},
    {"sum",
     {{cpu, "16777216", 0.8}, {gpu, "67108864", 0.95}},
     {{cpu, "1000003", 0.8}, {cpu, "50000017", 0.8}, {gpu, "10000019", 0.95}},
     pose_sum,
     solve_sum,
     {{"plain", into_one_cell<sum>},
      {"down", into_one_cell<sum_down>},
      {"helper", into_one_cell<sum_helper>},
      {"library", sum_library}}},
});

}  // namespace
}  // namespace bench
