// Reads the call that lib/frame.js wrote on the desk. Passing each number through Node-API would
// cost more than a small kernel does.
#pragma once

#include "state.hpp"

namespace cellwise::node {

class Frame {
 public:
  static constexpr std::size_t desk_bytes = 1 << 16;

  /// `borrowed` lists the typed arrays that were too large to copy onto the desk.
  Frame(State& state, Napi::Value borrowed);

  const Compiled& compiled() const {
    return state_.compiled(static_cast<std::uint32_t>(words_[program]));
  }
  device::Device* device() const {
    return state_.devices.at(static_cast<std::size_t>(words_[place]));
  }
  int array_count() const { return static_cast<int>(words_[arrays]); }
  runtime::Argument array(int slot) const;
  /// Fills the lists, which the call points into. Arrays from `inputs` on are left out.
  runtime::Call call(int inputs, std::vector<runtime::Argument>& arguments,
                     std::vector<Scalar>& values) const;

 private:
  enum Word { program, place, arrays, cells, scalars = 8, first_array = 264, per_array = 10 };
  enum Where { on_desk, borrowed, resident };

  State& state_;
  Napi::Value borrowed_;
  const double* words_;
};

}  // namespace cellwise::node
