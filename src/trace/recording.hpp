// The C++ front end. A user's function runs on traced values, which record what is done to them;
// the recording is checked for host code that a cell could not follow, and then becomes IR.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "cellwise/detail/record.hpp"
#include "ir/builder.hpp"

namespace cellwise::trace {

using detail::Action;
using Position = std::uint32_t;

/// An instruction is named by its position. The body of a branch or a loop follows it.
struct Instruction {
  /// An array, a value and an index for each axis.
  static constexpr int max_operands = 2 + Shape::max_rank;

  Action action = Action::constant;
  Type type = Type::boolean;
  std::uint8_t operand_count = 0;
  std::array<Position, max_operands> operands{};
  std::int64_t immediate = 0;
  Location location;

  // Learnt from later instructions.
  Position end = 0;          ///< Where its body ends.
  Position next_arm = 0;     ///< The `else_if` or `else_` that follows, if any.
  bool is_last_arm = false;  ///< Its C++ statement has ended.
  bool is_used = false;
  bool is_assigned = false;
};

using Recording = std::vector<Instruction>;
using Trace = std::function<void()>;

/// Runs `trace` several times, and throws if what it records depends on how often its traced loops
/// and branches ran on the host. `location` is that of the whole function.
Recording record(const Trace& trace, Location location);

/// Runs `trace` once more, and throws if it no longer gives the recording.
void check_unchanged(const Recording& recording, const Trace& trace, Location location);

/// Runs `trace` at the least cost, and gives a hash of what it would record.
std::uint64_t fingerprint_of(const Trace& trace);

/// The source function of a kernel.
ir::Function lower(const Recording& recording, ir::Header header);

/// Emits a recording whose parameters are all numbers, and gives its results.
ir::Exprs lower_call(const Recording& recording, ir::Builder& builder, const ir::Exprs& arguments);

}  // namespace cellwise::trace
