// What a kernel works on: its cell, the arrays that it is given, and arrays of its own.
#pragma once

#include "cellwise/operators.hpp"

namespace cellwise {

/// The cell that a kernel computes. `x` is the last and fastest axis of the output, `y` the one
/// before it and `z` the one before that. Axes that the output lacks are 0.
struct Cell {
  const Index x = get(detail::Action::cell, 0);
  const Index y = get(detail::Action::cell, 1);
  const Index z = get(detail::Action::cell, 2);

  /// The number of cells along x, y and z.
  Index width() const { return get(detail::Action::extent, 0); }
  Index height() const { return get(detail::Action::extent, 1); }
  Index depth() const { return get(detail::Action::extent, 2); }
  /// The cell's place in row-major order.
  Index index() const { return get(detail::Action::position, 0); }

 private:
  static Index get(detail::Action action, int axis) {
    return Index(record(action, Type::i64, {}, axis));
  }
};

namespace detail {

/// The first index of an access, which also notes the source line.
struct Subscript {
  template <Number T>
  Subscript(const T& index, Here here = {}) : handle(checked(index)), location(here) {}

  template <Number T>
  static Handle checked(const T& index) {
    static_assert(Integer<T>, "an index must be an integer: convert it with cw::Index(...)");
    return handle_of(index);
  }

  Handle handle;
  Location location;
};

/// One element of an array. It keeps copies of its indices, which may be variables that change.
template <int Rank>
class Place {
 public:
  template <class... Rest>
  Place(Handle array, const Subscript& first, const Rest&... rest)
      : array_(array),
        indices_{keep(first.handle), keep(Subscript::checked(rest))...},
        location_(first.location) {}

  template <class T>
  Handle read() const {
    return read(type_of<T>(), std::make_index_sequence<Rank>());
  }
  template <class T>
  void write(const Value<T>& value, Op combine = Op::constant) const {
    write(type_of<T>(), value.handle(), combine, std::make_index_sequence<Rank>());
  }

 private:
  static Handle keep(Handle index) { return record(Action::copy, Type::i64, {index}); }

  template <std::size_t... Axis>
  Handle read(Type type, std::index_sequence<Axis...>) const {
    return record(Action::read, type, {array_, indices_[Axis]...}, 0, location_);
  }
  template <std::size_t... Axis>
  void write(Type type, Handle value, Op combine, std::index_sequence<Axis...>) const {
    record(Action::write, type, {array_, value, indices_[Axis]...},
           static_cast<std::int64_t>(combine), location_);
  }

  Handle array_;
  Handle indices_[Rank];
  Location location_;
};

/// An array that is a parameter of the kernel.
template <class T, int Rank>
class ArrayParameter {
  static_assert(Rank >= 1 && Rank <= 4, "an array has one to four axes");

 public:
  explicit ArrayParameter(Action role)
      : array_(record(role, type_of<Component<T>>(), {}, Rank + (width<T> > 0 ? 1 : 0))) {}

  /// The number of elements along an axis, 0 being the first and slowest.
  Index size(int axis, Here here = {}) const {
    if (axis < 0 || axis >= Rank) refuse_axis(axis, Rank, here);
    return Index(record(Action::size, Type::i64, {array_}, axis));
  }
  /// The number of elements.
  Index size() const {
    Index count = size(0);
    for (int axis = 1; axis < Rank; ++axis) count *= size(axis);
    return count;
  }
  Index cols() const { return size(Rank - 1); }
  Index rows() const
    requires(Rank >= 2)
  {
    return size(Rank - 2);
  }

 protected:
  Handle array_;
};

}  // namespace detail

/// An array that a kernel reads. Its elements are numbers, or vectors such as `Vec<float, 3>`.
template <class T, int Rank = 1>
class In : public detail::ArrayParameter<T, Rank> {
 public:
  using detail::ArrayParameter<T, Rank>::ArrayParameter;

  /// One index for each axis, slowest first: `image(cell.y, cell.x)`.
  template <class... Rest>
  const detail::Traced<T> operator()(const detail::Subscript& first, const Rest&... rest) const {
    static_assert(1 + sizeof...(Rest) == Rank, "give one index for each axis of the array");
    if constexpr (detail::width<T> == 0) {
      return read(first, rest...);
    } else {
      return detail::generate<detail::width<T>>([&](int i) { return read(first, rest..., i); });
    }
  }

