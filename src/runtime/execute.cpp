#include "runtime/execute.hpp"

#include <algorithm>

#include "passes/fusion.hpp"
#include "runtime/cost.hpp"
#include "runtime/devices.hpp"
#include "runtime/profile.hpp"
#include "runtime/settings.hpp"
#include "runtime/statistics.hpp"
#include "runtime/status.hpp"
#include "runtime/streaming.hpp"

namespace cellwise::runtime {
namespace {

using device::Address;
using State = Storage::State;

/// One run of a routine: the blocks it uses, and what becomes of its results.
class Execution {
 public:
  Execution(Routine& routine, std::size_t slots) : routine_(routine), addresses_(slots) {}

  /// Brings the argument to the device.
  void bind_argument(int slot, const Array& array) {
    Storage& storage = *array.storage();
    reads_unchecked_ = reads_unchecked_ || storage.state() == State::unchecked;
    const BlockPtr& block = blocks_.emplace_back(storage.on(routine_.device()));
    addresses_[slot] = block->at(array.offset() * byte_size(array.type()));
  }

  void bind_result(int slot, const std::shared_ptr<Storage>& storage, BlockPtr block,
                   std::int64_t offset = 0) {
    addresses_[slot] = block->at(offset);
    if (storage && storage->state() == State::pending) results_.emplace_back(storage, block);
    blocks_.push_back(std::move(block));
  }

  /// Whether the results may turn out wrong after the launch, so that the inputs must survive it.
  bool may_be_undone(bool checks_now) const {
    return reads_unchecked_ || (routine_.can_fail() && !checks_now);
  }

  /// Runs it, waits for its statuses, and gives the first that reports an error. `boards` has one
  /// for each status.
  std::optional<StatusWords> run_checked(std::span<const std::uint64_t> scalars,
                                         const std::vector<std::shared_ptr<NoticeBoard>>& boards) {
    device::Device& device = routine_.device();
    std::vector<StatusWords> statuses(boards.size());
    const auto bytes = static_cast<std::int64_t>(statuses.size() * sizeof(StatusWords));
    if (is_host(device) || bytes == 0) {
      routine_.run({addresses_, scalars}, {statuses.data(), 0});
    } else {
      const BlockPtr block = allocate(device, bytes);
      device.zero(block->at(), bytes);
      routine_.run({addresses_, scalars}, block->at());
      download(statuses.data(), *block, 0, bytes);
    }
    if (const auto bad = std::ranges::find_if(statuses, reports_error); bad != statuses.end()) {
      return *bad;
    }
    for (std::size_t index = 0; index < boards.size(); ++index)
      boards[index]->post(statuses[index]);
    fulfil(State::ready);
    return std::nullopt;
  }

  /// Queues it, and leaves its statuses to the device's log, in the room reserved there.
  void run_logged(std::span<const std::uint64_t> scalars, Address status, StatusLog::Run run) {
    routine_.run({addresses_, scalars}, status);
    if (may_be_undone(false)) {
      for (const BlockPtr& block : blocks_) run.pinned_bytes += block->bytes;
    } else {
      run.tasks.clear();
    }
    fulfil(run.tasks.empty() ? State::ready : State::unchecked);
    if (!run.tasks.empty() || !run.boards.empty()) {
      StatusLog::of(routine_.device()).add(std::move(run));
    }
  }

 private:
  void fulfil(State state) {
    for (auto& [storage, block] : results_) storage->fulfil(std::move(block), state);
  }

