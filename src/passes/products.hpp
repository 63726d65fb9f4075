// Lets threads share a product of floats, where no order can leave the range of the type.
//
//   before                     after
//   for (k ...) p *= a[k];     for (k ...) { p *= a[k]; high *= max(|a[k]|, 1); low *= min(...); }
//                              if (high or low is near the end of the range) the old loop
//
// One part of 1024, 1/1024, 1024, ... may overflow though the written loop never does, so a product
// cannot be regrouped as a sum can. But every partial product, in any order, lies between `low` and
// `high`; if those are ordinary numbers, regrouping changes only the rounding.
#pragma once

#include "ir/function.hpp"

namespace cellwise::passes {

/// Nothing if there is no such loop.
std::optional<ir::Function> bound_products(const ir::Function& step);

}  // namespace cellwise::passes
