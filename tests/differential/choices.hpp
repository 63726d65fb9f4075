// The source of a generator's decisions. A program is a function of the numbers drawn, and 0 is
// always the simplest option, so a failure shrinks by deleting and lowering numbers.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <random>
#include <vector>

namespace cellwise::testing {

class Choices {
 public:
  explicit Choices(std::uint64_t seed) : engine_(std::in_place, seed) {}
  /// Replays the numbers, and then gives zeros.
  explicit Choices(std::vector<int> numbers) : numbers_(std::move(numbers)) {}

  /// From 0 to count - 1.
  int below(int count) {
    if (next_ == numbers_.size()) {
      numbers_.push_back(engine_ ? static_cast<int>((*engine_)() % count) : 0);
    }
    return numbers_[next_++] % count;
  }
  bool one_in(int count) { return below(count) == count - 1; }
  template <class T>
  T among(std::initializer_list<T> options) {
    return options.begin()[below(static_cast<int>(options.size()))];
  }

  const std::vector<int>& numbers() const { return numbers_; }

 private:
  std::optional<std::mt19937_64> engine_;
  std::vector<int> numbers_;
  std::size_t next_ = 0;
};

/// Simpler numbers for which `fails` still holds, found in at most `attempts` calls.
std::vector<int> shrink(std::vector<int> numbers, int attempts,
                        const std::function<bool(const std::vector<int>&)>& fails);

}  // namespace cellwise::testing
