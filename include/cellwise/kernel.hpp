#pragma once

#include <string>

#include "cellwise/detail/signature.hpp"
#include "cellwise/settings.hpp"

namespace cellwise {

/// A function whose captured values are to be built into the kernel: see `bake`.
template <class Function>
struct Baked {
  Function function;
};

/// Lets a kernel capture. What it reads from the host becomes constants, with the values they have
/// when the Kernel is made: `cw::Kernel blur = cw::bake([=](cw::Cell cell, ...) { ... });`
template <class Function>
Baked<Function> bake(Function function) {
  return {std::move(function)};
}

template <class Signature>
class Kernel;

template <class Function>
struct detail::SignatureOf<Baked<Function>> : SignatureOf<Function> {};
template <class Signature>
struct detail::SignatureOf<Kernel<Signature>> {
  using Type = Signature;
};

/// The function for one cell, to be run over any shape. It is recorded when the Kernel is made, and
/// compiled when it is needed. Copies share that work, and any thread may call them.
template <class Result, class... Parameters>
class Kernel<Result(Parameters...)> {
  template <class P>
  using Argument = const typename detail::Parameter<P>::Argument&;
  template <int Rank>
  using Results = detail::Results<decltype(std::tuple_cat(
      std::declval<typename detail::OutputsOf<Result>::template Arrays<Rank>>(),
      std::declval<typename detail::Parameter<Parameters>::Updated>()...))>;
  using Destinations = typename Results<1>::Destinations;
  static_assert(Results<1>::count > 0, "a kernel must return something, or update a cw::Target");

 public:
  template <std::invocable<Cell, Parameters&...> Function>
  Kernel(Function function, const Settings& settings = {}, detail::Here here = {})
      : kernel_([function] { trace(function); }, false, settings, here) {
    static_assert(
        std::is_empty_v<Function> || std::is_pointer_v<Function>,
        "a kernel would not see later changes to what it captures. Pass values that "
        "change as arguments, or build today's values in with cw::bake([=](...) { ... })");
  }

  template <class Function>
  Kernel(const Baked<Function>& baked, const Settings& settings = {}, detail::Here here = {})
      : kernel_([&baked] { trace(baked.function); }, true, settings, here) {}

  /// The same function under other settings.
  [[nodiscard]] Kernel with(const Settings& settings) const {
    return Kernel(kernel_.with(settings));
  }
  [[nodiscard]] Kernel on(Device device) const { return Kernel(kernel_.on(device)); }

  /// Runs the function for each cell of an array of these sizes, such as `{rows, cols}`. Gives that
  /// array, or a tuple of the outputs followed by the updated targets.
  template <int Rank>
  [[nodiscard]] auto operator()(const detail::Size (&sizes)[Rank],
                                Argument<Parameters>... arguments) const {
    return call<Rank>(detail::shape_of(sizes), arguments...);
  }
  template <int Rank>
  [[nodiscard]] auto operator()(const Sizes<Rank>& sizes, Argument<Parameters>... arguments) const {
    return call<Rank>(detail::shape_of(sizes), arguments...);
  }

  /// Computes the results now, straight into host memory: a contiguous range, or several in braces.
  void run_into(const Destinations& destinations, const detail::CellSizes& sizes,
                Argument<Parameters>... arguments) const {
    kernel_.run_into({sizes.shape, pass(arguments...)}, destinations.each);
  }

  /// What such a call would do: the device, the plan, which rewrites fired and what stopped others.
  std::string explain(const detail::CellSizes& sizes, Argument<Parameters>... arguments) const {
    return kernel_.explain({sizes.shape, pass(arguments...)}, false);
  }
  /// The same, with the generated code.
  std::string code(const detail::CellSizes& sizes, Argument<Parameters>... arguments) const {
    return kernel_.explain({sizes.shape, pass(arguments...)}, true);
  }

  const detail::AnyKernel& erased() const { return kernel_; }

 private:
  explicit Kernel(detail::AnyKernel kernel) : kernel_(std::move(kernel)) {}

  template <class Function>
  static void trace(const Function& function) {
    // Braces declare the parameters in order.
    std::tuple<Parameters...> parameters{detail::Parameter<Parameters>::make()...};
    detail::OutputsOf<Result>::declare();
    std::apply(
        [&](Parameters&... each) {
          if constexpr (std::is_void_v<Result>) {
            function(Cell{}, each...);
          } else {
            detail::record_results(function(Cell{}, each...));
          }
        },
        parameters);
  }

  static auto pass(Argument<Parameters>... arguments) {
    std::array<detail::AnyArgument, (0 + ... + detail::Parameter<Parameters>::slots)> erased{};
    [[maybe_unused]] detail::AnyArgument* next = erased.data();
    (detail::Parameter<Parameters>::pass(arguments, next), ...);
    return erased;
  }

  template <int Rank>
  auto call(const Shape& shape, Argument<Parameters>... arguments) const {
    static_assert(Rank <= 3, "the cells of a kernel have one to three axes");
    detail::AnyArray results[Results<Rank>::count];
    kernel_.call({shape, pass(arguments...)}, results);
    return Results<Rank>::from(results);
  }

  detail::AnyKernel kernel_;
};

template <class Function>
Kernel(Function, Settings = {}) -> Kernel<typename detail::SignatureOf<Function>::Type>;

}  // namespace cellwise
