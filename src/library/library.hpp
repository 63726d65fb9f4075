// Common jobs on arrays of any element type, for both faces. Each builds an ordinary source
// function and calls it as a user would, so its result may be pending and fuses like any other.
//
// A negative axis counts from the last. A reduction removes its axis; without one it covers the
// whole array. Either way it keeps at least one axis: the sum of a vector has the shape {1}. A null
// device leaves the choice to the runtime.
#pragma once

#include <functional>
#include <optional>

#include "ir/builder.hpp"
#include "runtime/array.hpp"

namespace cellwise::library {

using Device = device::Device*;
using runtime::Array;

/// Emits `earlier` combined with `later` into their builder, in the current region, and gives a
/// value of their type. It must be associative, need not commute, and may be called several times.
using Operator = std::function<ir::Expr(ir::Expr earlier, ir::Expr later)>;

/// Signed integers and booleans are summed as i64, and unsigned ones as u64.
Array sum(const Array& array, std::optional<int> axis = {}, Device device = nullptr);
/// `min` and `max` pass NaN on, and refuse an empty axis.
Array min(const Array& array, std::optional<int> axis = {}, Device device = nullptr);
Array max(const Array& array, std::optional<int> axis = {}, Device device = nullptr);
/// The first place of that value, or of the first NaN, as i64.
Array argmin(const Array& array, std::optional<int> axis = {}, Device device = nullptr);
Array argmax(const Array& array, std::optional<int> axis = {}, Device device = nullptr);
/// Elements are converted to the identity's type, which is also the result's.
Array reduce(const Array& array, Scalar identity, const Operator& combine,
             std::optional<int> axis = {}, Device device = nullptr);

/// Inclusive.
Array scan(const Array& array, Scalar identity, const Operator& combine, int axis = -1,
           Device device = nullptr);
/// Inclusive, in the type of `sum`.
Array cumsum(const Array& array, int axis = -1, Device device = nullptr);
/// f64 for f64, and f32 for anything else.
Array softmax(const Array& array, int axis = -1, Device device = nullptr);

/// Three axes are a batch; one axis is a row on the left or a column on the right. The result has
/// the type that C++ gives the product of two elements.
Array matmul(const Array& a, const Array& b, Device device = nullptr);
/// A dense copy with the last two axes exchanged.
Array transpose(const Array& array, Device device = nullptr);
/// A dense copy with its elements converted as by Scalar::to.
Array convert(const Array& array, Type type, Device device = nullptr);
/// The same elements in row-major order: a view if the array is dense, and else a copy.
Array reshape(const Array& array, const Shape& shape, Device device = nullptr);

/// i64 counts of the elements in `bins` equal parts of low <= x < high.
Array histogram(const Array& array, std::int64_t bins, double low, double high,
                Device device = nullptr);
/// The elements whose counterpart in `keep` is not zero, along one axis. Waits for their number.
Array compact(const Array& array, const Array& keep, Device device = nullptr);

}  // namespace cellwise::library
