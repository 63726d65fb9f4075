#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>

namespace cellwise {

/// One number per axis, slowest axis first: the sizes of an array, or its strides.
class Shape {
 public:
  /// Four axes, and one more for the components of a vector.
  static constexpr int max_rank = 5;

  Shape() = default;
  Shape(std::initializer_list<std::int64_t> sizes) {
    for (const std::int64_t size : sizes) push_back(size);
  }

  int rank() const { return rank_; }
  std::int64_t operator[](int axis) const { return sizes_[axis]; }
  std::int64_t& operator[](int axis) { return sizes_[axis]; }
  const std::int64_t* begin() const { return sizes_.data(); }
  const std::int64_t* end() const { return sizes_.data() + rank_; }

  void push_back(std::int64_t size) {
    if (rank_ == max_rank) refuse_rank();
    sizes_[rank_++] = size;
  }

  /// The number of elements. Throws if a size is negative or the product passes 2^59.
  std::int64_t count() const;
  /// The strides, in elements, of a row-major array of this shape with no padding.
  Shape dense_strides() const;

  friend bool operator==(const Shape&, const Shape&) = default;

 private:
  [[noreturn]] static void refuse_rank();

  std::array<std::int64_t, max_rank> sizes_{};
  int rank_ = 0;
};

/// For messages: "[3, 4]".
std::string to_string(const Shape& shape);

}  // namespace cellwise
