#pragma once

#include <numbers>

#include "cellwise/math.hpp"

namespace cellwise {

/// A cell's own stream of random numbers. It depends on the seed and the cell's place, and never on
/// the device. Pass a new seed to each call that should differ, and pass the stream to helpers by
/// reference: a copy repeats the same numbers.
class Random {
 public:
  explicit Random(const UInt64& seed) : seed_(seed) {}

  UInt bits() {
    const UInt draw = draws_++;
    return UInt(record(detail::Action::bits, Type::u32, {seed_.handle(), draw.handle()}));
  }

  /// At least 0 and below 1.
  template <std::floating_point T = float>
  Value<T> uniform() {
    return Value<T>(record(detail::Action::fraction, type_of<T>(), {bits().handle()}));
  }

  /// With mean 0 and deviation 1, by the Box-Muller transform.
  template <std::floating_point T = float>
  Value<T> normal() {
    const Value<T> radius = sqrt(-2 * log(1 - uniform<T>()));
    return radius * cos(2 * std::numbers::pi_v<T> * uniform<T>());
  }

 private:
  UInt64 seed_;
  UInt draws_ = 0;
};

}  // namespace cellwise
