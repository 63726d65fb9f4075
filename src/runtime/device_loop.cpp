#include "runtime/device_loop.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "ir/builder.hpp"
#include "passes/fusion.hpp"
#include "runtime/chain.hpp"
#include "runtime/devices.hpp"
#include "runtime/evaluate.hpp"
#include "runtime/hooks.hpp"
#include "runtime/settings.hpp"
#include "runtime/statistics.hpp"
#include "runtime/status.hpp"

namespace cellwise::runtime {
namespace {

using device::Address;
using Kind = plan::Buffer::Kind;

constexpr std::int64_t first_batch = 8;
constexpr std::int64_t largest_batch = 64;

/// One download fetches this and the statuses that follow it.
struct alignas(sizeof(StatusWords)) Control {
  std::int64_t rounds;
  std::int32_t stop;
};
static_assert(sizeof(Control) == sizeof(StatusWords));

/// The step that ends a round. The count of rounds has the slot before the flag's.
void add_control_step(plan::Plan& plan, int done_slot, std::int64_t done_offset) {
  ir::Builder builder({.name = "end of round", .domain = ir::Cells{1, 1, 1}});
  const plan::Buffer done = plan.buffers[done_slot];
  const auto condition = builder.declare(
      {"", ir::Role::input, done.type, done_slot, done.shape, {}, byte_size(done.type)});
  const auto rounds =
      builder.declare(plan.add_buffer(Kind::external, Type::i64, {1}, ir::Role::target));
  const auto stop =
      builder.declare(plan.add_buffer(Kind::external, Type::i32, {1}, ir::Role::target));
  const ir::Expr first = builder.index(0);
  const ir::Expr holds = builder.load(condition, {builder.index(done_offset)}).to(Type::boolean);
  builder.store(rounds, {first}, builder.load(rounds, {first}) + 1);
  builder.store(stop, {first}, holds.to(Type::i32));
  plan.stop = static_cast<int>(plan.buffers.size()) - 1;
  plan.steps.push_back({builder.finish(), plan::Map{}});
}

std::shared_ptr<Routine> routine_for(const Chain& chain, int done_slot, std::int64_t done_offset) {
  static auto& known = *new LruCache<Routine>(64);
  std::string key = chain.key();
  append_bytes(key, done_slot);
  append_bytes(key, done_offset);
  append_bytes(key, fusion());
  return known.find_or_make(key, [&] {
    device::Device& device = *chain.tasks().front()->placement.device;
    count(Counter::plans);
    plan::Plan plan = chain.join();
    add_control_step(plan, done_slot, done_offset);
    if (fusion() != Fusion::off) passes::fuse(plan, device.capabilities());
    return std::make_shared<Routine>(plan, device);
  });
}

class DeviceLoop {
 public:
  DeviceLoop(const RecordedRound& round, const Chain& chain, Routine& routine,
             std::span<const Array> state)
      : round_(round),
        chain_(chain),
        routine_(routine),
        device_(routine.device()),
        state_(state),
        report_(1 + routine.status_slots().size()),
        control_(allocate(device_, report_bytes())) {
    for (std::size_t index = 0; index < state.size(); ++index) {
      const BlockPtr initial = state[index].storage()->on(device_);
      const bool changes = result_slot(index) >= 0;
      const auto fresh = [&] {
        return changes ? allocate(device_, state[index].storage()->bytes) : initial;
      };
      versions_.push_back({initial, fresh(), fresh()});
    }
    addresses_ = {bind(0, 1), bind(1, 2), bind(2, 1)};
  }

  std::optional<Iterated> run(std::int64_t limit) {
    device_.zero(control_->at(), report_bytes());
    Control control{};
    for (std::int64_t queued = 0; queued < limit && control.stop == 0;) {
      if (queued > 0)
        ProgressHook::report(static_cast<double>(queued) / static_cast<double>(limit));
      // Rounds after the last are wasted launches, so a batch is a share of the rounds so far.
      const auto share = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(queued / 2));
      const std::int64_t size =
          std::min(std::clamp(share, first_batch, largest_batch), limit - queued);
      std::vector<Bindings> batch;
      for (const std::int64_t end = queued + size; queued < end; ++queued) {
        batch.push_back({addresses_[queued == 0 ? 0 : 2 - queued % 2], chain_.scalars()});
      }
      routine_.run(batch, control_->at(sizeof(Control)));
      download(report_.data(), *control_, 0, report_bytes());
      if (std::ranges::any_of(statuses(), reports_error)) return std::nullopt;
      std::memcpy(&control, report_.data(), sizeof(Control));
    }

