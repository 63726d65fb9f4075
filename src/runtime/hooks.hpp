// Callbacks from the runtime to the code that called it. Each serves the thread that installed it,
// for as long as its object lives; the newest wins.
#pragma once

#include <cstdint>
#include <functional>

namespace cellwise::runtime {

/// Hears how long work is going, between launches, blocks and batches of rounds.
class ProgressHook {
 public:
  /// `report` gets the share done, from 0 to 1. If it returns false the wait throws
  /// ErrorCode::cancelled, and unfinished arrays stay pending. It must not call kernels.
  explicit ProgressHook(std::function<bool(double)> report);
  ProgressHook(const ProgressHook&) = delete;
  ProgressHook& operator=(const ProgressHook&) = delete;
  ~ProgressHook();

  static bool installed();
  /// Throws if the work is cancelled.
  static void report(double share);

 private:
  std::function<bool(double)> report_;
  ProgressHook* outer_;
};

/// While it lives, the shares reported are of one part of the work.
class ProgressPart {
 public:
  ProgressPart(double start, double length);
  ProgressPart(const ProgressPart&) = delete;
  ProgressPart& operator=(const ProgressPart&) = delete;
  ~ProgressPart();

 private:
  double outer_start_;
  double outer_length_;
};

/// Lets a garbage-collected language drop the arrays it no longer needs before a pool grows.
class CollectorHook {
 public:
  /// `collect` gets the bytes wanted, and whether the device is out of memory, in which case a full
  /// collection is worth its time. It may destroy arrays and read statistics, and nothing else.
  explicit CollectorHook(std::function<void(std::int64_t bytes, bool urgent)> collect);
  CollectorHook(const CollectorHook&) = delete;
  CollectorHook& operator=(const CollectorHook&) = delete;
  ~CollectorHook();

  static void collect(std::int64_t bytes, bool urgent);

 private:
  std::function<void(std::int64_t, bool)> collect_;
  CollectorHook* outer_;
};

}  // namespace cellwise::runtime
