#pragma once

#include <cstdint>

namespace cellwise::ir {

/// Every operation of the IR, with its meaning. Operands of arithmetic share one type. All
/// arithmetic is total, so it may be computed early; memory operations may not.
///
/// Those marked "source" occur only in what a front end builds, and those marked "program" only
/// in what a schedule builds.
enum class Op : std::uint8_t {
  // Leaves. `immediate` holds the bits, the scalar's slot or the axis.
  constant,
  argument,
  cell,    ///< The cell's coordinate: axis 0 is x, the fastest. i64 until narrowed.
  extent,  ///< Source. The number of cells along an axis, numbered as for `cell`. i64.
  size,    ///< Source. The size of `memory` along an axis, 0 being the slowest. i64.
  group,   ///< Program. Which group this is.
  thread,  ///< Program. Which thread of its group this is: on a CPU, the SIMD lane.

  // Integers wrap.
  add,
  sub,
  mul,
  div,  ///< Integers truncate; x / 0 is 0 and the lowest value / -1 wraps. Not for `whole`.
  rem,  ///< Has the dividend's sign. For integers x % 0 is 0; for floats it is C's fmod.
  min,  ///< Passes NaN on. Either zero may come from min(0, -0).
  max,
  neg,
  abs,
  fma,       ///< a * b + c with one rounding.
  mul_high,  ///< The upper half of the double-width integer product.

  // The first four also serve booleans. A shift's amount is taken modulo the width.
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  shl,
  shr,            ///< Arithmetic for signed types.
  leading_zeros,  ///< The width, for 0.
  count_ones,

  // False when an operand is NaN, except `ne`.
  eq,
  ne,
  lt,
  le,

  select,   ///< (condition, if true, if false)
  convert,  ///< As Scalar::to. To boolean it is `!= 0`.
  bitcast,  ///< Between types of one width.
  wrap,     ///< Source. JavaScript's ToInt32: truncates a float and keeps it modulo 2^32. i32.

  // Exact or correctly rounded.
  floor,
  ceil,
  trunc,
  round_even,
  sqrt,

  // Within 4 ULP, with C's special cases.
  rsqrt,
  cbrt,
  exp,
  exp2,
  expm1,
  log,
  log2,
  log10,
  log1p,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  pow,
  atan2,
  hypot,

  bounded,  ///< (value, low, high): the value, promised to lie in low..high where this stands.
  opaque,   ///< (value): the value, hidden from rewrites.
  check,    ///< Source. (holds, value): the value, made bad unless `holds`. `immediate` is the
            ///< ErrorCode to raise if it reaches a result, a branch or an address.

  // Memory. There is one index per axis, or a single index into the row-major order of elements.
  // Indices are integers of any type.
  read,      ///< Source. (indices...) under the function's Boundary. A float index is truncated,
             ///< and NaN is past the edge. Local memory is read the same way.
  write,     ///< Source. (value, indices...) into local memory, or, when `immediate` names add, min
             ///< or max, atomically into a target. Past the edge it is an error under
             ///< Boundary::error and is dropped otherwise.
  result,    ///< Source. (value) is this cell's element of an output; `immediate` is the
             ///< component. Stands in the function's own body, once for each component.
  load,      ///< (mask, indices...), unchecked; 0 where the mask is false.
  store,     ///< (mask, value, indices...), unchecked.
  atomic,    ///< (mask, value, indices...), unchecked; `immediate` is the Op add, min or max.
  prefetch,  ///< Program. (indices...): a hint, which may point outside the memory.

  // Control.
  branch,  ///< (condition) runs regions[0] or regions[1], and gives what that one yields.
  loop,    ///< (count, initial...) runs regions[0] on (index, carried...) for index = 0..count-1;
           ///< it yields the next carried values. The index has the count's integer type. A loop
           ///< that may be regrouped has two more regions: regions[1] merges two partial results
           ///< (earlier..., later...), and regions[2] yields that merge's identity.
  exit,    ///< (condition, results...) leaves the innermost loop, from any depth of branches.

  // Program. Every thread of the group must reach these together.
  barrier,         ///< Orders the group's accesses to shared and global memory.
  shuffle,         ///< (value, lane): the value held by that lane of this thread's subgroup.
  tensor_product,  ///< A tile of a product on tensor cores; see ir/tensor_product.hpp.
};

}  // namespace cellwise::ir
