// The round of `iterate` runs on the host only to show its chain, so a host variable that changes
// in it would be frozen at its first value. It is run twice, and must make the same calls.
#pragma once

#include "cellwise/detail/record.hpp"
#include "runtime/kernel.hpp"

namespace cellwise::detail {

/// While it lives, hashes the host values in what this thread calls.
class RoundLog {
 public:
  /// Storages from `epoch` on are the round's own, and so may differ from run to run.
  RoundLog(std::uint64_t epoch, bool is_rehearsal);
  RoundLog(const RoundLog&) = delete;
  RoundLog& operator=(const RoundLog&) = delete;
  ~RoundLog();

  /// Null outside a round.
  static RoundLog* current() { return current_; }

  // These add to the logs of the rounds around this one too.
  void add(std::uint64_t word);
  void add(const Shape& shape);
  void add(const ir::HostArray& host);
  void add(const runtime::Array& array);
  void add(const runtime::Kernel& kernel, const runtime::Call& call);

  std::uint64_t hash() const { return print_.hash; }
  /// Whether this is the run whose calls are dropped.
  bool is_rehearsal() const { return is_rehearsal_; }

 private:
  static inline constinit thread_local RoundLog* current_ = nullptr;

  RoundLog* outer_;
  std::uint64_t epoch_;
  bool is_rehearsal_;
  Fingerprint print_;
};

}  // namespace cellwise::detail
