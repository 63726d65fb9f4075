// Kernels whose speed comes from how their cells are laid over the hardware.
#include <algorithm>
#include <cmath>

#include "measure.hpp"

namespace bench {
namespace {

// The Mandelbrot set on a square, with at most 256 rounds.

Work pose_mandelbrot(Problem& problem) {
  problem.output = Buffer(std::int64_t{problem.size[0]} * problem.size[0]);
  constexpr double mean_rounds = 47.3;
  const auto cells = static_cast<double>(problem.output.span().size());
  return {8 * mean_rounds * cells, 4 * cells};
}

Answer solve_mandelbrot(const Problem& problem) {
  const std::int64_t n = problem.size[0];
  Answer answer = sampled(n * n, 20000, [&](std::int64_t position) {
    const float pitch = 3.0F / static_cast<float>(n);
    const std::int64_t y = position / n;
    const double cr = static_cast<float>(position % n) * pitch - 2;
    const double ci = static_cast<float>(y) * pitch - 1.5F;
    int count = 0;
    for (double zr = 0, zi = 0; count < 256 && zr * zr + zi * zi <= 4; ++count) {
      zi = 2 * std::exchange(zr, zr * zr - zi * zi + cr) * zi + ci;
    }
    return count;
  });
  answer.tolerance = 0.02;  // Near the set's edge, rounding decides when a point escapes.
  return answer;
}

double mandelbrot(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell) {
    const cw::Float pitch = 3.0F / cw::Float(cell.width());
    const cw::Float cr = cw::Float(cell.x) * pitch - 2;
    const cw::Float ci = cw::Float(cell.y) * pitch - 1.5F;
    cw::Float zr = 0;
    cw::Float zi = 0;
    cw::Int count = 0;
    cw::while_([&] { return (count < 256) & (zr * zr + zi * zi <= 4); },
               [&] {
                 const cw::Float next = zr * zr - zi * zi + cr;
                 zi = 2 * zr * zi + ci;
                 zr = next;
                 count += 1;
               });
    return cw::Float(count);
  };
  return measure(problem, [&] { return kernel({problem.size[0], problem.size[0]}); });
}

// The size of the force on each body. The inputs are x, y, z and mass.

Work pose_bodies(Problem& problem) {
  const int n = problem.size[0];
  for (int i = 0; i < 4; ++i) problem.inputs.push_back(Buffer::uniform(n));
  problem.output = Buffer(n);
  return {20.0 * n * n, 20.0 * n};
}

Answer solve_bodies(const Problem& problem) {
  Answer answer = sampled(problem.size[0], 100, [&](std::int64_t i) {
    double force[3]{};
    for (int j = 0; j < problem.size[0]; ++j) {
      double d[3];
      for (int axis = 0; axis < 3; ++axis) d[axis] = problem.in(axis)[j] - problem.in(axis)[i];
      const double squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01;
      const double strength = problem.in(3)[j] / (squared * std::sqrt(squared));
      for (int axis = 0; axis < 3; ++axis) force[axis] += d[axis] * strength;
    }
    return std::hypot(force[0], force[1], force[2]);
  });
  answer.tolerance = 1e-4;
  return answer;
}

cw::Float pull(cw::Cell cell, Vector px, Vector py, Vector pz, Vector mass) {
  cw::Float fx = 0;
  cw::Float fy = 0;
  cw::Float fz = 0;
  for (auto j : cw::range(mass.size())) {
    const cw::Float dx = px(j) - px(cell.x);
    const cw::Float dy = py(j) - py(cell.x);
    const cw::Float dz = pz(j) - pz(cell.x);
    const cw::Float inverse = 1 / cw::sqrt(dx * dx + dy * dy + dz * dz + 0.01F);
    const cw::Float strength = mass(j) * inverse * inverse * inverse;
    fx += dx * strength;
    fy += dy * strength;
    fz += dz * strength;
  }
  return cw::sqrt(fx * fx + fy * fy + fz * fz);
}

cw::Float3 attraction(const cw::Float3& offset, const cw::Float& mass) {
  const cw::Float squared = cw::dot(offset, offset) + 0.01F;
  return offset * (mass / (squared * cw::sqrt(squared)));
}

template <int order>
cw::Float pull_vectors(cw::Cell cell, Vector px, Vector py, Vector pz, Vector mass) {
  const auto place = [&](const cw::Index& i) { return cw::Float3{px(i), py(i), pz(i)}; };
  cw::Float3 force{};
  const auto add = [&](const cw::Index& j) {
    force += attraction(place(j) - place(cell.x), mass(j));
  };
  if constexpr (order > 0) {
    for (auto j : cw::range(mass.size())) add(j);
  } else if constexpr (order < 0) {
    for (auto j : cw::range(mass.size() - 1, -1, -1)) add(j);
  } else {
    cw::Index j = 0;
    cw::while_([&] { return j < mass.size(); }, [&] { add(j++); });
  }
  return cw::length(force);
}

template <auto cell, cw::Math math>
double bodies(const Problem& problem) {
  const int n = problem.size[0];
  const cw::Kernel kernel(cell, {.math = math});
  std::vector<cw::Array<float>> in;
  for (int i = 0; i < 4; ++i) in.push_back(upload(problem, i, {n}));
  return measure(problem, [&] { return kernel({n}, in[0], in[1], in[2], in[3]); });
}

template <cw::Math math>
std::vector<Spelling> body_spellings() {
  return {{"plain", bodies<pull, math>},
          {"vectors", bodies<pull_vectors<1>, math>},
          {"down", bodies<pull_vectors<-1>, math>},
          {"while", bodies<pull_vectors<0>, math>}};
}

// A 5 x 5 filter on a square, with clamped edges. The inputs are the image and the weights.

Work pose_convolution(Problem& problem) {
  const std::int64_t count = std::int64_t{problem.size[0]} * problem.size[0];
  problem.inputs = {Buffer::uniform(count), Buffer::uniform(25)};
  problem.output = Buffer(count);
  return {50.0 * count, 8.0 * count};
}

Answer solve_convolution(const Problem& problem) {
  const std::int64_t n = problem.size[0];
  return sampled(n * n, 20000, [&](std::int64_t position) {
    double sum = 0;
    for (int tap = 0; tap < 25; ++tap) {
      const auto y = std::clamp<std::int64_t>(position / n + tap / 5 - 2, 0, n - 1);
      const auto x = std::clamp<std::int64_t>(position % n + tap % 5 - 2, 0, n - 1);
      sum += double{problem.in(0)[y * n + x]} * problem.in(1)[tap];
    }
    return sum;
  });
}

cw::Float convolve(cw::Cell cell, Matrix image, Matrix weights) {
  cw::Float sum = 0;
  for (auto j : cw::range(5)) {
    for (auto i : cw::range(5)) {
      const cw::Index y = cw::clamp(cell.y + j - 2, 0, image.rows() - 1);
      sum += image(y, cw::clamp(cell.x + i - 2, 0, image.cols() - 1)) * weights(j, i);
    }
  }
  return sum;
}

cw::Float convolve_centred(cw::Cell cell, Matrix image, Matrix weights) {
  const cw::Index reach = weights.rows() / 2;
  cw::Float sum = 0;
  for (auto j : cw::range(-reach, reach + 1)) {
    for (auto i : cw::range(-reach, reach + 1)) {
      sum += weights(j + reach, i + reach) * image(cell.y + j, cell.x + i);
    }
  }
  return sum;
}

cw::Float convolve_flat(cw::Cell cell, Matrix image, Matrix weights) {
  const cw::Index n = image.cols();
  cw::Float sum = 0;
  for (auto tap : cw::range(25)) {
    const cw::Index y = cw::min(cw::max(cell.y + tap / 5 - 2, 0), n - 1);
    const cw::Index x = cw::min(cw::max(cell.x + tap % 5 - 2, 0), n - 1);
    sum += image[y * n + x] * weights[tap];
  }
  return sum;
}

cw::Float convolve_down(cw::Cell cell, Matrix image, Matrix weights) {
  cw::Float sum = 0;
  for (auto j : cw::range(4, -1, -1)) {
    for (auto i : cw::range(4, -1, -1))
      sum += image(cell.y + j - 2, cell.x + i - 2) * weights(j, i);
  }
  return sum;
}

template <auto cell, cw::Boundary boundary = cw::Boundary::error>
double convolution(const Problem& problem) {
  const int n = problem.size[0];
  const cw::Kernel kernel(cell, {.boundary = boundary});
  const auto image = upload(problem, 0, {n, n});
  const auto weights = upload(problem, 1, {5, 5});
  return measure(problem, [&] { return kernel({n, n}, image, weights); });
}

// The cost of a call: twice a few numbers, from host memory to host memory.

Work pose_call(Problem& problem) {
  problem.inputs = {Buffer::uniform(problem.size[0])};
  problem.output = Buffer(problem.size[0]);
  return {};
}

Answer solve_call(const Problem& problem) {
  return sampled(problem.size[0], 1000, [&](std::int64_t i) { return 2 * problem.in(0)[i]; });
}

cw::Float twice(cw::Cell cell, Vector a) { return 2 * a(cell.x); }

double call_on_host(const Problem& problem) {
  constexpr int calls = 200;
  const int n = problem.size[0];
  const cw::Kernel kernel = twice;
  const cw::HostView input(problem.inputs[0].span(), {n});
  const auto work = [&] {
    for (int i = 0; i < calls; ++i) kernel.run_into(problem.output.span(), {n}, input);
  };
  return least_seconds(work) / calls;
}

double call_on_arrays(const Problem& problem) {
  const int n = problem.size[0];
  const cw::Kernel kernel = twice;
  const auto input = upload(problem, 0, {n});
  return measure(problem, [&] { return kernel({n}, input); });
}

const bool added = add_jobs({
    {"mandelbrot",
     {{cpu, "1024", 0.8}, {gpu, "4096", 1}},
     {{cpu, "777", 0.8}, {gpu, "3001", 1}},
     pose_mandelbrot,
     solve_mandelbrot,
     {{"plain", mandelbrot}}},
    {"n-body",
     {{cpu, "8192", 1}, {gpu, "65536", 1}},
     {{cpu, "3001", 1}, {gpu, "20011", 1}},
     pose_bodies,
     solve_bodies,
     body_spellings<cw::Math::standard>()},
    {"n-body-fast",
     {{cpu, "8192", 0.8}, {gpu, "65536", 2}},
     {{cpu, "3001", 0.8}, {gpu, "20011", 2}},
     pose_bodies,
     solve_bodies,
     body_spellings<cw::Math::fast>()},
    {"convolution",
     {{cpu, "2048", 0.8}, {gpu, "4096", 2}},
     {{cpu, "777", 0.8}, {cpu, "3001", 0.8}, {gpu, "5001", 2}},
     pose_convolution,
     solve_convolution,
     {{"plain", convolution<convolve>},
      {"boundary", convolution<convolve_centred, cw::Boundary::clamp>},
      {"flat", convolution<convolve_flat>},
      {"down", convolution<convolve_down, cw::Boundary::clamp>}}},
    {"call",
     {{cpu, "16", 0}, {gpu, "16", 0}},
     {{cpu, "1000", 0}, {gpu, "1000", 0}},
     pose_call,
     solve_call,
     {{"host", call_on_host}, {"arrays", call_on_arrays}}},
});

}  // namespace
}  // namespace bench
