// Twins from numerical work and machine learning, and twins that search, sort and hash.
#pragma once

#include "wide/twin.hpp"

namespace bench::wide {

constexpr float tau = 6.2831853F;

/// The nearest of 32 centres `b` to each of n points `a`, in 16 dimensions.
struct KMeans : LineTwin {
  static constexpr const char* name = "wide-k-means";
  static constexpr double tolerance = 0.01;  // Rounding decides the closest calls.
  TWIN void cell(const Frame& f, int /*y*/, int x, float* out) {
    float best = 1e30F;
    int label = 0;
    for (int c = 0; c < 32; ++c) {
      float distance = 0;
      for (int d = 0; d < 16; ++d) {
        const float gap = f.a[x * 16 + d] - f.b[c * 16 + d];
        distance += gap * gap;
      }
      if (distance < best) best = distance, label = c;
    }
    *out = float(label);
  }
};

struct Nearest : LineTwin {
  static constexpr const char* name = "wide-nearest";
  static constexpr double tolerance = 0.01;  // Rounding decides the closest calls.
  TWIN void cell(const Frame& f, int /*y*/, int x, float* out) {
    float best = 1e30F;
    int nearest = 0;
    for (int j = 0; j < f.n; ++j) {
      const float dx = f.a[3 * x] - f.b[3 * j];
      const float dy = f.a[3 * x + 1] - f.b[3 * j + 1];
      const float dz = f.a[3 * x + 2] - f.b[3 * j + 2];
      const float distance = dx * dx + dy * dy + dz * dz;
      if (distance < best) best = distance, nearest = j;
    }
    *out = float(nearest);
  }
};

struct Dft : Twin {
  static constexpr const char* name = "wide-dft";
  static Extent extent(int n, int /*pass*/) { return {1, n, 2}; }
  TWIN void cell(const Frame& f, int /*y*/, int x, float* out) {
    float re = 0;
    float im = 0;
    for (int j = 0; j < f.n; ++j) {
      const float angle = float(x * j % f.n) * (tau / float(f.n));
      re += f.a[j] * cosf(angle);
      im -= f.a[j] * sinf(angle);
    }
    out[0] = re;
    out[1] = im;
  }
};

/// Stockham's form, on 2^n complex numbers.
struct Fft : Twin {
  static constexpr const char* name = "wide-fft";
  static int passes(int n) { return n; }
  static Extent extent(int n, int /*pass*/) { return {1, 1 << n, 2}; }
  TWIN void cell(const Frame& f, int /*y*/, int x, float* out) {
    const int half = 1 << f.pass;
    const int even = x / (2 * half) * half + x % half;
    const float* p = f.a + 2 * even;
    const float* q = p + (1 << f.n);
    const float angle = -tau * float(x % (2 * half)) / float(2 * half);
    const float re = p[0] + cosf(angle) * q[0] - sinf(angle) * q[1];
    const float im = p[1] + cosf(angle) * q[1] + sinf(angle) * q[0];
    out[0] = re;
    out[1] = im;
  }
};

struct BlackScholes : LineTwin {
  static constexpr const char* name = "wide-black-scholes";
  TWIN float normal(float d) { return 0.5F + 0.5F * erff(d * 0.70710678F); }
  TWIN void cell(const Frame& f, int /*y*/, int x, float* out) {
    const float spread = 0.3F * sqrtf(f.c[x]);
    const float d = (logf(f.a[x] / f.b[x]) + 0.065F * f.c[x]) / spread;
    *out = f.a[x] * normal(d) - f.b[x] * expf(-0.02F * f.c[x]) * normal(d - spread);
  }
};

struct MonteCarlo : LineTwin {
  static constexpr const char* name = "wide-monte-carlo";
  TWIN void cell(const Frame& /*f*/, int /*y*/, int x, float* out) {
    std::uint32_t state = std::uint32_t(x) * 2654435761U + 1;
    const auto draw = [&] {
      state = state * 1664525U + 1013904223U;
      return float(state >> 8) / 16777216;
    };
    int inside = 0;
    for (int i = 0; i < 500; ++i) {
      const float u = draw();
      const float v = draw();
      if (u * u + v * v < 1) ++inside;
    }
    *out = float(inside) / 125;
  }
};

struct MatrixVector : LineTwin {
  static constexpr const char* name = "wide-matrix-vector";
  TWIN void cell(const Frame& f, int /*y*/, int x, float* out) {
    float sum = 0;
    for (int j = 0; j < f.n; ++j) sum += f.a[x * f.n + j] * f.b[j];
    *out = tanhf(sum);
  }
};

/// `a` holds the values and then the vector. `b` holds each row's start, and `c` the columns.
struct Sparse : LineTwin {
  static constexpr const char* name = "wide-sparse";
  static constexpr int longest_row = 24;
  TWIN void cell(const Frame& f, int /*y*/, int x, float* out) {
    const float* vector = f.a + f.n * longest_row;
    const int* starts = reinterpret_cast<const int*>(f.b);
    const int* columns = reinterpret_cast<const int*>(f.c);
    float sum = 0;
    for (int j = starts[x]; j < starts[x + 1]; ++j) sum += f.a[j] * vector[columns[j]];
    *out = sum;
  }
};

/// Queries `a`, keys `b` and values `c`, each n x 64.
struct Attention : Twin {
  static constexpr const char* name = "wide-attention";
  static int passes(int /*n*/) { return 2; }
  static Extent extent(int n, int pass) { return {n, pass == 0 ? n : 64}; }
  TWIN void cell(const Frame& f, int y, int x, float* out) {
    float sum = 0;
    if (f.pass == 0) {
      for (int d = 0; d < 64; ++d) sum += f.a[y * 64 + d] * f.b[x * 64 + d];
      *out = expf(sum / 8);
      return;
    }
    float total = 0;
    for (int j = 0; j < f.n; ++j) {
      sum += f.a[y * f.n + j] * f.c[j * 64 + x];
      total += f.a[y * f.n + j];
    }
    *out = sum / total;
  }
};

struct Hash : LineTwin {
  static constexpr const char* name = "wide-hash";
  TWIN void cell(const Frame& /*f*/, int /*y*/, int x, float* out) {
    std::uint32_t h = 0x9747b28c;
    for (int i = 0; i < 32; ++i) {
      const std::uint32_t k = std::uint32_t(x + i) * 0xcc9e2d51U;
      h ^= ((k << 15) | (k >> 17)) * 0x1b873593U;
      h = ((h << 13) | (h >> 19)) * 5 + 0xe6546b64U;
    }
    *out = float(h >> 8);
  }
};

/// Of 2^n numbers.
struct Bitonic : Twin {
  static constexpr const char* name = "wide-bitonic-sort";
  static int passes(int n) { return n * (n + 1) / 2; }
  static Extent extent(int n, int /*pass*/) { return {1, 1 << n}; }
  /// Passes are numbered as 32 * log2(block) + log2(distance).
  static int number(int pass) {
    int block = 1;
    for (; pass >= block; ++block) pass -= block;
    return 32 * block + block - 1 - pass;
  }
  TWIN void cell(const Frame& f, int /*y*/, int x, float* out) {
    const int partner = x ^ (1 << f.pass % 32);
    const bool keeps_lower = ((x & (1 << f.pass / 32)) == 0) == (x < partner);
    *out = keeps_lower ? lesser(f.a[x], f.a[partner]) : greater(f.a[x], f.a[partner]);
  }
};

/// Between the strings `b` and `c`. A cell holds its entries of the last two anti-diagonals.
struct EditDistance : Twin {
  static constexpr const char* name = "wide-edit-distance";
  static int passes(int n) { return 2 * n + 1; }
  static Extent extent(int n, int /*pass*/) { return {1, n + 1, 2}; }
  TWIN void cell(const Frame& f, int /*y*/, int x, float* out) {
    const int j = f.pass - x;
    float distance = f.a[2 * x];
    if (x == 0 || j == 0) {
      distance = float(f.pass);
    } else if (j > 0 && j <= f.n) {
      const float change = f.a[2 * x - 1] + (f.b[x - 1] == f.c[j - 1] ? 0.0F : 1.0F);
      distance = lesser(lesser(f.a[2 * x], f.a[2 * x - 2]) + 1, change);
    }
    out[1] = f.a[2 * x];
    out[0] = distance;
  }
};

struct Collatz : LineTwin {
  static constexpr const char* name = "wide-collatz";
  TWIN void cell(const Frame& /*f*/, int /*y*/, int x, float* out) {
    int steps = 0;
    for (std::int64_t v = x + 1; v != 1; ++steps) v = v % 2 == 0 ? v / 2 : 3 * v + 1;
    *out = float(steps);
  }
};

/// Where each of `b` belongs in the sorted `a`.
struct Search : LineTwin {
  static constexpr const char* name = "wide-binary-search";
  TWIN void cell(const Frame& f, int /*y*/, int x, float* out) {
    int low = 0;
    for (int high = f.n; low < high;) {
      const int middle = (low + high) / 2;
      if (f.a[middle] < f.b[x]) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    *out = float(low);
  }
};

}  // namespace bench::wide
