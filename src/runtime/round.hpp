#pragma once

#include "runtime/iterate.hpp"
#include "runtime/task.hpp"

namespace cellwise::runtime {

/// A loop's round, as the tasks that it recorded on stand-ins.
class RecordedRound {
 public:
  /// Calls `round` once, and checks what it gives against `state`.
  RecordedRound(std::span<const Array> state,
                const std::function<Round(const std::vector<Array>&)>& round);

  /// Makes the same calls on other arrays. The state must be whole, and so is the one it gives.
  /// `outside` stands for `captured`, and `device` is for the calls that named none.
  Round repeat(std::span<const Array> state, std::span<const Array> outside,
               device::Device* device = nullptr) const;

  std::vector<Array> stand_ins;
  Tasks tasks;
  /// The arrays from outside that it reads.
  std::vector<Array> captured;
  /// Each of the state is its own stand-in, unchanged, or else the whole of a result of its own.
  Round outcome;
};

}  // namespace cellwise::runtime
