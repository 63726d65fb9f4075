// Times cellwise as its peers are timed: inputs on the device, code compiled, the result left
// there.
#pragma once

#include <cellwise/cellwise.hpp>

#include "job.hpp"

namespace bench {

namespace cw = cellwise;

using enum Side;
using Vector = cw::In<float, 1>;
using Matrix = cw::In<float, 2>;

/// One of the problem's inputs, on the device.
template <class T = float, int Rank>
cw::Array<T, Rank> upload(const Problem& problem, int input,
                          const cw::detail::Size (&sizes)[Rank]) {
  return {problem.inputs[input].span<T>(), cw::Sizes<Rank>(cw::detail::shape_of(sizes))};
}

double measure_erased(const Problem& problem, const std::function<cw::detail::AnyArray()>& job);

/// The seconds that `job` takes to give its array, which is then read into the problem's output.
/// Short jobs run many times back to back, and the shortest GPU jobs as replayed graphs.
template <class Function>
double measure(const Problem& problem, const Function& job) {
  return measure_erased(problem, [&] { return job().erased(); });
}

}  // namespace bench
