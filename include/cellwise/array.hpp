#pragma once

#include <array>
#include <concepts>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include "cellwise/detail/any_array.hpp"
#include "cellwise/detail/record.hpp"
#include "cellwise/vec.hpp"

namespace cellwise {

/// The sizes of Rank axes, slowest first. Write them in braces, as integers of any type.
template <int Rank>
struct Sizes : std::array<std::int64_t, Rank> {
  template <std::integral... Each>
    requires(sizeof...(Each) == Rank)
  Sizes(Each... sizes) : std::array<std::int64_t, Rank>{static_cast<std::int64_t>(sizes)...} {}
  explicit Sizes(const Shape& shape) : std::array<std::int64_t, Rank>{} {
    for (int axis = 0; axis < Rank; ++axis) (*this)[axis] = shape[axis];
  }
};

namespace detail {

/// One size in braces whose rank is to be deduced.
struct Size {
  template <std::integral T>
  Size(T size) : value(static_cast<std::int64_t>(size)) {}
  operator std::int64_t() const { return value; }

  std::int64_t value;
};

/// The shape of an array of T with these sizes.
template <class T = float, class List>
Shape shape_of(const List& sizes) {
  Shape shape;
  for (const std::int64_t size : sizes) shape.push_back(size);
  if constexpr (width<T> > 0) shape.push_back(width<T>);
  return shape;
}

/// How many numbers make up this many elements.
template <class T>
constexpr std::size_t numbers_in(std::size_t elements) {
  return width<T> > 0 ? elements * width<T> : elements;
}

template <class Range>
using ElementOf = std::remove_cvref_t<decltype(*std::data(std::declval<Range&>()))>;

}  // namespace detail

/// Host memory seen as an array, which a kernel can read with no Array in between. It is borrowed
/// only until the call returns.
template <class T, int Rank = 1>
class HostView {
 public:
  HostView(std::span<const T> elements, const Sizes<Rank>& sizes)
      : host_{elements.data(), type_of<detail::Component<T>>(), detail::shape_of<T>(sizes)} {
    detail::check_count(host_.shape, detail::numbers_in<T>(elements.size()));
  }

  const detail::HostData& erased() const { return host_; }

 private:
  detail::HostData host_;
};

template <class Range, int Rank>
HostView(const Range&, const detail::Size (&)[Rank]) -> HostView<detail::ElementOf<Range>, Rank>;

/// An array on a device, with one to four axes. It is a value: nothing changes what it holds, and
/// copies and views cost nothing. A kernel's result may still be pending; reading it waits, and
/// throws the error of any cell that failed.
template <class T, int Rank = 1>
class Array {
  static_assert(std::is_arithmetic_v<detail::Component<T>>,
                "an array holds numbers, or vectors such as cw::Vec<float, 3>");
  static_assert(Rank >= 1 && Rank <= 4, "an array has one to four axes");

 public:
  using value_type = T;
  static constexpr int rank = Rank;

  /// Holds nothing, and can only be assigned to.
  Array() = default;
  /// Copies row-major elements from any contiguous range.
  Array(std::span<const T> elements, const Sizes<Rank>& sizes, Device device = {})
      : array_(detail::AnyArray::copy_of(HostView<T, Rank>(elements, sizes).erased(), device)) {}
  explicit Array(std::span<const T> elements)
    requires(Rank == 1)
      : Array(elements, elements.size()) {}
  Array(std::initializer_list<T> elements)
    requires(Rank == 1)
      : Array(std::span(elements)) {}
  explicit Array(detail::AnyArray array) : array_(std::move(array)) {}

  static Array zeros(const Sizes<Rank>& sizes, Device device = {}) {
    return Array(detail::AnyArray::zeros(type, detail::shape_of<T>(sizes), device));
  }

