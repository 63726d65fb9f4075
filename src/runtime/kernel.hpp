#pragma once

#include <variant>

#include "runtime/array.hpp"

namespace cellwise::runtime {

/// Host memory is borrowed only until the call returns.
using Argument = std::variant<Array, HostArray>;

struct Call {
  Shape shape;                       ///< The cells: one to three axes.
  std::span<const Argument> arrays;  ///< Inputs and targets, by slot.
  std::span<const Scalar> scalars;   ///< By slot.
  device::Device* device = nullptr;  ///< Null leaves the choice to the runtime.
};

/// What every kernel with the same source shares.
class Definition;
/// Where a kernel's calls leave their notices.
class NoticeBoard;

/// A source function, and its plans for the calls seen so far. Copies share them, and any thread
/// may call it.
class Kernel {
 public:
  explicit Kernel(const ir::Function& source);

  /// Gives the outputs and then the updated targets, in order of slot. They may still be pending.
  /// Wrong arguments throw at once; an error in a cell is thrown when its result is read.
  std::vector<Array> operator()(const Call& call) const;
  /// The same, into `result_count()` arrays of the caller's, which saves an allocation.
  void operator()(const Call& call, std::span<Array> results) const;
  /// Computes the same arrays now, into dense host memory. This is the quickest way to the host.
  void run_into(const Call& call, std::span<void* const> destinations) const;

  /// The device, the plan and the remarks, without running anything.
  std::string explain(const Call& call, Detail detail = Detail::plan) const;
  /// What finished calls have reported since this was last asked.
  ir::Notices take_notices() const;
  /// The canonical function, which the interpreter can run.
  const ir::Function& function() const;
  int result_count() const;

 private:
  std::shared_ptr<Definition> definition_;
  std::shared_ptr<NoticeBoard> notices_;
};

}  // namespace cellwise::runtime
