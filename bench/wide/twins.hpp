#pragma once

#include <array>

#include "wide/image_twins.hpp"
#include "wide/number_twins.hpp"

namespace bench::wide {

/// Calls `visit` with a value of each twin's type.
template <class Visit>
bool for_each_twin(Visit visit) {
  [&](auto... twins) {
    (visit(twins), ...);
  }(RayMarch{}, Life{}, Reaction{}, Resize{}, Rotate{}, Median{}, Sobel{}, ToneMap{}, Noise{},
    Pool{}, Transpose{}, KMeans{}, Nearest{}, Dft{}, Fft{}, BlackScholes{}, MonteCarlo{},
    MatrixVector{}, Sparse{}, Attention{}, Hash{}, Bitonic{}, EditDistance{}, Collatz{}, Search{});
  return true;
}

inline std::int64_t count_of(Extent extent) {
  return std::int64_t{extent.height} * extent.width * extent.components;
}

/// The numbers that each of the two spare buffers of `run_passes` must hold.
template <class T>
std::int64_t spare_count(int n) {
  return T::passes(n) > 1 ? count_of(T::extent(n, 0)) : 1;
}

/// Calls `launch(frame, extent, output)` for each pass.
template <class T, class Launch>
void run_passes(Frame frame, std::array<float*, 2> spare, float* output, const Launch& launch) {
  const int passes = T::passes(frame.n);
  for (int pass = 0; pass < passes; ++pass) {
    float* to = pass + 1 == passes ? output : spare[pass % 2];
    frame.pass = T::number(pass);
    launch(frame, T::extent(frame.n, pass), to);
    frame.a = to;
  }
}

}  // namespace bench::wide
