#include "passes/algorithms/axes.hpp"

#include <algorithm>
#include <bit>

#include "analysis/ranges.hpp"
#include "ir/inliner.hpp"
#include "passes/pipeline.hpp"

namespace cellwise::passes {
namespace {

using ir::Node;
using ir::Op;

/// The constant by which the node divides its first operand, in any spelling, or else 0.
std::int64_t divisor_of(const ir::Function& step, const Node& node) {
  if (node.operands.size() != 2 || !is_arithmetic(node.op)) return 0;
  const std::int64_t constant = step.integer(node.operands[1]).value_or(0);
  if (constant <= 0) return 0;
  if (node.op == Op::div || node.op == Op::rem) return constant;
  if (node.op == Op::shr && constant < 31) return std::int64_t{1} << constant;
  const auto above = static_cast<std::uint64_t>(constant) + 1;
  return node.op == Op::bit_and && std::has_single_bit(above) ? static_cast<std::int64_t>(above)
                                                              : 0;
}

/// The greatest width of the rows into which the step cuts x, or else 0.
std::int64_t row_width(const ir::Function& step) {
  const std::int64_t extent = (*step.domain)[0];
  std::optional<analysis::Ranges> ranges;
  std::int64_t width = 0;
  for (const Node& node : step.nodes) {
    const std::int64_t divisor = divisor_of(step, node);
    if (divisor <= std::max<std::int64_t>(width, 1) || divisor >= extent || extent % divisor != 0) {
      continue;
    }
    if (!ranges) ranges.emplace(step);
    const analysis::Affine& dividend = ranges->affine(node.operands[0]);
    if (dividend.terms.size() != 1 || std::abs(dividend.terms[0].coefficient) != 1) continue;
    const Node* cell = step.definition(dividend.terms[0].atom, Op::cell);
    if (cell != nullptr && cell->immediate == 0) width = divisor;
  }
  return width;
}

ir::Function split_x(const ir::Function& step, std::int64_t width) {
  const ir::Cells cells = *step.domain;
  ir::Builder builder = ir::Builder::like(step);
  builder.header().domain = {width, cells[0] / width, cells[1] * cells[2]};
  const ir::Expr zero = builder.index(0), slowest = builder.cell(2);
  ir::Inliner(step, builder)
      .bind_cell({builder.cell(1) * width + builder.cell(0), cells[1] > 1 ? slowest : zero,
                  cells[2] > 1 ? slowest : zero})
      .emit_effects();
  return tidy(builder.finish());
}

}  // namespace

std::optional<ir::Function> unflatten(const ir::Function& step) {
  const ir::Cells cells = *step.domain;
  const std::int64_t width = cells[1] > 1 && cells[2] > 1 ? 0 : row_width(step);
  if (width == 0) return {};
  ir::Function split = split_x(step, width);
  if (auto again = unflatten(split)) return again;
  return split;
}

ir::Function permute_axes(const ir::Function& step, const std::array<int, 3>& order) {
  ir::Builder builder = ir::Builder::like(step);
  ir::Inliner inliner(step, builder);
  for (int axis = 0; axis < 3; ++axis) {
    (*builder.header().domain)[axis] = (*step.domain)[order[axis]];
    inliner.bind_cell(order[axis], builder.cell(axis));
  }
  inliner.emit_effects();
  return tidy(builder.finish());
}

}  // namespace cellwise::passes
