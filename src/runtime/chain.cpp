#include "runtime/chain.hpp"

#include <algorithm>

#include "ir/builder.hpp"
#include "passes/fusion.hpp"

namespace cellwise::runtime {
namespace {

using Kind = plan::Buffer::Kind;

/// A chain copies each target, where a call on its own may update it in place.
constexpr std::int64_t most_joined_target_bytes = 64 << 10;

bool is_joinable(const Task& task) {
  const auto updated_alone = [&](const Result& result) {
    return task.updates(result) && (result.slot >= task.definition->argument_count() ||
                                    result.bytes > most_joined_target_bytes);
  };
  return !task.run_alone && !task.variant->plan.steps.empty() &&
         std::ranges::none_of(task.variant->results, updated_alone) &&
         std::ranges::none_of(task.arrays, [](const Array& array) {
           return array.storage()->state() == Storage::State::failed;
         });
}

plan::Step copy_step(const plan::Buffer& buffer, int from, int to) {
  ir::Builder builder({.name = "copy", .domain = ir::Cells{buffer.shape.count(), 1, 1}});
  const auto memory = [&](ir::Role role, int slot) {
    return builder.declare({"", role, buffer.type, slot, buffer.shape, {}, byte_size(buffer.type)});
  };
  const ir::Expr value = builder.load(memory(ir::Role::input, from), {builder.cell(0)});
  builder.store(memory(ir::Role::output, to), {builder.cell(0)}, value);
  return {builder.finish(), plan::Map{}};
}

}  // namespace

std::span<const TaskPtr> joinable_prefix(std::span<const TaskPtr> tasks) {
  if (!is_joinable(*tasks.front())) return tasks.first(1);
  std::size_t length = 1;
  while (length < std::min<std::size_t>(tasks.size(), 2 * window) &&
         tasks[length]->placement.device == tasks.front()->placement.device &&
         is_joinable(*tasks[length])) {
    ++length;
  }
  return tasks.first(length);
}

Chain::Chain(std::span<const TaskPtr> tasks) : tasks_(tasks) {
  slots_.reserve(2 * tasks.size() + 8);
  wirings_.reserve(tasks.size());
  written_.reserve(tasks.size());
  for (int call = 0; call < std::ssize(tasks); ++call) wire(call);
}

int Chain::add_slot(Slot slot) {
  slots_.push_back(std::move(slot));
  return static_cast<int>(slots_.size()) - 1;
}

int Chain::slot_of(const Storage& storage) const {
  const auto found = written_.find(&storage);
  return found != written_.end() ? found->second : -1;
}

int Chain::wire_argument(const Array& array, int slot, const Task& task) {
  const Storage* storage = array.storage().get();
  const int base = slot_of(*storage);
  if (base >= 0) {
    ++slots_[base].readers;
    if (array.offset() == 0 && array.shape() == slots_[base].buffer.shape &&
        task.variant->signature.arrays[slot].strides.rank() == 0) {
      return base;
    }
  }
  for (auto [way, end] = read_.equal_range(storage); way != end; ++way) {
    const auto [earlier, its_slot] = way->second;
    if (earlier->offset() == array.offset() && earlier->shape() == array.shape() &&
        earlier->strides() == array.strides()) {
      return its_slot;
    }
  }
  const int added =
      base >= 0 ? add_slot({{Kind::view, array.type(), array.shape(), base, array.offset()}})
                : add_slot({{Kind::external, array.type(), array.shape()}, &array});
  if (base >= 0) {
    append_bytes(wiring_key_, -1 - std::int64_t{base});
    append_bytes(wiring_key_, array.offset());
  }
  read_.emplace(storage, std::pair(&array, added));
  return added;
}

/// Repeated calls of a kernel share their status and unchanged scalars, so that a repeated stencil
/// is the same step each time.
void Chain::wire_scalars_and_status(int call, Wiring& wiring) {
  const Task& task = *tasks_[call];
  int earlier = call - 1;
  while (earlier >= 0 &&
         (tasks_[earlier]->variant != task.variant || tasks_[earlier]->notices != task.notices)) {
    --earlier;
  }
  for (std::size_t slot = 0; slot < task.scalars.size(); ++slot) {
    if (earlier >= 0 && slot < tasks_[earlier]->scalars.size() &&
        tasks_[earlier]->scalars[slot] == task.scalars[slot]) {
      wiring.scalars.push_back(wirings_[earlier].scalars[slot]);
    } else {
      wiring.scalars.push_back(static_cast<int>(scalars_.size()));
      scalars_.push_back(task.scalars[slot].bits);
    }
  }
  const auto& buffers = task.variant->plan.buffers;
  for (std::size_t slot = 0; slot < buffers.size(); ++slot) {
    if (buffers[slot].kind != Kind::status) continue;
    wiring.buffers[slot] =
        earlier >= 0 ? wirings_[earlier].buffers[slot] : add_slot({buffers[slot], nullptr, call});
  }
}

void Chain::wire(int call) {
  const Task& task = *tasks_[call];
  Wiring wiring{std::pmr::vector<int>(&memory_), std::pmr::vector<int>(&memory_)};
  wiring.buffers.assign(task.variant->plan.buffers.size(), -1);
  for (int slot = 0; slot < std::ssize(task.arrays); ++slot) {
    wiring.buffers[slot] = wire_argument(task.arrays[slot], slot, task);
  }
  for (std::size_t index = 0; index < task.results.size(); ++index) {
    const Result& result = task.variant->results[index];
    auto storage = task.results[index].lock();
    if (storage && storage->state() != Storage::State::pending) storage = nullptr;
    const int slot = static_cast<int>(slots_.size());
    if (storage) written_.emplace(storage.get(), slot);
    add_slot({{Kind::scratch, result.type, result.shape}, nullptr, call, std::move(storage)});
    if (task.updates(result) && result.bytes > 0) {
      wiring.copies.emplace_back(wiring.buffers[result.slot], slot);
    }
    wiring.buffers[result.slot] = slot;
  }
  wire_scalars_and_status(call, wiring);

  // A variant fixes the types and layouts of what it is wired to.
  append_bytes(wiring_key_, task.variant->id << 16 | wiring.scalars.size());
  for (const std::span<const int> slots : {std::span(wiring.buffers), std::span(wiring.scalars)}) {
    wiring_key_.append(reinterpret_cast<const char*>(slots.data()), slots.size_bytes());
  }
  for (const auto& [from, to] : wiring.copies) append_bytes(wiring_key_, from);
  wirings_.push_back(std::move(wiring));
}

std::vector<std::shared_ptr<NoticeBoard>> Chain::boards(const Routine& routine) const {
  std::vector<std::shared_ptr<NoticeBoard>> boards;
  for (const int slot : routine.status_slots())
    boards.push_back(tasks_[slots_[slot].call]->notices);
  return boards;
}

std::string Chain::key() const {
  std::string key = wiring_key_;
  for (const Slot& slot : slots_) key.push_back(static_cast<char>(slot.buffer.kind));
  return key;
}

plan::Plan Chain::join() const {
  plan::Plan chain;
  for (const Slot& slot : slots_) chain.buffers.push_back(slot.buffer);
  for (std::size_t call = 0; call < tasks_.size(); ++call) {
    const Wiring& wiring = wirings_[call];
    for (const auto& [from, to] : wiring.copies) {
      chain.steps.push_back(copy_step(slots_[to].buffer, from, to));
    }
    passes::append_call(chain, tasks_[call]->variant->plan, wiring.buffers, wiring.scalars);
  }
  return chain;
}

}  // namespace cellwise::runtime
