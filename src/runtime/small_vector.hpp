#pragma once

#include <array>
#include <span>
#include <vector>

namespace cellwise::runtime {

/// A fixed number of values, kept off the heap when they are few.
template <class T, std::size_t inline_size = 8>
class SmallVector {
 public:
  explicit SmallVector(std::size_t size)
      : many_(size > inline_size ? size : 0),
        values_(size > inline_size ? many_.data() : few_.data(), size) {}
  SmallVector(const SmallVector&) = delete;
  SmallVector& operator=(const SmallVector&) = delete;

  T& operator[](std::size_t index) { return values_[index]; }
  T* data() { return values_.data(); }
  std::span<T> all() { return values_; }

 private:
  std::array<T, inline_size> few_{};
  std::vector<T> many_;
  std::span<T> values_;
};

}  // namespace cellwise::runtime
