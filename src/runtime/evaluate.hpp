#pragma once

#include "runtime/task.hpp"

namespace cellwise::runtime {

/// Why pending work is being run.
enum class Demand : std::uint8_t {
  /// A caller waits. A want of memory is thrown to it, and leaves the arrays pending.
  wait,
  start,   ///< Nobody waits, so every failure belongs to the results.
  window,  ///< The same, in the middle of a long run of calls.
};

/// Pending work runs on one thread at a time. Recording and reading need no lock.
std::unique_lock<std::recursive_mutex> lock_evaluation();

/// Queues the work behind the arrays, after which none of them is pending.
void evaluate(std::span<const Array> arrays, Demand demand);
/// Evaluates the arrays and checks their statuses. Throws the error of the first that has one.
void settle(std::span<const Array> arrays);

/// Throws if an array is undefined, or exists only in a loop's round.
void require_readable(std::span<const Array> arrays);

}  // namespace cellwise::runtime
