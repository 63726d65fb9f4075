// The kernels of wide/image_twins.hpp.
#include "wide/job.hpp"

namespace bench::wide {
namespace {

using Pair = cw::Vec<float, 2>;
using Pixel = cw::Vec<float, 4>;
constexpr Sizes picture_sizes{1024, 4096, 64, 777};

template <int NumbersPerCell>
Inputs picture(std::int64_t n) {
  return {Buffer::uniform(n * n * NumbersPerCell)};
}

Inputs board(std::int64_t n) { return {Buffer::digits<float>(n * n, 1)}; }

Inputs smaller_picture(std::int64_t n) { return picture<1>(Resize::source_side(n)); }

/// Times a kernel of one picture, whose side is `side`, applied `passes` times.
template <class T = float, class Kernel>
double measure_filter(const Problem& problem, const Kernel& kernel, int side, int passes = 1) {
  const int n = problem.size[0];
  const auto start = upload<T>(problem, 0, {side, side});
  return measure(problem, [&] {
    auto state = kernel({n, n}, start);
    for (int pass = 1; pass < passes; ++pass) state = kernel({n, n}, state);
    return state;
  });
}

cw::Float scene(const cw::Float& x, const cw::Float& y, const cw::Float& z) {
  const cw::Float dx = x - 2 * floor(x * 0.5F) - 1;
  const cw::Float dz = z - 2 * floor(z * 0.5F) - 1;
  return cw::min(sqrt(dx * dx + y * y + dz * dz) - 0.6F, y + 0.6F);
}

double ray_march(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell) {
    const cw::Float u = cw::Float(cell.x) / cw::Float(cell.width()) - 0.5F;
    const cw::Float v = cw::Float(cell.y) / cw::Float(cell.height()) - 0.7F;
    const cw::Float scale = 1 / sqrt(u * u + v * v + 1);
    cw::Float t = 0;
    for ([[maybe_unused]] auto i : cw::range(64)) {
      const cw::Float d = scene(u * scale * t, 1.5F + v * scale * t, scale * t);
      cw::break_if(d < 0.001F || t > 30);
      t += d;
    }
    return exp(-0.2F * t);
  };
  return measure(problem, [&] { return kernel({problem.size[0], problem.size[0]}); });
}

double life(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell, Matrix a) {
    const cw::Index n = a.cols();
    cw::Float sum = 0;
    for (auto j : cw::range(-1, 2)) {
      for (auto i : cw::range(-1, 2)) sum += a((cell.y + j + n) % n, (cell.x + i + n) % n);
    }
    return cw::select(sum == 3 || (sum == 4 && a(cell.y, cell.x) == 1), 1.0F, 0.0F);
  };
  return measure_filter(problem, kernel, problem.size[0], Life::passes(0));
}

double reaction(const Problem& problem) {
  const auto step = [](cw::Cell cell, cw::In<Pair, 2> a) {
    const cw::Float2 here = a(cell.y, cell.x);
    const cw::Float2 spread = a(cell.y - 1, cell.x) + a(cell.y + 1, cell.x) +
                              a(cell.y, cell.x - 1) + a(cell.y, cell.x + 1) - 4 * here;
    const cw::Float rate = here.x * here.y * here.y;
    return cw::Float2{here.x + 0.16F * spread.x - rate + 0.035F * (1 - here.x),
                      here.y + 0.08F * spread.y + rate - 0.1F * here.y};
  };
  const cw::Kernel kernel(step, {.boundary = cw::Boundary::clamp});
  return measure_filter<Pair>(problem, kernel, problem.size[0], Reaction::passes(0));
}

double resize(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell, Matrix a) {
    const cw::Float u = cw::Float(cell.x) * cw::Float(a.cols() - 1) / cw::Float(cell.width());
    const cw::Float v = cw::Float(cell.y) * cw::Float(a.rows() - 1) / cw::Float(cell.height());
    const cw::Int i = u;
    const cw::Int j = v;
    const cw::Float top = cw::lerp(a(j, i), a(j, i + 1), u - i);
    const cw::Float bottom = cw::lerp(a(j + 1, i), a(j + 1, i + 1), u - i);
    return cw::lerp(top, bottom, v - j);
  };
  return measure_filter(problem, kernel, Resize::source_side(problem.size[0]));
}

double rotate(const Problem& problem) {
  const auto turn = [](cw::Cell cell, Matrix a) {
    const cw::Index half = a.cols() / 2;
    const cw::Float x = cell.x - half;
    const cw::Float y = cell.y - half;
    return a(cw::Int(floor(0.5F * x + 0.875F * y)) + half,
             cw::Int(floor(0.875F * x - 0.5F * y)) + half);
  };
  return measure_filter(problem, cw::Kernel(turn, {.boundary = cw::Boundary::zero}),
                        problem.size[0]);
}

