#include "runtime/streaming.hpp"

#include <algorithm>

#include "runtime/blocking.hpp"
#include "runtime/devices.hpp"
#include "runtime/status.hpp"

namespace cellwise::runtime {
namespace {

/// Whether the device can hold the arguments, results of these sizes and the routine's scratch.
bool fits_at_once(const Routine& routine, std::vector<const Storage*> arguments,
                  std::vector<std::int64_t> sizes) {
  constexpr std::int64_t room_for_statuses = 32 << 10;
  std::ranges::sort(arguments);
  arguments.erase(std::unique(arguments.begin(), arguments.end()), arguments.end());
  for (const Storage* storage : arguments) sizes.push_back(storage->bytes);
  return fits(routine.device(), sizes, routine.scratch_bytes() + room_for_statuses);
}

std::int64_t storage_bytes(const Task& task, const Result& result) {
  return task.updates(result) ? task.arrays[result.slot].storage()->bytes : result.bytes;
}

}  // namespace

bool must_stream(const Task& task) {
  if (is_host(task.variant->device) || task.variant->plan.steps.empty()) return false;
  std::vector<const Storage*> arguments;
  std::vector<std::int64_t> sizes;
  for (const Array& array : task.arrays) arguments.push_back(array.storage().get());
  for (const Result& result : task.variant->results) sizes.push_back(storage_bytes(task, result));
  return !fits_at_once(task.variant->routine(), std::move(arguments), std::move(sizes));
}

bool is_too_large(const Chain& chain, const Routine& routine) {
  if (is_host(routine.device())) return false;
  std::vector<const Storage*> arguments;
  std::vector<std::int64_t> sizes;
  for (const Chain::Slot& slot : chain.slots()) {
    if (slot.input != nullptr) arguments.push_back(slot.input->storage().get());
    if (slot.is_kept()) sizes.push_back(slot.storage->bytes);
  }
  return !fits_at_once(routine, std::move(arguments), std::move(sizes));
}

void run_streamed(const Task& task) {
  // Unchecked runs may have made the arguments, and hold memory that the pieces will need.
  const std::uint64_t rollbacks = StatusLog::rollbacks();
  StatusLog::drain_all();
  if (StatusLog::rollbacks() != rollbacks) return;

  device::Device& host = device::cpu_device();
  const Definition& definition = *task.definition;
  std::vector<BlockPtr> blocks(definition.slot_count());
  for (std::size_t slot = 0; slot < task.arrays.size(); ++slot) {
    blocks[slot] = task.arrays[slot].storage()->on(host);
  }
  for (std::size_t index = 0; index < task.results.size(); ++index) {
    const Result& result = task.variant->results[index];
    const std::int64_t bytes = storage_bytes(task, result);
    BlockPtr block = task.destinations.empty()
                         ? allocate(host, bytes)
                         : std::make_shared<Block>(host, task.destinations[index], bytes, nullptr);
    if (task.updates(result)) upload(*block, blocks[result.slot]->base, bytes);
    blocks[result.slot] = std::move(block);
  }
  std::vector<HostArray> arrays;
  for (int slot = 0; slot < definition.slot_count(); ++slot) {
    const Type type = definition.memory(slot).type;
    const std::int64_t offset = slot < std::ssize(task.arrays) ? task.arrays[slot].offset() : 0;
    const plan::Layout& layout = task.variant->signature.arrays[slot];
    arrays.push_back(
        {blocks[slot]->data() + offset * byte_size(type), type, layout.shape, layout.strides});
  }

  const StatusWords status = run_in_blocks(definition, *task.variant, arrays, task.scalars);
  if (reports_error(status)) return task.fail(diagnose(task, status));
  task.notices->post(status);
  for (std::size_t index = 0; index < task.results.size(); ++index) {
    const auto storage = task.results[index].lock();
    if (!storage || storage->state() != Storage::State::pending) continue;
    storage->fulfil(blocks[task.variant->results[index].slot], Storage::State::ready);
  }
}

}  // namespace cellwise::runtime
