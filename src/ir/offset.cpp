#include "ir/offset.hpp"

namespace cellwise::ir {

Expr element_offset(Builder& builder, const Memory& memory, const Exprs& indices) {
  const Shape strides = memory.effective_strides();
  const Shape dense = memory.shape.dense_strides();
  const bool is_flat = std::ssize(indices) != memory.shape.rank();
  if (is_flat && strides == dense) return indices[0];
  Expr total = builder.index(0);
  for (int axis = 0; axis < strides.rank(); ++axis) {
    const Expr index = is_flat ? indices[0].to(Type::i64) / dense[axis] % memory.shape[axis]
                               : indices[axis].to(Type::i64);
    total = total + index * strides[axis];
  }
  return total;
}

}  // namespace cellwise::ir
