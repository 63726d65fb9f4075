#pragma once

#include <string_view>

#include "problem.hpp"

namespace bench::wide {

/// Fills the problem's output with the twin's answer.
void run_twin(std::string_view name, const Problem& problem);

}  // namespace bench::wide
