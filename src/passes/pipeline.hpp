// The order of the passes.
#pragma once

#include "plan/capabilities.hpp"
#include "plan/plan.hpp"
#include "plan/signature.hpp"

namespace cellwise::passes {

/// What needs no shapes, run once per kernel: variables become SSA values, and loops that count
/// become counted. The result is still a source function, and defines what the kernel means.
ir::Function canonicalize(const ir::Function& source);

enum class ScalarUse : std::uint8_t {
  data,        ///< Bounds on it would not help.
  arithmetic,  ///< Bounds may remove checks or narrow types, and cannot change a result.
  trip_count,  ///< It may decide the order of a sum, so a signature must give its exact value.
};
/// By slot, up to the last that the function uses.
std::vector<ScalarUse> scalar_uses(const ir::Function& canonical);

/// A plan of one Map step, with no source operation left: specialised, simplified and narrowed.
plan::Plan lower(const ir::Function& canonical, const plan::Signature& signature);

/// `lower`, and then the better algorithms that its loops allow.
plan::Plan make_plan(const ir::Function& canonical, const plan::Signature& signature,
                     const plan::Capabilities& device);

/// Simplifies a step or a program, and narrows its integers, without changing any result.
ir::Function tidy(const ir::Function& function);
/// The same for a program that is about to be compiled for `device`.
ir::Function tidy(const ir::Function& program, const plan::Capabilities& device);

}  // namespace cellwise::passes