double median(const Problem& problem) {
  const auto filter = [](cw::Cell cell, Matrix a) {
    cw::Local<float, 9> window;
    for (auto i : cw::range(9)) window[i] = a(cell.y + i / 3 - 1, cell.x + i % 3 - 1);
    for (auto i : cw::range(5)) {
      for (auto j : cw::range(i + 1, 9)) {
        const cw::Float low = cw::min(window[i], window[j]);
        window[j] = cw::max(window[i], window[j]);
        window[i] = low;
      }
    }
    return cw::Float(window[4]);
  };
  return measure_filter(problem, cw::Kernel(filter, {.boundary = cw::Boundary::clamp}),
                        problem.size[0]);
}

double sobel(const Problem& problem) {
  const auto filter = [](cw::Cell cell, Matrix a) {
    const auto at = [&](int j, int i) { return a(cell.y + j, cell.x + i); };
    const cw::Float dx =
        at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
    const cw::Float dy =
        at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
    return sqrt(dx * dx + dy * dy);
  };
  return measure_filter(problem, cw::Kernel(filter, {.boundary = cw::Boundary::clamp}),
                        problem.size[0]);
}

double tone_map(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell, cw::In<Pixel, 2> a) {
    cw::Float4 p = a(cell.y, cell.x);
    const cw::Float gain = 1 / (1 + 0.3F * p.x + 0.6F * p.y + 0.1F * p.z);
    for (int c = 0; c < 3; ++c) p[c] = pow(p[c] * gain, 0.4545F);
    return p;
  };
  return measure_filter<Pixel>(problem, kernel, problem.size[0]);
}

cw::Float lattice(const cw::Int& i, const cw::Int& j) {
  cw::UInt h = cw::UInt(i) * 374761393U + cw::UInt(j) * 668265263U;
  h = (h ^ (h >> 13)) * 1274126177U;
  return cw::Float(h >> 8) / 16777216;
}

double noise(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell) {
    cw::Float sum = 0;
    cw::Float pitch = 1.0F / 256;
    cw::Float weight = 0.5F;
    for ([[maybe_unused]] auto octave : cw::range(6)) {
      const cw::Float u = cell.x * pitch;
      const cw::Float v = cell.y * pitch;
      const cw::Int i = floor(u);
      const cw::Int j = floor(v);
      const auto ease = [](const cw::Float& t) { return t * t * (3 - 2 * t); };
      const cw::Float top = cw::lerp(lattice(i, j), lattice(i + 1, j), ease(u - i));
      const cw::Float bottom = cw::lerp(lattice(i, j + 1), lattice(i + 1, j + 1), ease(u - i));
      sum += weight * cw::lerp(top, bottom, ease(v - j));
      pitch *= 2;
      weight *= 0.5F;
    }
    return sum;
  };
  return measure(problem, [&] { return kernel({problem.size[0], problem.size[0]}); });
}

double pool(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell, Matrix a) {
    const cw::Index y = 2 * cell.y;
    const cw::Index x = 2 * cell.x;
    return cw::max(cw::max(a(y, x), a(y, x + 1)), cw::max(a(y + 1, x), a(y + 1, x + 1)));
  };
  return measure_filter(problem, kernel, 2 * problem.size[0]);
}

double transpose(const Problem& problem) {
  const cw::Kernel kernel = [](cw::Cell cell, Matrix a) { return a(cell.x, cell.y); };
  return measure_filter(problem, kernel, problem.size[0]);
}

const bool added = add_jobs({
    job_for<RayMarch, no_inputs>({512, 2048, 64, 333}, ray_march),
    job_for<Life, board>({1024, 2048, 64, 777}, life),
    job_for<Reaction, picture<2>>({1024, 2048, 64, 777}, reaction),
    job_for<Resize, smaller_picture>(picture_sizes, resize),
    job_for<Rotate, picture<1>>(picture_sizes, rotate),
    job_for<Median, picture<1>>(picture_sizes, median),
    job_for<Sobel, picture<1>>(picture_sizes, sobel),
    job_for<ToneMap, picture<4>>({1024, 2048, 64, 777}, tone_map),
    job_for<Noise, no_inputs>(picture_sizes, noise),
    job_for<Pool, picture<4>>({1024, 2048, 64, 777}, pool),
    job_for<Transpose, picture<1>>({2048, 4096, 64, 777}, transpose),
});

}  // namespace
}  // namespace bench::wide
