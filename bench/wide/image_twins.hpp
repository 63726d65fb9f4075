// Twins that make or filter an n x n picture.
#pragma once

#include "wide/twin.hpp"

namespace bench::wide {

struct RayMarch : Twin {
  static constexpr const char* name = "wide-ray-march";
  static constexpr double tolerance = 0.01;  // Rounding decides the closest calls.
  TWIN float scene(float x, float y, float z) {
    const float dx = x - 2 * floorf(x * 0.5F) - 1;
    const float dz = z - 2 * floorf(z * 0.5F) - 1;
    return lesser(sqrtf(dx * dx + y * y + dz * dz) - 0.6F, y + 0.6F);
  }
  TWIN void cell(const Frame& f, int y, int x, float* out) {
    const float u = float(x) / float(f.n) - 0.5F;
    const float v = float(y) / float(f.n) - 0.7F;
    const float scale = 1 / sqrtf(u * u + v * v + 1);
    float t = 0;
    for (int i = 0; i < 64; ++i) {
      const float d = scene(u * scale * t, 1.5F + v * scale * t, scale * t);
      if (d < 0.001F || t > 30) break;
      t += d;
    }
    *out = expf(-0.2F * t);
  }
};

struct Life : Twin {
  static constexpr const char* name = "wide-life";
  static int passes(int /*n*/) { return 16; }
  TWIN void cell(const Frame& f, int y, int x, float* out) {
    float sum = 0;
    for (int j = -1; j <= 1; ++j) {
      for (int i = -1; i <= 1; ++i) sum += f.a[(y + j + f.n) % f.n * f.n + (x + i + f.n) % f.n];
    }
    *out = sum == 3 || (sum == 4 && f.a[y * f.n + x] == 1) ? 1 : 0;
  }
};

struct Reaction : Twin {
  static constexpr const char* name = "wide-reaction";
  static int passes(int /*n*/) { return 16; }
  static Extent extent(int n, int /*pass*/) { return {n, n, 2}; }
  TWIN void cell(const Frame& f, int y, int x, float* out) {
    const auto at = [&](int j, int i) {
      return f.a + 2 * (clamped(j, f.n) * f.n + clamped(i, f.n));
    };
    const auto spread = [&](int c) {
      return at(y - 1, x)[c] + at(y + 1, x)[c] + at(y, x - 1)[c] + at(y, x + 1)[c] -
             4 * at(y, x)[c];
    };
    const float u = at(y, x)[0];
    const float v = at(y, x)[1];
    const float next_u = u + 0.16F * spread(0) - u * v * v + 0.035F * (1 - u);
    const float next_v = v + 0.08F * spread(1) + u * v * v - 0.1F * v;
    out[0] = next_u;
    out[1] = next_v;
  }
};

/// From a picture two thirds the size.
struct Resize : Twin {
  static constexpr const char* name = "wide-resize";
  TWIN int source_side(int n) { return n * 2 / 3 + 2; }
  TWIN void cell(const Frame& f, int y, int x, float* out) {
    const int m = source_side(f.n);
    const float u = float(x) * float(m - 1) / float(f.n);
    const float v = float(y) * float(m - 1) / float(f.n);
    const int i = int(u);
    const int j = int(v);
    const float* p = f.a + j * m + i;
    const float top = p[0] + (p[1] - p[0]) * (u - float(i));
    const float bottom = p[m] + (p[m + 1] - p[m]) * (u - float(i));
    *out = top + (bottom - top) * (v - float(j));
  }
};

struct Rotate : Twin {
  static constexpr const char* name = "wide-rotate";
  TWIN void cell(const Frame& f, int y, int x, float* out) {
    const int half = f.n / 2;
    const int i = int(floorf(0.875F * float(x - half) - 0.5F * float(y - half))) + half;
    const int j = int(floorf(0.5F * float(x - half) + 0.875F * float(y - half))) + half;
    *out = i >= 0 && i < f.n && j >= 0 && j < f.n ? f.a[j * f.n + i] : 0;
  }
};

struct Median : Twin {
  static constexpr const char* name = "wide-median";
  TWIN void cell(const Frame& f, int y, int x, float* out) {
    float window[9];
    for (int i = 0; i < 9; ++i) {
      window[i] = f.a[clamped(y + i / 3 - 1, f.n) * f.n + clamped(x + i % 3 - 1, f.n)];
    }
    for (int i = 0; i < 5; ++i) {
      for (int j = i + 1; j < 9; ++j) {
        const float low = lesser(window[i], window[j]);
        window[j] = greater(window[i], window[j]);
        window[i] = low;
      }
    }
    *out = window[4];
  }
};

struct Sobel : Twin {
  static constexpr const char* name = "wide-sobel";
  TWIN void cell(const Frame& f, int y, int x, float* out) {
    const auto at = [&](int j, int i) {
      return f.a[clamped(y + j, f.n) * f.n + clamped(x + i, f.n)];
    };
    const float dx = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
    const float dy = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
    *out = sqrtf(dx * dx + dy * dy);
  }
};

struct ToneMap : Twin {
  static constexpr const char* name = "wide-tone-map";
  static Extent extent(int n, int /*pass*/) { return {n, n, 4}; }
  TWIN void cell(const Frame& f, int y, int x, float* out) {
    const float* p = f.a + 4 * (y * f.n + x);
    const float gain = 1 / (1 + 0.3F * p[0] + 0.6F * p[1] + 0.1F * p[2]);
    for (int c = 0; c < 3; ++c) out[c] = powf(p[c] * gain, 0.4545F);
    out[3] = p[3];
  }
};

struct Noise : Twin {
  static constexpr const char* name = "wide-noise";
  TWIN float lattice(int i, int j) {
    std::uint32_t h = std::uint32_t(i) * 374761393U + std::uint32_t(j) * 668265263U;
    h = (h ^ (h >> 13)) * 1274126177U;
    return float(h >> 8) / 16777216;
  }
  TWIN void cell(const Frame& /*f*/, int y, int x, float* out) {
    float sum = 0;
    float pitch = 1.0F / 256;
    float weight = 0.5F;
    for (int octave = 0; octave < 6; ++octave, pitch *= 2, weight *= 0.5F) {
      const float u = float(x) * pitch;
      const float v = float(y) * pitch;
      const int i = int(floorf(u));
      const int j = int(floorf(v));
      const auto ease = [](float t) { return t * t * (3 - 2 * t); };
      const float s = ease(u - float(i));
      const float top = lattice(i, j) + (lattice(i + 1, j) - lattice(i, j)) * s;
      const float bottom = lattice(i, j + 1) + (lattice(i + 1, j + 1) - lattice(i, j + 1)) * s;
      sum += weight * (top + (bottom - top) * ease(v - float(j)));
    }
    *out = sum;
  }
};

/// From a picture twice the size.
struct Pool : Twin {
  static constexpr const char* name = "wide-max-pool";
  TWIN void cell(const Frame& f, int y, int x, float* out) {
    const float* p = f.a + 2 * y * 2 * f.n + 2 * x;
    *out = greater(greater(p[0], p[1]), greater(p[2 * f.n], p[2 * f.n + 1]));
  }
};

struct Transpose : Twin {
  static constexpr const char* name = "wide-transpose";
  TWIN void cell(const Frame& f, int y, int x, float* out) { *out = f.a[x * f.n + y]; }
};

}  // namespace bench::wide
