// The widest float32 vector of the machine that compiles this.
#pragma once

#include <immintrin.h>
#include <omp.h>
#include <sleef.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

namespace bench::simd {

#ifdef __AVX512F__
constexpr int width = 16;
#else
constexpr int width = 8;
#endif

using Floats = float __attribute__((vector_size(4 * width)));
using Ints = std::int32_t __attribute__((vector_size(4 * width)));

#ifdef __AVX512F__
inline Floats least(Floats a, Floats b) { return _mm512_maskz_min_ps(0xffff, a, b); }
inline Floats greatest(Floats a, Floats b) { return _mm512_maskz_max_ps(0xffff, a, b); }
inline Floats rough_rsqrt(Floats a) { return _mm512_maskz_rsqrt14_ps(0xffff, a); }
inline Floats exp(Floats a) { return Sleef_expf16_u10avx512f(a); }
inline bool any(Ints a) { return _mm512_test_epi32_mask(__m512i(a), __m512i(a)) != 0; }
inline void stream_aligned(void* to, Floats a) { _mm512_stream_ps(static_cast<float*>(to), a); }
#else
inline Floats least(Floats a, Floats b) { return _mm256_min_ps(a, b); }
inline Floats greatest(Floats a, Floats b) { return _mm256_max_ps(a, b); }
inline Floats rough_rsqrt(Floats a) { return _mm256_rsqrt_ps(a); }
inline Floats exp(Floats a) { return Sleef_expf8_u10avx2(a); }
inline bool any(Ints a) { return _mm256_movemask_ps(Floats(a)) != 0; }
inline void stream_aligned(void* to, Floats a) { _mm256_stream_ps(static_cast<float*>(to), a); }
#endif

inline Floats splat(float value) { return value - Floats{}; }

template <class Vector = Floats>
Vector load(const void* from) {
  Vector value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

inline void store(float* to, Floats value) {
  using Unaligned = float __attribute__((vector_size(4 * width), aligned(4)));
  *reinterpret_cast<Unaligned*>(to) = value;
}

/// A store that bypasses the cache where the address allows it.
inline void stream(float* to, Floats value) {
  if (reinterpret_cast<std::uintptr_t>(to) % sizeof value == 0) {
    stream_aligned(to, value);
  } else {
    store(to, value);
  }
}

inline float sum_of(Floats value) {
  float sum = 0;
  for (int lane = 0; lane < width; ++lane) sum += value[lane];
  return sum;
}

/// Inside a parallel region: this thread's part of 0..count, cut at multiples of `unit`.
inline std::pair<std::int64_t, std::int64_t> my_share(std::int64_t count, int unit = 1) {
  const std::int64_t units = (count + unit - 1) / unit;
  const auto cut = [&](int thread) {
    return std::min(count, units * thread / omp_get_num_threads() * unit);
  };
  return {cut(omp_get_thread_num()), cut(omp_get_thread_num() + 1)};
}

}  // namespace bench::simd
