#pragma once

#include <type_traits>

namespace cellwise {

/// A vector of two to four components: numbers on the host, as in `Vec<float, 3>`, and traced
/// values in a kernel, as in `Float3`. There, arithmetic and functions apply to each component.
template <class T, int N>
struct Vec;

template <class T>
struct Vec<T, 2> {
  T x{}, y{};

  T& operator[](int i) { return i == 0 ? x : y; }
  const T& operator[](int i) const { return i == 0 ? x : y; }
};

template <class T>
struct Vec<T, 3> {
  T x{}, y{}, z{};

  T& operator[](int i) { return i == 0 ? x : i == 1 ? y : z; }
  const T& operator[](int i) const { return i == 0 ? x : i == 1 ? y : z; }
};

template <class T>
struct Vec<T, 4> {
  T x{}, y{}, z{}, w{};

  T& operator[](int i) { return i == 0 ? x : i == 1 ? y : i == 2 ? z : w; }
  const T& operator[](int i) const { return i == 0 ? x : i == 1 ? y : i == 2 ? z : w; }
};

namespace detail {

template <class T>
struct Components {
  using Component = T;
  static constexpr int count = 0;
};
template <class T, int N>
struct Components<Vec<T, N>> {
  using Component = T;
  static constexpr int count = N;
};

/// The number of components, or 0 for what is not a vector.
template <class T>
constexpr int width = Components<T>::count;
/// A vector's component, or else the type itself.
template <class T>
using Component = typename Components<T>::Component;

/// What is not a vector stands for each component.
template <class T>
const Component<T>& component(const T& value, [[maybe_unused]] int i) {
  if constexpr (width<T> == 0) {
    return value;  // NOLINT(bugprone-return-const-ref-from-parameter)
  } else {
    return value[i];
  }
}

/// The vector of `make(0)`, `make(1)` and so on.
template <int N, class Make>
auto generate(const Make& make) {
  using Result = Vec<decltype(make(0)), N>;
  if constexpr (N == 2) {
    return Result{make(0), make(1)};
  } else if constexpr (N == 3) {
    return Result{make(0), make(1), make(2)};
  } else {
    return Result{make(0), make(1), make(2), make(3)};
  }
}

}  // namespace detail

template <class T, int N>
  requires std::is_arithmetic_v<T>
bool operator==(const Vec<T, N>& a, const Vec<T, N>& b) {
  for (int i = 0; i < N; ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

}  // namespace cellwise
