#pragma once

#include "measure.hpp"
#include "wide/reference.hpp"
#include "wide/twins.hpp"

namespace bench::wide {

/// The usual size on each side, then a small one and an odd one for both.
struct Sizes {
  int cpu;
  int gpu;
  int small;
  int odd;
};

using Inputs = std::vector<Buffer>;

/// A job that must be level with the twin T, whose answer it is checked against.
template <class T, Inputs (*MakeInputs)(std::int64_t n)>
Job job_for(Sizes sizes, double (*kernel)(const Problem&)) {
  constexpr double target = 0.9;
  const auto pose = [](Problem& problem) {
    const int n = problem.size[0];
    problem.inputs = MakeInputs(n);
    while (problem.inputs.size() < 3) problem.inputs.emplace_back(1);
    problem.output = Buffer(count_of(T::extent(n, T::passes(n) - 1)));
    auto bytes = static_cast<double>(problem.output.bytes());
    for (const Buffer& input : problem.inputs) bytes += static_cast<double>(input.bytes());
    return Work{0, bytes};
  };
  const auto solve = [](const Problem& problem) {
    run_twin(T::name, problem);
    Answer answer = sampled(std::ssize(problem.output.span()), 20000,
                            [&](std::int64_t position) { return problem.out()[position]; });
    answer.tolerance = T::tolerance;
    return answer;
  };
  const auto row = [](Side side, int size) { return Row{side, std::to_string(size), target}; };
  return {T::name,
          {row(cpu, sizes.cpu), row(gpu, sizes.gpu)},
          {row(cpu, sizes.small), row(cpu, sizes.odd), row(gpu, sizes.small), row(gpu, sizes.odd)},
          pose,
          solve,
          {{"plain", kernel}}};
}

inline Inputs no_inputs(std::int64_t /*n*/) { return {}; }

}  // namespace bench::wide