  Sizes<Rank> shape() const { return Sizes<Rank>(array_.shape()); }
  std::int64_t size(int axis) const { return array_.shape()[checked(axis)]; }
  /// The number of elements.
  std::int64_t size() const { return detail::shape_of(shape()).count(); }
  std::int64_t cols() const { return size(Rank - 1); }
  std::int64_t rows() const
    requires(Rank >= 2)
  {
    return size(Rank - 2);
  }

  /// Computes the array, and throws its error if it has one.
  const Array& wait() const& {
    array_.wait();
    return *this;
  }
  Array wait() && {
    array_.wait();
    return std::move(*this);
  }
  /// Writes the elements in row-major order. The destination must have exactly their number.
  void read(std::span<T> destination) const {
    array_.read(destination.data(), detail::numbers_in<T>(destination.size()));
  }
  std::vector<T> to_vector() const try {
    const auto count = static_cast<std::size_t>(wait().size());
    if constexpr (std::same_as<T, bool>) {
      std::vector<unsigned char> bytes(count);
      array_.read(bytes.data(), count);
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> elements(count);
      read(elements);
      return elements;
    }
  } catch (const std::bad_alloc&) {
    detail::refuse_host_copy(array_.shape());
  }
  /// The element of an array that has only one, such as a sum.
  T item() const {
    T element{};
    read({&element, 1});
    return element;
  }

  /// The array with its first index fixed: a row of a matrix. For one axis, the element itself.
  auto operator[](std::int64_t index) const {
    if constexpr (Rank == 1) {
      return Array(array_.at(index)).item();
    } else {
      return Array<T, Rank - 1>(array_.at(index));
    }
  }
  /// The indices `begin`, `begin + step` and so on of one axis, stopping before `end`.
  Array slice(int axis, std::int64_t begin, std::int64_t end, std::int64_t step = 1) const {
    return Array(array_.slice(checked(axis), begin, end, step));
  }
  Array reversed(int axis) const { return slice(axis, size(axis) - 1, -1, -1); }
  /// Axis i of the result is axis `axes[i]` of this array.
  Array permuted(const Sizes<Rank>& axes) const {
    return Array(array_.permuted(detail::shape_of(axes)));
  }
  /// With the last two axes exchanged.
  Array transposed() const
    requires(Rank >= 2)
  {
    Shape axes;
    for (int axis = 0; axis < Rank; ++axis) axes.push_back(axis);
    std::swap(axes[Rank - 2], axes[Rank - 1]);
    return Array(array_.permuted(axes));
  }
  /// The same elements in row-major order, under other sizes. Copies a view that has gaps.
  template <int NewRank>
  Array<T, NewRank> reshaped(const detail::Size (&sizes)[NewRank]) const {
    return Array<T, NewRank>(array_.reshaped(detail::shape_of<T>(sizes)));
  }
  /// The view whose element (i, j) is this array's `offset + i * strides[0] + j * strides[1]`-th in
  /// row-major order, and likewise for other ranks. A stride of 0 repeats an element.
  template <int NewRank>
  Array<T, NewRank> strided(const detail::Size (&sizes)[NewRank],
                            const detail::Size (&strides)[NewRank], std::int64_t offset = 0) const
    requires(detail::width<T> == 0)
  {
    return Array<T, NewRank>(
        array_.view(detail::shape_of(sizes), detail::shape_of(strides), offset));
  }

  /// The same elements on that device. Calls move their arguments as needed without this.
  Array to(Device device) const { return Array(array_.to(device)); }

  const detail::AnyArray& erased() const& { return array_; }
  detail::AnyArray&& erased() && { return std::move(array_); }

 private:
  static constexpr Type type = type_of<detail::Component<T>>();

  static int checked(int axis) {
    if (axis < 0 || axis >= Rank) detail::refuse_axis(axis, Rank);
    return axis;
  }

  detail::AnyArray array_;
};

template <class Range>
Array(const Range&) -> Array<detail::ElementOf<Range>, 1>;
template <class Range, int Rank>
Array(const Range&, const detail::Size (&)[Rank], Device = {})
    -> Array<detail::ElementOf<Range>, Rank>;

}  // namespace cellwise