  /// The element at this place in row-major order.
  const detail::Traced<T> operator[](const detail::Subscript& index) const
    requires(Rank == 1 || detail::width<T> == 0)
  {
    if constexpr (Rank == 1) {
      return (*this)(index);
    } else {
      return read(index);
    }
  }

 private:
  template <class... Rest>
  auto read(const detail::Subscript& first, const Rest&... rest) const {
    using Number = detail::Component<T>;
    return detail::Traced<Number>(record(
        detail::Action::read, type_of<Number>(),
        {this->array_, first.handle, detail::Subscript::checked(rest)...}, 0, first.location));
  }
};

/// An array that any cell may update, atomically: `counts(bin).add(1)`. The call leaves its
/// argument as it was, and gives the updated array as a result.
template <detail::HostNumber T, int Rank = 1>
class Target : public detail::ArrayParameter<T, Rank> {
 public:
  using detail::ArrayParameter<T, Rank>::ArrayParameter;

  class Element {
   public:
    explicit Element(const detail::Place<Rank>& place) : place_(place) {}

    void add(const detail::Traced<T>& value) const { place_.write(value, ir::Op::add); }
    void min(const detail::Traced<T>& value) const { place_.write(value, ir::Op::min); }
    void max(const detail::Traced<T>& value) const { place_.write(value, ir::Op::max); }
    void operator+=(const detail::Traced<T>& value) const { add(value); }
    void operator=(const Element&) = delete;

   private:
    detail::Place<Rank> place_;
  };

  template <class... Rest>
  [[nodiscard]] Element operator()(const detail::Subscript& first, const Rest&... rest) const {
    static_assert(1 + sizeof...(Rest) == Rank, "give one index for each axis of the array");
    return Element({this->array_, first, rest...});
  }
};

/// An array that belongs to one cell, and starts as zeros: `cw::Local<float, 3, 3> window;`. Its
/// indices may be traced. Pass it to helpers by reference.
template <detail::HostNumber T, int... Sizes>
class Local {
  static constexpr int rank = sizeof...(Sizes);
  static_assert(rank >= 1 && rank <= 4 && ((Sizes > 0) && ...),
                "a local array has one to four axes, none of them empty");

 public:
  /// The element's value, which can also be assigned to where it stands.
  class Element : public detail::Traced<T> {
   public:
    explicit Element(const detail::Place<rank>& place)
        : detail::Traced<T>(place.template read<T>()), place_(place) {}
    Element(const Element&) = default;

    detail::Traced<T> operator=(const detail::Traced<T>& value) && {
      place_.write(value);
      return value;
    }
    detail::Traced<T> operator=(const Element& value) && {
      return std::move(*this) = static_cast<const detail::Traced<T>&>(value);
    }
    template <class From>
    void operator=(const From&) & {
      static_assert(detail::never<From>,
                    "this could mean the element or a copy of it. Assign to array[i] itself, or "
                    "declare the variable with its type, such as cw::Float, and not with auto");
    }

    friend void swap(Element&& a, Element&& b) {  // NOLINT(performance-noexcept-swap)
      a.place_.write(b);
      b.place_.write(a);
    }

   private:
    detail::Place<rank> place_;
  };

  Local(detail::Here here = {})
      : array_(
            record(detail::Action::local, type_of<T>(), {detail::handle_of(Sizes)...}, 0, here)) {}
  Local(const Local&) = delete;
  Local& operator=(const Local&) = delete;

  static constexpr int size() { return (Sizes * ...); }

  template <class... Rest>
  Element operator()(const detail::Subscript& first, const Rest&... rest) {
    return Element(place(first, rest...));
  }
  template <class... Rest>
  detail::Traced<T> operator()(const detail::Subscript& first, const Rest&... rest) const {
    return detail::Traced<T>(place(first, rest...).template read<T>());
  }
  Element operator[](const detail::Subscript& index) { return (*this)(index); }
  detail::Traced<T> operator[](const detail::Subscript& index) const { return (*this)(index); }

 private:
  template <class... Rest>
  detail::Place<rank> place(const detail::Subscript& first, const Rest&... rest) const {
    static_assert(1 + sizeof...(Rest) == rank, "give one index for each axis of the array");
    return {array_, first, rest...};
  }

  detail::Handle array_;
};

}  // namespace cellwise
