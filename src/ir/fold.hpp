#pragma once

#include "ir/builder.hpp"

namespace cellwise::ir {

/// A simpler value equal to this arithmetic node for every input, or an undefined Expr. Rules that
/// need ranges belong to the passes.
Expr fold(Builder& builder, const Node& node, Type result);

}  // namespace cellwise::ir
