// Loops over chains of kernels, with no trip to the host between rounds.
#pragma once

#include <functional>
#include <tuple>
#include <vector>

#include "cellwise/array.hpp"
#include "cellwise/control.hpp"

namespace cellwise {

/// What `iterate` gives. The state is an Array, or a tuple of them.
template <class State>
struct Iterated {
  State state;
  std::int64_t rounds = 0;
  bool converged = false;  ///< Whether the condition ended the loop, and not the limit.
};

/// What a round gives if the loop may stop early: see `until`.
template <class State>
struct Until {
  State state;
  detail::AnyArray done;
};

/// The next state, and an array of one element that is not zero if this round was the last.
template <class State, class T, int Rank>
Until<State> until(State state, const Array<T, Rank>& done) {
  return {std::move(state), done.erased()};
}

namespace detail {

using AnyArrays = std::vector<AnyArray>;

/// `round` gives the next state, followed by the condition if there is one.
Iterated<AnyArrays> iterate(AnyArrays state, std::int64_t limit,
                            const std::function<AnyArrays(const AnyArrays&)>& round,
                            Location location);

template <class State>
AnyArrays erase_state(State state) {
  AnyArrays arrays;
  if constexpr (Tuple<State>) {
    std::apply([&](auto&... each) { (arrays.push_back(std::move(each).erased()), ...); }, state);
  } else {
    arrays.push_back(std::move(state).erased());
  }
  return arrays;
}

template <class State>
State typed_state(const AnyArrays& arrays) {
  if constexpr (Tuple<State>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return State{std::tuple_element_t<I, State>(arrays[I])...};
    }(std::make_index_sequence<std::tuple_size_v<State>>());
  } else {
    return State(arrays.front());
  }
}

}  // namespace detail

/// Repeats `round` on the device, at most `limit` times. The state is an Array or a tuple of them.
/// `round` takes those arrays, and gives the next state or `cw::until(next state, done)`. It is
/// called only to learn the chain, on stand-ins that can be passed to kernels but not read. That
/// happens twice, and it must make the same calls both times.
template <class State, class Round>
[[nodiscard]] Iterated<State> iterate(State state, std::int64_t limit, const Round& round,
                                      detail::Here here = {}) {
  const auto erased_round = [&](const detail::AnyArrays& arrays) {
    auto next = [&](const State& current) {
      if constexpr (detail::Tuple<State>) {
        return std::apply(round, current);
      } else {
        return round(current);
      }
    }(detail::typed_state<State>(arrays));
    if constexpr (requires { next.done; }) {
      detail::AnyArrays erased = detail::erase_state<State>(std::move(next.state));
      erased.push_back(std::move(next.done));
      return erased;
    } else {
      return detail::erase_state<State>(std::move(next));
    }
  };
  const auto last =
      detail::iterate(detail::erase_state(std::move(state)), limit, erased_round, here);
  return {detail::typed_state<State>(last.state), last.rounds, last.converged};
}

}  // namespace cellwise
