// What a job and its peers share: the data, and the stopwatch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace bench {

enum class Side : std::uint8_t { cpu, gpu };

/// Zeroed host memory, aligned to a cache line, with a line of slack on both sides. Successive
/// buffers start in different cache sets.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::int64_t count, int element_bytes = 4);

  /// Seeded float32 numbers, uniform from `low` up to `high`.
  static Buffer uniform(std::int64_t count, float low = 0, float high = 1);
  /// Seeded whole numbers from 0 to `high`.
  template <class T>
  static Buffer digits(std::int64_t count, int high) {
    const Buffer fractions = uniform(count, 0, static_cast<float>(high + 1));
    Buffer result(count, sizeof(T));
    for (std::int64_t i = 0; i < count; ++i) {
      result.data<T>()[i] = static_cast<T>(static_cast<int>(fractions.data()[i]));
    }
    return result;
  }

  template <class T = float>
  T* data() const {
    return static_cast<T*>(data_.get());
  }
  template <class T = float>
  std::span<T> span() const {
    return {data<T>(), bytes_ / sizeof(T)};
  }
  std::size_t bytes() const { return bytes_; }

 private:
  std::shared_ptr<void> data_;
  std::size_t bytes_ = 0;
};

/// One job at one size. The job's comment says what the numbers and the inputs are.
struct Problem {
  std::vector<int> size;
  std::vector<Buffer> inputs;
  Buffer output;

  /// M, K and N of a product, whose size is those three or the side of a square.
  std::array<int, 3> product_sizes() const {
    return {size.front(), size[size.size() / 2], size.back()};
  }
  template <class T = float>
  const T* in(int position) const {
    return inputs[position].data<T>();
  }
  template <class T = float>
  T* out() const {
    return output.data<T>();
  }
};

/// The least time that `work` takes, over as many runs as the time budget allows.
double least_seconds(const std::function<void()>& work);

/// Another way to do a job. `measure` fills the output, which is then checked, and gives seconds.
struct Peer {
  std::string jobs;  ///< The names of the jobs that it can do, between spaces.
  std::string name;
  Side side = Side::cpu;
  double (*measure)(const Problem&) = nullptr;
  bool is_slow = false;  ///< Far from the best, so it runs only on request.
};

/// What the hardware can do each second, as measured.
struct Limits {
  double float_operations = 0;
  double bytes = 0;
};

// For static initialisers, so that a new file joins the benchmark by being there.
bool add_peers(std::initializer_list<Peer> peers);
bool add_limits(Side side, Limits (*measure)());

}  // namespace bench
