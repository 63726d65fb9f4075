// How a kernel's parameters and results look to its caller.
#pragma once

#include <tuple>

#include "cellwise/array.hpp"
#include "cellwise/cell.hpp"
#include "cellwise/control.hpp"
#include "cellwise/detail/any_kernel.hpp"

namespace cellwise::detail {

/// What may be passed for an In or a Target: an Array, a HostView or, for one axis, any contiguous
/// range.
template <class T, int Rank>
class ArrayArgument {
 public:
  ArrayArgument(const Array<T, Rank>& array) : array_(&array.erased()) {}
  ArrayArgument(const HostView<T, Rank>& view) : host_(view.erased()) {}
  template <std::convertible_to<std::span<const T>> Range>
    requires(Rank == 1)
  ArrayArgument(const Range& range) : ArrayArgument(HostView<T>(range, std::size(range))) {}

  AnyArgument erased() const {
    return array_ ? AnyArgument{.array = array_} : AnyArgument{.host = &host_};
  }

 private:
  const AnyArray* array_ = nullptr;
  HostData host_;
};

/// The sizes of the cells, where their rank need not be part of a type.
struct CellSizes {
  CellSizes(std::initializer_list<Size> sizes) : shape(shape_of(sizes)) {}
  template <int Rank>
  CellSizes(const Sizes<Rank>& sizes) : shape(shape_of(sizes)) {}

  Shape shape;
};

/// For each kind of parameter: `make` declares it, `Argument` is what a caller passes, and `pass`
/// writes that as `slots` erased arguments.
template <class T>
struct Parameter {
  static_assert(
      Operands<T>,
      "after its cw::Cell, a kernel takes cw::In and cw::Target arrays, and traced numbers "
      "such as cw::Float, cw::Int or cw::Float3 in place of float or int");

  using Argument = Host<T>;
  using Updated = std::tuple<>;
  static constexpr int slots = width<T> > 0 ? width<T> : 1;

  static T make() {
    const auto number = [](int) {
      return Component<T>(record(Action::scalar, type_of<Host<Component<T>>>()));
    };
    if constexpr (width<T> == 0) {
      return number(0);
    } else {
      return generate<width<T>>(number);
    }
  }
  static void pass(const Argument& argument, AnyArgument*& next) {
    for (int i = 0; i < slots; ++i) (next++)->scalar = Scalar::of(component(argument, i));
  }
};

template <class T, int Rank>
struct Parameter<In<T, Rank>> {
  using Argument = ArrayArgument<T, Rank>;
  using Updated = std::tuple<>;
  static constexpr int slots = 1;

  static In<T, Rank> make() { return In<T, Rank>(Action::input); }
  static void pass(const Argument& argument, AnyArgument*& next) { *next++ = argument.erased(); }
};

template <class T, int Rank>
struct Parameter<Target<T, Rank>> : Parameter<In<T, Rank>> {
  using Updated = std::tuple<Array<T, Rank>>;

  static Target<T, Rank> make() { return Target<T, Rank>(Action::target); }
};

/// The elements of the arrays that a kernel's return value makes.
template <class... Elements>
struct Outputs {
  template <int Rank>
  using Arrays = std::tuple<Array<Elements, Rank>...>;

  static void declare() {
    (record(Action::output, type_of<Component<Elements>>(), {}, width<Elements>), ...);
  }
};

template <class Result>
struct OutputsOf : Outputs<Host<Result>> {
  static_assert(
      Operand<Result>,
      "a kernel returns a number, a vector, or a std::tuple of those for several outputs");
};
template <>
struct OutputsOf<void> : Outputs<> {};
template <class... Each>
struct OutputsOf<std::tuple<Each...>> : Outputs<Host<std::remove_cvref_t<Each>>...> {};
template <class A, class B>
struct OutputsOf<std::pair<A, B>> : OutputsOf<std::tuple<A, B>> {};

/// Types erased results as a tuple of arrays, or as the array if there is one.
template <class Arrays>
struct Results;
template <class... Arrays>
struct Results<std::tuple<Arrays...>> {
  static constexpr std::size_t count = sizeof...(Arrays);

  static auto from(AnyArray* erased) {
    if constexpr (count == 1) {
      return (Arrays(std::move(*erased)), ...);
    } else {
      return [erased]<std::size_t... I>(std::index_sequence<I...>) {
        return std::tuple<Arrays...>{Arrays(std::move(erased[I]))...};
      }(std::index_sequence_for<Arrays...>());
    }
  }

  /// Host memory for each result.
  class Destinations {
   public:
    template <class... Ranges>
      requires(sizeof...(Ranges) == count &&
               (std::convertible_to<Ranges&, std::span<typename Arrays::value_type>> && ...))
    Destinations(Ranges&&... ranges)
        : each{Destination{std::data(ranges),
                           numbers_in<typename Arrays::value_type>(std::size(ranges))}...} {}

    std::array<Destination, count> each;
  };
};

/// The signature under which a lambda or function becomes a Kernel.
template <class Function>
struct SignatureOf {
  static_assert(
      requires { &Function::operator(); },
      "give each parameter of a kernel its type: it cannot be `auto`");
  using Type = typename SignatureOf<decltype(&Function::operator())>::Type;
};
template <class Result, class... Parameters, bool Noexcept>
struct SignatureOf<Result (*)(Parameters...) noexcept(Noexcept)> {
  static_assert(never<Result>, "the first parameter of a kernel is a cw::Cell");
};
template <class Result, class First, class... Parameters, bool Noexcept>
  requires std::same_as<std::remove_cvref_t<First>, Cell>
struct SignatureOf<Result (*)(First, Parameters...) noexcept(Noexcept)> {
  using Type = std::remove_cv_t<Result>(std::remove_cvref_t<Parameters>...);
};
template <class Result, class Owner, class... Parameters, bool Noexcept>
struct SignatureOf<Result (Owner::*)(Parameters...) const noexcept(Noexcept)>
    : SignatureOf<Result (*)(Parameters...)> {};

}  // namespace cellwise::detail
