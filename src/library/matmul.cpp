#include <fmt/core.h>

#include <algorithm>

#include "library/source.hpp"

namespace cellwise::library {
namespace {

using ir::Expr;
using ir::Exprs;

/// C++'s usual arithmetic conversions. Beside anything else, `whole` counts as an integer.
Type product_type(Type a, Type b) {
  for (const Type wide : {Type::f64, Type::f32, Type::whole, Type::u64, Type::i64, Type::u32}) {
    if (a == wide || b == wide) return wide;
  }
  return Type::i32;
}

}  // namespace

Array matmul(const Array& a, const Array& b, Device device) {
  const Shape &left = a.shape(), &right = b.shape();
  const int left_rank = left.rank(), right_rank = right.rank();
  const auto refuse = [&](std::string_view reason) {
    throw Error(ErrorCode::bad_shape, fmt::format("cannot multiply the shapes {} and {}",
                                                  to_string(left), to_string(right)))
        .because(reason);
  };
  if (left_rank > 3 || right_rank > 3) refuse("an operand has at most three axes");
  if (left[left_rank - 1] != right[std::max(right_rank - 2, 0)]) {
    refuse("the left one must have as many columns as the right one has rows");
  }
  if (left_rank == 3 && right_rank == 3 && left[0] != right[0])
    refuse("the batches differ in size");

  Shape cells;
  if (left_rank == 3 || right_rank == 3) cells.push_back((left_rank == 3 ? left : right)[0]);
  if (left_rank > 1) cells.push_back(left[left_rank - 2]);
  if (right_rank > 1) cells.push_back(right[right_rank - 1]);
  if (cells.rank() == 0) cells = {1};

  const Key key{"matmul", {a.type(), b.type()}, {left_rank, right_rank}};
  const auto& kernel = kernel_for(key, [&](Source& source) {
    const ir::MemoryId x = source.input(a.type(), left_rank),
                       y = source.input(b.type(), right_rank);
    const Type type = product_type(a.type(), b.type());
    const Expr batch = source.cell(cells.rank() - 1);
    const Expr row = source.cell(right_rank > 1 ? 1 : 0), column = source.cell(0);
    const auto term = [&](Expr k) {
      const Exprs from_a{batch, row, k};
      const Exprs from_b = right_rank == 1 ? Exprs{k} : Exprs{batch, k, column};
      const Expr factor = source.read(x, {from_a.end() - left_rank, from_a.end()}).to(type);
      return factor * source.read(y, {from_b.end() - right_rank, from_b.end()}).to(type);
    };
    source.give(source.fold(source.size(x, left_rank - 1), source.constant(type, 0),
                            [&](Expr k, Expr sum) { return sum + term(k); }));
  });
  return run(kernel, cells, {a, b}, device);
}

}  // namespace cellwise::library
