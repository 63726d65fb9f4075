// Drops the rounds at either end of a loop that do nothing.
//
//   before                                      after
//   for (k = 0; k < n; k++)                     for (k = 0; k < min(n, x + 1); k++)
//     if (k <= x) sum += a[k];                    sum += a[k];
//
// Sound because the loop is pure, and with the comparison fixed one way a round hands back the very
// values that it was given. It lets a later pass see a bound that moves with the cell.
#pragma once

#include "ir/function.hpp"

namespace cellwise::passes {

/// Nothing if no loop has such rounds.
std::optional<ir::Function> trim_loops(const ir::Function& step);

}  // namespace cellwise::passes
