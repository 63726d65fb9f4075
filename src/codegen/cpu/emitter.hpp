#pragma once

#include <memory>

#include "codegen/cpu/code.hpp"
#include "ir/function.hpp"

namespace cellwise::codegen::cpu {

/// The program as an LLVM function of type `Entry`, before any pass has run.
std::unique_ptr<Code> emit(const ir::Function& program, const Target& target);

}  // namespace cellwise::codegen::cpu
