// Common jobs on whole arrays. Each is an ordinary kernel, so it fuses with its neighbours in a
// chain, and a kernel of your own that does the same is as fast.
//
// Given an axis, a reduction removes it. Given none, it covers the whole array, and gives an array
// of one element that stays on the device: read it with `item()`.
#pragma once

#include <functional>

#include "cellwise/array.hpp"
#include "cellwise/value.hpp"

namespace cellwise {
namespace detail {

constexpr int whole_array = -1;

/// Combines two traced numbers of an array's type.
using AnyOperator = std::function<Handle(Handle, Handle)>;

AnyArray sum(const AnyArray& array, int axis);
AnyArray min(const AnyArray& array, int axis);
AnyArray max(const AnyArray& array, int axis);
AnyArray argmin(const AnyArray& array, int axis);
AnyArray argmax(const AnyArray& array, int axis);
AnyArray reduce(const AnyArray& array, int axis, Scalar identity, const AnyOperator& combine);
AnyArray scan(const AnyArray& array, int axis, Scalar identity, const AnyOperator& combine);
AnyArray cumsum(const AnyArray& array, int axis);
AnyArray softmax(const AnyArray& array, int axis);
AnyArray matmul(const AnyArray& a, const AnyArray& b);
AnyArray convert(const AnyArray& array, Type type);
AnyArray transpose(const AnyArray& array);
AnyArray histogram(const AnyArray& array, std::int64_t bins, double low, double high);
AnyArray compact(const AnyArray& array, const AnyArray& keep);

/// An axis of an array of this rank. A negative one counts from the last.
template <int Rank>
struct Axis {
  Axis(int axis) : value(axis < 0 ? axis + Rank : axis) {
    if (value < 0 || value >= Rank) refuse_axis(axis, Rank);
  }
  int value;
};
template <int Rank>
using AxisOf = std::type_identity_t<Axis<Rank>>;

template <class T, int Rank>
using Reduced = Array<T, (Rank > 1 ? Rank - 1 : 1)>;

/// Integers are summed in 64 bits.
template <class T>
using Sum = std::conditional_t<
    std::floating_point<T>, T,
    std::conditional_t<std::is_signed_v<T> || std::same_as<T, bool>, std::int64_t, std::uint64_t>>;

template <class T, class Operator>
AnyOperator erase_operator(const Operator& combine) {
  return [&combine](Handle a, Handle b) {
    return Traced<T>(combine(Traced<T>(a), Traced<T>(b))).handle();
  };
}

}  // namespace detail

template <detail::HostNumber T, int Rank>
auto sum(const Array<T, Rank>& array) {
  return Array<detail::Sum<T>>(detail::sum(array.erased(), detail::whole_array));
}
template <detail::HostNumber T, int Rank>
auto sum(const Array<T, Rank>& array, detail::AxisOf<Rank> axis) {
  return detail::Reduced<detail::Sum<T>, Rank>(detail::sum(array.erased(), axis.value));
}

/// `min` and `max` pass NaN on, and refuse an empty axis.
template <detail::HostNumber T, int Rank>
auto min(const Array<T, Rank>& array) {
  return Array<T>(detail::min(array.erased(), detail::whole_array));
}
template <detail::HostNumber T, int Rank>
auto min(const Array<T, Rank>& array, detail::AxisOf<Rank> axis) {
  return detail::Reduced<T, Rank>(detail::min(array.erased(), axis.value));
}

template <detail::HostNumber T, int Rank>
auto max(const Array<T, Rank>& array) {
  return Array<T>(detail::max(array.erased(), detail::whole_array));
}
template <detail::HostNumber T, int Rank>
auto max(const Array<T, Rank>& array, detail::AxisOf<Rank> axis) {
  return detail::Reduced<T, Rank>(detail::max(array.erased(), axis.value));
}

/// `argmin` and `argmax` give the first place of that value, or of the first NaN. With no axis, the
/// place is counted in row-major order.
template <detail::HostNumber T, int Rank>
auto argmin(const Array<T, Rank>& array) {
  return Array<std::int64_t>(detail::argmin(array.erased(), detail::whole_array));
}
template <detail::HostNumber T, int Rank>
auto argmin(const Array<T, Rank>& array, detail::AxisOf<Rank> axis) {
  return detail::Reduced<std::int64_t, Rank>(detail::argmin(array.erased(), axis.value));
}

template <detail::HostNumber T, int Rank>
auto argmax(const Array<T, Rank>& array) {
  return Array<std::int64_t>(detail::argmax(array.erased(), detail::whole_array));
}
template <detail::HostNumber T, int Rank>
auto argmax(const Array<T, Rank>& array, detail::AxisOf<Rank> axis) {
  return detail::Reduced<std::int64_t, Rank>(detail::argmax(array.erased(), axis.value));
}

/// Folds with `combine(earlier, later)`, a function of traced values. It must be associative, and
/// leave a value unchanged when the other is `identity`. It need not commute.
template <detail::HostNumber T, int Rank, class Operator>
auto reduce(const Array<T, Rank>& array, std::type_identity_t<T> identity,
            const Operator& combine) {
  return Array<T>(detail::reduce(array.erased(), detail::whole_array, Scalar::of(identity),
                                 detail::erase_operator<T>(combine)));
}
template <detail::HostNumber T, int Rank, class Operator>
auto reduce(const Array<T, Rank>& array, std::type_identity_t<T> identity, const Operator& combine,
            detail::AxisOf<Rank> axis) {
  return detail::Reduced<T, Rank>(detail::reduce(array.erased(), axis.value, Scalar::of(identity),
                                                 detail::erase_operator<T>(combine)));
}

/// Each element becomes the fold of those up to and including it, under the rules of `reduce`.
template <detail::HostNumber T, int Rank, class Operator>
auto scan(const Array<T, Rank>& array, std::type_identity_t<T> identity, const Operator& combine,
          detail::AxisOf<Rank> axis = -1) {
  return Array<T, Rank>(detail::scan(array.erased(), axis.value, Scalar::of(identity),
                                     detail::erase_operator<T>(combine)));
}

template <detail::HostNumber T, int Rank>
auto cumsum(const Array<T, Rank>& array, detail::AxisOf<Rank> axis = -1) {
  return Array<detail::Sum<T>, Rank>(detail::cumsum(array.erased(), axis.value));
}

template <std::floating_point T, int Rank>
auto softmax(const Array<T, Rank>& array, detail::AxisOf<Rank> axis = -1) {
  return Array<T, Rank>(detail::softmax(array.erased(), axis.value));
}

/// The matrix product. An operand with three axes is a batch of matrices, and one with a single
/// axis is a row on the left or a column on the right.
template <detail::HostNumber T, int RankA, int RankB>
  requires(RankA <= 3 && RankB <= 3 && !std::same_as<T, bool>)
auto matmul(const Array<T, RankA>& a, const Array<T, RankB>& b) {
  constexpr int rank = (RankA == 3 || RankB == 3) + (RankA > 1) + (RankB > 1);
  return Array<decltype(+T{}), (rank > 0 ? rank : 1)>(detail::matmul(a.erased(), b.erased()));
}

/// A dense copy with the last two axes exchanged. `array.transposed()` is a view, and copies
/// nothing.
template <class T, int Rank>
  requires(detail::HostNumber<T> && (Rank == 2 || Rank == 3))
auto transpose(const Array<T, Rank>& array) {
  return Array<T, Rank>(detail::transpose(array.erased()));
}

/// A copy with each element converted as `cast` does in a kernel.
template <detail::HostNumber To, detail::HostNumber T, int Rank>
auto cast(const Array<T, Rank>& array) {
  return Array<To, Rank>(detail::convert(array.erased(), type_of<To>()));
}

/// Counts the elements in each of `bins` equal parts of the span from `low` up to, but not
/// including, `high`. Other elements are left out.
template <detail::HostNumber T, int Rank>
auto histogram(const Array<T, Rank>& array, std::int64_t bins, double low, double high) {
  return Array<std::int64_t>(detail::histogram(array.erased(), bins, low, high));
}
/// Counts how often each of 0 to `bins` - 1 occurs.
template <std::integral T, int Rank>
auto histogram(const Array<T, Rank>& array, std::int64_t bins) {
  return histogram(array, bins, 0, static_cast<double>(bins));
}

/// The elements whose counterpart in `keep` is not zero, in row-major order. Waits for their
/// number.
template <detail::HostNumber T, detail::HostNumber Flag, int Rank>
auto compact(const Array<T, Rank>& array, const Array<Flag, Rank>& keep) {
  return Array<T>(detail::compact(array.erased(), keep.erased()));
}

}  // namespace cellwise
