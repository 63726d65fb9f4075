#pragma once

#include <unordered_map>

#include "runtime/task.hpp"

namespace cellwise::runtime {

/// The longest run of tasks from the first that one plan can hold. It has at least that one.
std::span<const TaskPtr> joinable_prefix(std::span<const TaskPtr> tasks);

/// Tasks wired together by slot. Chains with equal keys have the same plan, so a loop of calls is
/// planned once.
class Chain {
 public:
  struct Slot {
    plan::Buffer buffer;
    const Array* input = nullptr;  ///< If it comes from outside the chain.
    int call = -1;                 ///< Which call gives it, or posts its status.
    /// What the result is to fill. Null if that is gone or has been computed.
    std::shared_ptr<Storage> storage;
    int readers = 0;  ///< How many arguments in the chain refer to the storage.

    bool is_kept() const { return call >= 0 && buffer.kind == plan::Buffer::Kind::external; }
    /// Whether anything but the chain may ask for the result.
    bool is_held() const { return storage && storage.use_count() > readers + 1; }
  };

  /// At first every result is scratch. The tasks must outlive the chain.
  explicit Chain(std::span<const TaskPtr> tasks);

  std::span<const TaskPtr> tasks() const { return tasks_; }
  const std::vector<Slot>& slots() const { return slots_; }
  const std::vector<std::uint64_t>& scalars() const { return scalars_; }
  /// The slot that the chain writes this storage to, or -1.
  int slot_of(const Storage& storage) const;
  void keep(int slot) { slots_[slot].buffer.kind = plan::Buffer::Kind::external; }
  /// Where each status of a routine made from the chain is to be posted.
  std::vector<std::shared_ptr<NoticeBoard>> boards(const Routine& routine) const;

  std::string key() const;
  /// The calls' plans in order, not yet fused. Its buffers start with `slots`.
  plan::Plan join() const;

 private:
  /// The chain's slot for each of one call's own.
  struct Wiring {
    std::pmr::vector<int> buffers;
    std::pmr::vector<int> scalars;
    std::vector<std::pair<int, int>> copies;  ///< From each target's argument to its result.
  };

  void wire(int call);
  int add_slot(Slot slot);
  int wire_argument(const Array& array, int slot, const Task& task);
  void wire_scalars_and_status(int call, Wiring& wiring);

  std::pmr::monotonic_buffer_resource memory_{8192, std::pmr::new_delete_resource()};
  std::span<const TaskPtr> tasks_;
  std::vector<Slot> slots_;
  std::vector<std::uint64_t> scalars_;
  std::vector<Wiring> wirings_;
  std::pmr::unordered_map<const Storage*, int> written_{&memory_};
  /// Each way in which a storage has been read, and its slot.
  std::pmr::unordered_multimap<const Storage*, std::pair<const Array*, int>> read_{&memory_};
  std::string wiring_key_;
};

}  // namespace cellwise::runtime