    const auto boards = chain_.boards(routine_);
    for (std::size_t index = 0; index < boards.size(); ++index)
      boards[index]->post(statuses()[index]);
    Iterated iterated{{state_.begin(), state_.end()}, control.rounds, control.stop != 0};
    for (std::size_t index = 0; index < state_.size(); ++index) {
      if (result_slot(index) < 0) continue;
      const Array& old = state_[index];
      iterated.state[index] = {
          make_storage(old.storage()->bytes, &device_, versions_[index][2 - control.rounds % 2]),
          old.type(), old.shape()};
    }
    return iterated;
  }

 private:
  std::int64_t report_bytes() const { return std::ssize(report_) * sizeof(StatusWords); }
  std::span<const StatusWords> statuses() const { return std::span(report_).subspan(1); }
  int result_slot(std::size_t index) const {
    return chain_.slot_of(*round_.outcome.state[index].storage());
  }

  /// The addresses for a round that reads one version of the state and writes another.
  std::vector<Address> bind(int from, int to) {
    std::vector<Address> addresses(routine_.stop_slot() + 1);
    for (std::size_t slot = 0; slot < chain_.slots().size(); ++slot) {
      const Array* input = chain_.slots()[slot].input;
      if (input == nullptr) continue;
      const auto& stand_ins = round_.stand_ins;
      const auto found = std::ranges::find(stand_ins, input->storage(), &Array::storage);
      const BlockPtr& block = found != stand_ins.end()
                                  ? versions_[found - stand_ins.begin()][from]
                                  : constants_.emplace_back(input->storage()->on(device_));
      addresses[slot] = block->at(input->offset() * byte_size(input->type()));
    }
    for (std::size_t index = 0; index < state_.size(); ++index) {
      if (const int slot = result_slot(index); slot >= 0)
        addresses[slot] = versions_[index][to]->at();
    }
    addresses.end()[-2] = control_->at(offsetof(Control, rounds));
    addresses.end()[-1] = control_->at(offsetof(Control, stop));
    return addresses;
  }

  const RecordedRound& round_;
  const Chain& chain_;
  Routine& routine_;
  device::Device& device_;
  std::span<const Array> state_;
  std::vector<StatusWords> report_;
  BlockPtr control_;
  std::vector<BlockPtr> constants_;
  /// For each array of the state: as it starts, after odd rounds, and after even ones.
  std::vector<std::array<BlockPtr, 3>> versions_;
  std::array<std::vector<Address>, 3> addresses_;
};

}  // namespace

std::optional<Iterated> iterate_on_device(const RecordedRound& round, std::span<const Array> state,
                                          std::span<const Array> outside, std::int64_t limit) {
  const auto is_call = [](const TaskPtr& task) {
    return !task->redo && !task->variant->plan.steps.empty();
  };
  if (!std::ranges::all_of(round.tasks, is_call)) return std::nullopt;
  const auto away = std::ranges::find_if(
      round.tasks, [](const TaskPtr& task) { return !is_host(*task->placement.device); });
  if (away == round.tasks.end()) return std::nullopt;

  // Even the round's smallest calls belong on the device.
  device::Device* device = (*away)->placement.device;
  const RecordedRound placed(state, [&](const std::vector<Array>& stand_ins) {
    return round.repeat(stand_ins, outside, device);
  });
  if (std::ranges::any_of(placed.tasks,
                          [&](const TaskPtr& task) { return task->placement.device != device; })) {
    return std::nullopt;
  }
  Chain chain(placed.tasks);
  for (std::size_t index = 0; index < state.size(); ++index) {
    const Storage& next = *placed.outcome.state[index].storage();
    const int slot = chain.slot_of(next);
    if (slot >= 0) chain.keep(slot);
    if (slot < 0 && &next != placed.stand_ins[index].storage().get()) return std::nullopt;
  }
  const Array& done = *placed.outcome.done;
  const int done_slot = chain.slot_of(*done.storage());
  if (done_slot < 0) return std::nullopt;

  std::vector<Array> inputs = placed.captured;
  inputs.insert(inputs.end(), state.begin(), state.end());
  settle(inputs);
  try {
    const auto routine = routine_for(chain, done_slot, done.offset());
    return DeviceLoop(placed, chain, *routine, state).run(limit);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled || error.code() == ErrorCode::internal) throw;
    return std::nullopt;
  }
}

}  // namespace cellwise::runtime
