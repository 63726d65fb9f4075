// The twins of the wide set, as g++ and OpenMP run them.
#include <string_view>

#include "wide/reference.hpp"
#include "wide/twins.hpp"

namespace bench::wide {
namespace {

template <class T>
void launch(const Frame& arguments, Extent extent, float* __restrict out) {
  const Frame frame = arguments;
  if (extent.height == 1) {
#pragma omp parallel for firstprivate(frame)
    for (int x = 0; x < extent.width; ++x)
      T::cell(frame, 0, x, out + x * T::extent(1, 0).components);
    return;
  }
#pragma omp parallel for firstprivate(frame) schedule(guided)
  for (int y = 0; y < extent.height; ++y) {
    for (int x = 0; x < extent.width; ++x) {
      T::cell(frame, y, x, out + (y * extent.width + x) * T::extent(1, 0).components);
    }
  }
}

template <class T>
std::function<void()> prepare(const Problem& problem) {
  const int n = problem.size[0];
  return [&problem, n, even = Buffer(spare_count<T>(n)), odd = Buffer(spare_count<T>(n))] {
    run_passes<T>({problem.in(0), problem.in(1), problem.in(2), n, 0}, {even.data(), odd.data()},
                  problem.out(), launch<T>);
  };
}

const bool added = for_each_twin([]<class T>(T) {
  add_peers({{T::name, "g++ per cell", Side::cpu,
              [](const Problem& problem) { return least_seconds(prepare<T>(problem)); }}});
});

}  // namespace

void run_twin(std::string_view name, const Problem& problem) {
  for_each_twin([&]<class T>(T) {
    if (name == T::name) prepare<T>(problem)();
  });
}

}  // namespace bench::wide
