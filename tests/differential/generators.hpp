// Random source functions, each with a call whose results every device must match exactly.
#pragma once

#include "differential/choices.hpp"
#include "support/ir.hpp"

namespace cellwise::testing {

struct Sample {
  ir::Function source;
  Call call;
};

using Generator = Sample (*)(Choices&);

/// Any types, variables, branches, loops in every spelling, and reads near and past edges. It is
/// under Math::strict, and uses only correctly rounded operations.
Sample free_form(Choices& choices);

/// A reduction, scan, contraction or stencil, often with one detail that makes it something else.
/// Its data are small whole numbers, so that its sums are exact in any order.
Sample near_pattern(Choices& choices);

}  // namespace cellwise::testing
