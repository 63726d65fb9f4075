// The type-erased core under the traced types. Each function adds to the kernel that this thread is
// recording, and throws if there is none.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <source_location>

#include "cellwise/detail/op.hpp"
#include "cellwise/error.hpp"
#include "cellwise/type.hpp"

namespace cellwise::detail {

using ir::Op;

/// As a defaulted parameter, the place of the call.
struct Here : Location {
  Here(std::source_location source = std::source_location::current())
      : Location{source.file_name(), source.line(), source.column()} {}
};

/// Names a variable, an array or a statement of the kernel being recorded.
struct Handle {
  std::uint32_t position = 0;
  std::uint32_t scope = 0;  ///< The run of a body that made it. No two runs share a number.
};
using Handles = std::initializer_list<Handle>;

/// What a recorded instruction does. Operands are converted to its `type`, unless noted.
enum class Action : std::uint8_t {
  // Each of these makes a variable.
  constant,  ///< `immediate` holds the bits.
  scalar,    ///< The kernel's next scalar parameter.
  cell,      ///< The coordinate on the axis `immediate`.
  extent,    ///< The number of cells on that axis.
  position,  ///< The cell's place in row-major order.
  size,      ///< (array) along the axis `immediate`.
  copy,      ///< (value)
  apply,     ///< (values...) to the Op `immediate`.
  select,    ///< (condition, if true, if false)
  bitcast,   ///< (value)
  bits,      ///< (seed, draw) gives random bits.
  fraction,  ///< (bits) gives a random number below 1.
  read,      ///< (array, indices...)
  index,     ///< (loop) gives this round's index.

  // Arrays. For a parameter, `immediate` is the rank.
  input,
  target,
  local,   ///< (sizes...)
  output,  ///< `immediate` is the number of components, or 0 for a plain number.

  assign,  ///< (variable, value)
  write,   ///< (array, value, indices...); `immediate` is as for Op::write.
  result,  ///< (value) for the `immediate`-th number of those that a cell gives.

  // Each of these is followed by a Body.
  if_,      ///< (condition)
  else_if,  ///< (the arm before, condition)
  else_,    ///< (the arm before)
  range,    ///< (begin, end, step)
  forever,

  break_if,     ///< (condition)
  continue_if,  ///< (condition)
  finish_if,    ///< (condition) follows the `if_` that gives the results.
};

/// A running hash of instructions. Each call of a kernel takes one, to learn cheaply whether its
/// function still records the same.
struct Fingerprint {
  std::uint64_t hash = 0;
  std::uint32_t count = 0;

  /// One to one in `hash` and in `word`, so a single changed word always shows.
  void add(std::uint64_t word) { hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15U, 29); }
};
/// While it is set, instructions go to it alone.
extern constinit thread_local Fingerprint* fingerprint;

Handle record_in_full(Action action, Type type, Handles operands, std::int64_t immediate,
                      Location location);

inline Handle record(Action action, Type type, Handles operands = {}, std::int64_t immediate = 0,
                     Location location = {}) {
  Fingerprint* const print = fingerprint;
  if (print == nullptr) return record_in_full(action, type, operands, immediate, location);
  auto word = static_cast<std::uint64_t>(action) << 8 | static_cast<std::uint64_t>(type);
  for (const Handle operand : operands) word = word * 0x100000001b3U + operand.position;
  print->add(word + static_cast<std::uint64_t>(immediate) * 0xd6e8feb86659fd93U);
  return {print->count++, 0};
}

/// The body of a branch or a loop. To expose host code that depends on how often it runs, the
/// recorder may ask for it twice or not at all:
///
///   for (Body body(...); body.is_open(); body.close()) run_the_users_code();
class Body {
 public:
  Body(Action action, Handles operands, Location location);
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;
  ~Body() {
    if (is_open_) abandon();
  }

  Handle statement() const { return statement_; }
  bool is_open() const { return is_open_; }
  void close();

 private:
  void abandon() const noexcept;

  Handle statement_;
  bool is_open_;
};

/// As a defaulted parameter, lives until the end of the C++ statement that holds an arm of a
/// branch. No other arm may follow after that.
struct BranchStatement : Here {
  BranchStatement(std::source_location source = std::source_location::current()) : Here(source) {}
  BranchStatement(const BranchStatement&) = delete;
  BranchStatement& operator=(const BranchStatement&) = delete;
  ~BranchStatement() {
    if (fingerprint == nullptr) end();
  }

  Handle arm;

 private:
  void end() const noexcept;
};

[[noreturn]] void refuse_axis(int axis, int rank, Location location = {});

/// For a static_assert that should fire only if its template is used.
template <class...>
constexpr bool never = false;

}  // namespace cellwise::detail
