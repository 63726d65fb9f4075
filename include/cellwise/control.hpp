// Branches and loops that each cell takes for itself. C++'s own `if` and `for` still work on host
// values: they run while the kernel is recorded, and so choose or unroll what is recorded.
#pragma once

#include <tuple>

#include "cellwise/operators.hpp"

namespace cellwise {
namespace detail {

template <class Run>
Handle record_body(Action action, Handles operands, const Run& run, Location location) {
  static_assert(std::is_void_v<decltype(run())>,
                "`return` here would only leave this lambda. Assign to a variable declared outside "
                "it, or use cw::select or cw::finish_if");
  Body body(action, operands, location);
  for (; body.is_open(); body.close()) run();
  return body.statement();
}

template <class T>
concept Tuple = requires { std::tuple_size<T>::value; };

/// Records the numbers that a cell gives, from the `first` on, and returns the next one's place.
template <class T>
int record_results(const T& result, int first = 0) {
  if constexpr (Tuple<T>) {
    std::apply([&](const auto&... each) { ((first = record_results(each, first)), ...); }, result);
  } else if constexpr (width<T> > 0) {
    for (int i = 0; i < width<T>; ++i) first = record_results(result[i], first);
  } else {
    record(Action::result, type_of<Host<T>>(), {handle_of(result)}, first++);
  }
  return first;
}

}  // namespace detail

/// What `if_` gives, so that `else_if` and `else_` can follow in the same statement.
class Branch {
 public:
  explicit Branch(detail::Handle arm) : arm_(arm) {}
  Branch(const Branch&) = delete;
  Branch& operator=(const Branch&) = delete;

  template <class Run>
  Branch else_if(const Bool& condition, const Run& run, detail::BranchStatement&& here = {}) && {
    here.arm = record_body(detail::Action::else_if, {arm_, condition.handle()}, run, here);
    return Branch(here.arm);
  }

  template <class Run>
  void else_(const Run& run, detail::Here here = {}) && {
    record_body(detail::Action::else_, {arm_}, run, here);
  }

 private:
  detail::Handle arm_;
};

/// `cw::if_(x < 0, [&] { ... }).else_if(x < 1, [&] { ... }).else_([&] { ... });`
template <class Run>
Branch if_(const Bool& condition, const Run& run, detail::BranchStatement&& here = {}) {
  here.arm = record_body(detail::Action::if_, {condition.handle()}, run, here);
  return Branch(here.arm);
}

/// Leaves the innermost traced loop.
inline void break_if(const Bool& condition, detail::Here here = {}) {
  record(detail::Action::break_if, Type::boolean, {condition.handle()}, 0, here);
}

/// Goes on to the next round of the innermost traced loop.
inline void continue_if(const Bool& condition, detail::Here here = {}) {
  record(detail::Action::continue_if, Type::boolean, {condition.handle()}, 0, here);
}

/// Ends the cell, from any depth of loops and helpers, as if the kernel had returned `result`.
template <class Result = std::tuple<>>
void finish_if(const Bool& condition, const Result& result = {}, detail::Here here = {}) {
  const auto give = [&] { detail::record_results(result); };
  record_body(detail::Action::if_, {condition.handle()}, give, here);
  record(detail::Action::finish_if, Type::boolean, {condition.handle()}, 0, here);
}

/// `cw::while_([&] { return n != 1; }, [&] { ... });`
///
/// A cell that passes 100 million rounds is taken to be stuck, and stops the call with an error.
template <class Test, class Run>
void while_(const Test& test, const Run& run, detail::Here here = {}) {
  static_assert(std::invocable<const Test&>,
                "the condition is computed anew for each round, so pass it as a lambda: "
                "cw::while_([&] { return condition; }, [&] { ... })");
  const auto round = [&] {
    break_if(!Bool(test()), here);
    return run();
  };
  record_body(detail::Action::forever, {}, round, here);
}

/// The indices of a traced loop, for use in a range-based `for`.
class Range {
 public:
  struct End {};

  class Round {
   public:
    explicit Round(const Range& range)
        : body_(detail::Action::range,
                {range.begin_.handle(), range.end_.handle(), range.step_.handle()},
                range.location_) {}

    Index operator*() const {
      return Index(record(detail::Action::index, Type::i64, {body_.statement()}));
    }
    void operator++() { body_.close(); }
    bool operator!=(End) const { return body_.is_open(); }

   private:
    detail::Body body_;
  };

  template <class Begin, class Stop, class Step>
  Range(const Begin& begin, const Stop& end, const Step& step, Location location)
      : begin_(begin), end_(end), step_(step), location_(location) {}

  Round begin() const { return Round(*this); }
  End end() const { return {}; }

 private:
  Index begin_, end_, step_;
  Location location_;
};

/// `for (auto k : cw::range(n))` runs for k = 0 to n - 1, and not at all if n is 0 or less.
template <detail::Integer End>
Range range(const End& end, detail::Here here = {}) {
  return {0, end, 1, here};
}

template <detail::Integer Begin, detail::Integer End>
Range range(const Begin& begin, const End& end, detail::Here here = {}) {
  return {begin, end, 1, here};
}

/// Stops before reaching `end`. A negative step counts down: `range(n - 1, -1, -1)`.
template <detail::Integer Begin, detail::Integer End, detail::Integer Step>
Range range(const Begin& begin, const End& end, const Step& step, detail::Here here = {}) {
  return {begin, end, step, here};
}

}  // namespace cellwise