  Routine& routine_;
  std::vector<Address> addresses_;
  std::vector<BlockPtr> blocks_;
  std::vector<std::pair<std::shared_ptr<Storage>, BlockPtr>> results_;
  bool reads_unchecked_ = false;
};

/// Makes the statuses of earlier runs known where this one depends on that, and reserves room for
/// its own unless it `checks_now`. Nothing if an earlier run has just been undone.
std::optional<Address> prepare_status(std::span<const TaskPtr> tasks, const Routine& routine,
                                      bool checks_now) {
  const std::uint64_t rollbacks = StatusLog::rollbacks();
  const auto must_be_checked = [&](const Array& array) {
    const Storage& storage = *array.storage();
    return storage.state() == State::unchecked &&
           (checks_now || storage.holder() != &routine.device());
  };
  if (StatusLog::any_outstanding() && std::ranges::any_of(tasks, [&](const TaskPtr& task) {
        return std::ranges::any_of(task->arrays, must_be_checked);
      })) {
    StatusLog::drain_all();
  }
  const Address status =
      checks_now ? Address{}
                 : StatusLog::of(routine.device()).reserve(routine.status_slots().size());
  return StatusLog::rollbacks() == rollbacks ? std::optional(status) : std::nullopt;
}

/// The block in which an update is made: the array's own if nothing else can ever see it.
BlockPtr block_to_update(const Array& array, device::Device& device, bool may_be_undone) {
  BlockPtr original = array.storage()->on(device);
  // The storage, the execution and this function each refer to the block.
  if (!may_be_undone && array.storage().use_count() == 1 && original.use_count() == 3 &&
      original->pool != nullptr) {
    return original;
  }
  BlockPtr copy = allocate(device, array.storage()->bytes);
  if (array.storage()->bytes > 0) device.copy(copy->at(), original->at(), array.storage()->bytes);
  return copy;
}

/// What is known about the chains that share a key.
struct FusedChain {
  double seconds_lost = 0;  ///< To running it call by call, so far.
  bool broken = false;
  std::unique_ptr<Routine> routine;
};

std::shared_ptr<FusedChain> fused_chain_for(const Chain& chain) {
  static auto& known = *new LruCache<FusedChain>(256);
  return known.find_or_make(chain.key(), [] { return std::make_shared<FusedChain>(); });
}

/// Large work is fused at once. Small work waits until it has shown itself to be a loop.
bool compile_pays(const Chain& chain, double& seconds_lost) {
  constexpr std::int64_t large_bytes = 4 << 20;
  std::int64_t bytes = 0;
  for (const Chain::Slot& slot : chain.slots()) {
    if (slot.buffer.kind == plan::Buffer::Kind::scratch) {
      bytes += slot.buffer.shape.count() * byte_size(slot.buffer.type);
    }
  }
  const Speeds& speeds = speeds_of(chain.tasks().front()->placement.device->capabilities());
  seconds_lost += 2 * static_cast<double>(bytes) / speeds.bytes_per_second +
                  static_cast<double>(chain.tasks().size() - 1) * speeds.launch_seconds;
  return fusion() == Fusion::always || bytes >= large_bytes ||
         seconds_lost >= speeds.compile_seconds / 16;
}

}  // namespace

void run_alone(const TaskPtr& task) {
  for (const Array& array : task->arrays) {
    if (const auto error = array.storage()->error()) return task->fail(error);
  }
  Routine& routine = task->variant->routine();
  device::Device& device = routine.device();
  if (must_stream(*task)) return run_streamed(*task);
  const bool checks_now = task->run_alone || is_host(device);
  const auto status = prepare_status({&task, 1}, routine, checks_now);
  if (!status) return;

  Execution execution(routine, task->definition->slot_count());
  for (int slot = 0; slot < std::ssize(task->arrays); ++slot) {
    execution.bind_argument(slot, task->arrays[slot]);
  }
  for (std::size_t index = 0; index < task->results.size(); ++index) {
    const Result& result = task->variant->results[index];
    if (task->updates(result)) {
      const Array& array = task->arrays[result.slot];
      execution.bind_result(result.slot, task->results[index].lock(),
                            block_to_update(array, device, execution.may_be_undone(checks_now)),
                            array.offset() * byte_size(array.type()));
    } else {
      execution.bind_result(result.slot, task->results[index].lock(),
                            allocate(device, result.bytes));
    }
  }

  std::vector<std::uint64_t> scalars(task->scalars.size());
  std::ranges::transform(task->scalars, scalars.begin(), &Scalar::bits);
  std::vector boards(routine.status_slots().size(), task->notices);
  if (!checks_now) {
    execution.run_logged(scalars, *status, {{task}, std::move(boards)});
  } else if (const auto failure = execution.run_checked(scalars, boards)) {
    task->fail(diagnose(*task, *failure));
  }
}

plan::Plan fused_plan(const Chain& chain) {
  plan::Plan plan = chain.join();
  passes::fuse(plan, chain.tasks().front()->placement.device->capabilities());
  return plan;
}

bool would_fuse(const Chain& chain) {
  const auto fused = fused_chain_for(chain);
  double seconds_lost = fused->seconds_lost;
  return !fused->broken && compile_pays(chain, seconds_lost);
}

bool run_fused(const Chain& chain) {
  const auto fused = fused_chain_for(chain);
  if (fused->broken || (!fused->routine && !compile_pays(chain, fused->seconds_lost))) return false;
  device::Device& device = *chain.tasks().front()->placement.device;
  try {
    if (!fused->routine) {
      const ProfileSpan span("plan", "chain");
      count(Counter::plans);
      fused->routine = std::make_unique<Routine>(fused_plan(chain), device);
    }
    Routine& routine = *fused->routine;
    if (is_too_large(chain, routine)) return false;
    const auto status = prepare_status(chain.tasks(), routine, is_host(device));
    if (!status) return true;

    const auto& slots = chain.slots();
    Execution execution(routine, slots.size());
    for (int slot = 0; slot < std::ssize(slots); ++slot) {
      if (slots[slot].input != nullptr) execution.bind_argument(slot, *slots[slot].input);
    }
    for (int slot = 0; slot < std::ssize(slots); ++slot) {
      if (!slots[slot].is_kept()) continue;
      execution.bind_result(slot, slots[slot].storage,
                            allocate(device, slots[slot].storage->bytes));
    }
    auto boards = chain.boards(routine);
    if (!is_host(device)) {
      execution.run_logged(chain.scalars(), *status,
                           {{chain.tasks().begin(), chain.tasks().end()}, std::move(boards)});
    } else if (execution.run_checked(chain.scalars(), boards)) {
      for (const TaskPtr& task : chain.tasks()) task->run_alone = true;
    }
    return true;
  } catch (const Error& error) {
    // Calls that can run one by one should. Tests insist on fusion, to see its faults.
    const ErrorCode code = error.code();
    if (code == ErrorCode::internal && fusion() == Fusion::always) throw;
    fused->broken = code != ErrorCode::out_of_memory && code != ErrorCode::device_failure;
    return false;
  }
}

}  // namespace cellwise::runtime
