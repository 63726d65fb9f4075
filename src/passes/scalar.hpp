// The passes that work on one cell's code. Each is explained at the head of the file of its name,
// and pipeline.cpp gives their order. They may leave dead code behind.
#pragma once

#include "plan/signature.hpp"

namespace cellwise::passes {

// For any function.
ir::Function promote_locals(ir::Function function);
ir::Function simplify_control(ir::Function function);

// For source functions.
ir::Function count_loops(ir::Function source);
ir::Function drop_guards(ir::Function source);
/// `unroll`, if that may turn a maths function into a constant, as in a Gaussian's weights.
ir::Function unroll_for_constants(ir::Function source);
ir::Function choose_arithmetic(ir::Function source);
ir::Function fuse_multiply_adds(ir::Function source);

// From a source function to a step, in this order. `status` stands for a plan::Status buffer.
ir::Function specialize(const ir::Function& source, const plan::Signature& signature);
ir::Function lower_accesses(const ir::Function& function, const ir::Memory& status);
ir::Function lower_checks(ir::Function function, const ir::Memory& status,
                          const plan::Signature& signature);
ir::Function lower_guards(ir::Function function, const ir::Memory& status);

// For steps and programs.
ir::Function narrow(ir::Function function);
ir::Function simplify(const ir::Function& function);
ir::Function close_inductions(ir::Function function);
ir::Function tighten_loops(ir::Function function);
ir::Function unroll(ir::Function function);
ir::Function flatten_branches(ir::Function function);
ir::Function hoist(ir::Function function);
ir::Function divide_by_multiplying(ir::Function program);

}  // namespace cellwise::passes
