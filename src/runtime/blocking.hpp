// Runs a call that does not fit on its device, a piece at a time.
#pragma once

#include "runtime/definition.hpp"

namespace cellwise::runtime {

/// `arrays` are in the host's memory, by slot: the arguments, with targets initialised, and then
/// the outputs. Gives the statuses of all the pieces, merged. Throws ErrorCode::out_of_memory,
/// before it changes anything, if no piece would fit, and ErrorCode::cancelled if the ProgressHook
/// says so.
StatusWords run_in_blocks(const Definition& definition, const Variant& whole,
                          std::span<const HostArray> arrays, std::span<const Scalar> scalars);

}  // namespace cellwise::runtime
