#pragma once

#include "ir/function.hpp"

namespace cellwise::analysis {

/// A target that a step only updates, and always with the same operation.
struct PrivateTarget {
  ir::MemoryId memory = ir::MemoryId::none;
  ir::Op op = ir::Op::add;
};

/// The targets of which each group of threads had better keep its own copy: cells far outnumber
/// their elements, and together they fit in `bytes`.
std::vector<PrivateTarget> private_targets(const ir::Function& step, std::int64_t bytes);

}  // namespace cellwise::analysis
