#include "differential/choices.hpp"

#include <algorithm>

namespace cellwise::testing {

std::vector<int> shrink(std::vector<int> numbers, int attempts,
                        const std::function<bool(const std::vector<int>&)>& fails) {
  bool improved = true;
  const auto accept = [&](std::vector<int> candidate) {
    if (candidate == numbers || --attempts < 0 || !fails(candidate)) return false;
    numbers = std::move(candidate);
    return improved = true;
  };
  while (improved && attempts > 0) {
    improved = false;
    for (std::size_t length = numbers.size() / 2; length > 0; length -= (length + 2) / 3) {
      const std::size_t stride = (length + 3) / 4;
      for (std::size_t start = 0; start + length <= numbers.size(); start += stride) {
        const auto first = static_cast<std::ptrdiff_t>(start);
        std::vector<int> shorter = numbers;
        shorter.erase(shorter.begin() + first,
                      shorter.begin() + first + static_cast<std::ptrdiff_t>(length));
        std::vector<int> plainer = numbers;
        std::fill_n(plainer.begin() + first, length, 0);
        if (!accept(std::move(shorter))) accept(std::move(plainer));
      }
    }
  }
  return numbers;
}

}  // namespace cellwise::testing
