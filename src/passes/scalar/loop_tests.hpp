// The comparisons that end a loop, whichever way the loop was written.
#pragma once

#include "analysis/uses.hpp"

namespace cellwise::passes {

/// The loop is left whenever `left relation right` fails.
struct LoopTest {
  enum class Place : std::uint8_t {
    head,    ///< The round in which it fails changes nothing.
    tail,    ///< That round is complete.
    middle,  ///< That round is cut short.
    next,    ///< A carried flag ends the round after it.
  };

  ir::ValueId condition;
  bool continues_if;  ///< The value of `condition` that stays in the loop.
  ir::Op relation;    ///< lt, le or ne.
  ir::ValueId left;
  ir::ValueId right;  ///< `none` stands for 0.
  Place place;
  bool is_guarded;  ///< An earlier exit or test may keep it from being evaluated.
};

/// In order of place.
std::vector<LoopTest> tests_of(const ir::Function& function, const analysis::Uses& uses,
                               const ir::Node& loop);

/// The tests that must pass for a condition in the loop's body to be `wanted`.
std::vector<LoopTest> tests_in(const ir::Function& function, const analysis::Uses& uses,
                               const ir::Node& loop, ir::ValueId condition, bool wanted);

}  // namespace cellwise::passes
