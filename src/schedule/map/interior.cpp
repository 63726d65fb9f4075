#include "schedule/map/interior.hpp"

#include <algorithm>
#include <cmath>

namespace cellwise::schedule {
namespace {

using namespace ir;
using analysis::Affine;

class EdgeFinder {
 public:
  EdgeFinder(const Function& step, const analysis::Ranges& ranges)
      : step_(step), ranges_(ranges), end_(*step.domain) {}

  Box find() {
    step_.walk(RegionId::body, [&](const Node& node) {
      const bool compares = is_comparison(node.op) || node.op == Op::min || node.op == Op::max;
      if (!compares && node.op != Op::rem && node.op != Op::abs) return;
      const Type type = step_.type(node.operands[0]);
      if (!is_integer(type) && type != Type::whole) return;
      const Affine left = unclamped(node.operands[0]);
      if (!compares) exclude(left, -0.5, -0.5);
      if (node.op == Op::abs) return;
      const auto difference = add_multiple(left, unclamped(node.operands[1]), -1);
      if (!difference) return;
      const bool is_below = node.op == Op::lt || node.op == Op::rem;
      const bool is_equality = node.op == Op::eq || node.op == Op::ne;
      exclude(*difference,
              is_below || is_equality ? -0.5
              : node.op == Op::le     ? 0.5
                                      : 0,
              is_below                           ? -0.5
              : is_equality || node.op == Op::le ? 0.5
                                                 : 0);
    });
    return {begin_, {end_[0] - begin_[0], end_[1] - begin_[1], end_[2] - begin_[2]}};
  }

 private:
  std::optional<int> axis_of(ValueId atom) const {
    const Node* cell = step_.definition(atom, Op::cell);
    return cell != nullptr ? std::optional(static_cast<int>(cell->immediate)) : std::nullopt;
  }

  /// The form that an index has away from the edges, where clamps and wraps leave it alone.
  Affine unclamped(ValueId value, int depth = 4) const {
    Affine form = ranges_.affine(value);
    if (depth == 0) return form;
    for (const auto [atom, coefficient] : ranges_.affine(value).terms) {
      const Node* node = step_.definition(atom);
      if (node == nullptr) continue;
      const Op op = node->op;
      const bool reinterprets = (op == Op::convert || op == Op::bitcast) &&
                                is_integer(step_.type(atom)) &&
                                is_integer(step_.type(node->operands[0]));
      if (op != Op::min && op != Op::max && op != Op::select && op != Op::rem && op != Op::abs &&
          !reinterprets) {
        continue;
      }
      // Of the alternatives that rise with the cell, the one nearest to it.
      std::optional<Affine> best;
      for (const ValueId operand : std::span(node->operands).subspan(op == Op::select ? 1 : 0)) {
        const Affine inner = unclamped(operand, depth - 1);
        const bool rises = std::ranges::any_of(inner.terms, [&](const Affine::Term& term) {
          return term.coefficient > 0 && axis_of(term.atom);
        });
        if (rises && (!best || std::abs(inner.constant) < std::abs(best->constant))) best = inner;
      }
      if (best) form = add_multiple(form.without(atom), *best, coefficient).value_or(form);
    }
    return form;
  }

  /// A test changes its answer where `form` lies in low..high. Cuts that off if it is near an edge.
  void exclude(const Affine& form, double low, double high) {
    for (const auto [atom, coefficient] : form.terms) {
      const auto axis = axis_of(atom);
      if (!axis) continue;
      const analysis::Interval rest = ranges_.of(form.without(atom));
      const double a = (low - rest.high) / static_cast<double>(coefficient);
      const double b = (high - rest.low) / static_cast<double>(coefficient);
      const double first = std::floor(std::min(a, b));
      const double last = std::ceil(std::max(a, b));
      const auto size = static_cast<double>((*step_.domain)[*axis]);
      if (last > 0 && last <= size / 8) {
        begin_[*axis] = std::max(begin_[*axis], static_cast<std::int64_t>(last));
      } else if (first + 1 < size && first + 1 >= size - size / 8) {
        end_[*axis] = std::min(end_[*axis], static_cast<std::int64_t>(first) + 1);
      }
    }
  }

  const Function& step_;
  const analysis::Ranges& ranges_;
  Cells begin_{0, 0, 0};
  Cells end_;
};

/// The position along an axis of the `number`-th cell that is outside the interior.
Expr skip_interior(Expr number, const Box& interior, int axis) {
  if (interior.size[axis] == 0) return number;
  return number.builder->select(number < interior.origin[axis], number,
                                number + interior.size[axis]);
}

}  // namespace

Box interior_of(const Function& step, const analysis::Ranges& ranges) {
  return EdgeFinder(step, ranges).find();
}

Shell::Shell(const Cells& domain, const Box& interior)
    : domain_(domain),
      interior_(interior),
      per_plane_(domain[0] * domain[1] - interior.size[0] * interior.size[1]) {}

// In each plane the strips beside the interior come first, then the whole rows above and below.
std::array<Expr, 3> Shell::cell(Expr number) const {
  Builder& b = *number.builder;
  const Expr z = domain_[2] == 1 ? b.index(0) : number / per_plane_;
  const Expr in_plane = domain_[2] == 1 ? number : number % per_plane_;
  const std::int64_t strip = domain_[0] - interior_.size[0];
  const std::int64_t beside = strip * interior_.size[1];
  std::array<Expr, 2> place;
  if (beside > 0) {
    place = {skip_interior(in_plane % strip, interior_, 0), in_plane / strip + interior_.origin[1]};
  }
  if (beside < per_plane_) {
    const Expr in_rows = maximum(in_plane - beside, 0);
    const std::array rows{in_rows % domain_[0], skip_interior(in_rows / domain_[0], interior_, 1)};
    for (const int axis : {0, 1}) {
      place[axis] = beside > 0 ? b.select(in_plane < beside, place[axis], rows[axis]) : rows[axis];
    }
  }
  return {b.bounded(place[0], 0, domain_[0] - 1), b.bounded(place[1], 0, domain_[1] - 1), z};
}

}  // namespace cellwise::schedule
