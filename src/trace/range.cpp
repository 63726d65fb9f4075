#include "trace/range.hpp"

namespace cellwise::trace {
namespace {

using ir::Expr;

/// Three such numbers can be added without overflow.
Expr is_moderate(Expr value) {
  constexpr std::int64_t limit = std::int64_t{1} << 61;
  return (value > -limit) & (value < limit);
}

/// Right for any operands, but in a form that tells the compiler little.
Expr count_unsigned(Expr begin, Expr end, Expr step) {
  ir::Builder& builder = *begin.builder;
  const Expr low = builder.select(step < 0, end, begin),
             high = builder.select(step < 0, begin, end);
  const Expr stride = builder.apply(ir::Op::abs, {step}).to(Type::u64);
  const Expr count = (high - low - 1).to(Type::u64) / stride + 1;
  return builder.select(low < high, minimum(count, INT64_MAX).to(Type::i64), builder.index(0));
}

}  // namespace

Expr count_rounds(Expr begin, Expr end, Expr step) {
  ir::Builder& builder = *begin.builder;
  if (step.integer() == 0) {
    throw Error(ErrorCode::bad_argument, "the step of a range is 0", builder.location);
  }
  if (begin.integer() == 0 && step.integer() == 1) return end;

  const Expr sign = builder.select(step < 0, builder.index(-1), builder.index(1));
  const Expr usual = step.integer() == -1 ? begin - end : (end - begin + (step - sign)) / step;
  // For coordinates and sizes, ranges decide this, and only the usual form is left.
  const Expr is_usual = is_moderate(begin) & is_moderate(end) & is_moderate(step);
  const Expr count = builder.select(is_usual, usual, count_unsigned(begin, end, step));
  return builder.check(unequal(step, 0), count, ErrorCode::bad_argument);
}

}  // namespace cellwise::trace
