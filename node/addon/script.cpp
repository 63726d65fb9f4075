#include "script.hpp"

#include <utility>

#include "cellwise/error.hpp"
#include "runtime/storage.hpp"

namespace cellwise::node {

/// It lets go of each array at its last use, so the runtime knows what it may fuse away.
class Script::Player {
 public:
  explicit Player(const Script& script) : loops(script.loop_count_), values_(script.values_) {}

  void put(const Ids& ids, Arrays arrays) {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (values_[ids[i]].uses > 0) values_[ids[i]].array = std::move(arrays.at(i));
    }
  }

  Arrays take(const Ids& ids) {
    Arrays arrays;
    arrays.reserve(ids.size());
    for (const std::size_t id : ids) {
      Value& value = values_[id];
      arrays.push_back(--value.uses > 0 ? value.array : std::move(value.array));
    }
    return arrays;
  }

  void play(const std::vector<Step>& steps) {
    for (const Step& step : steps) put(step.results, step.action(take(step.operands), *this));
  }

  std::vector<runtime::Iterated> loops;

 private:
  std::vector<Value> values_;
};

Script::Ids Script::use(const Arrays& arrays) {
  Ids ids;
  for (const runtime::Array& array : arrays) {
    const auto found = declared_.find(array.storage().get());
    ids.push_back(found != declared_.end() ? found->second : values_.size());
    if (found == declared_.end()) values_.push_back({array});
    ++values_[ids.back()].uses;
  }
  return ids;
}

Script::Ids Script::declare(const Arrays& models) {
  static const std::exception_ptr unreadable = std::make_exception_ptr(
      Error(ErrorCode::escaped_value, "a stand-in for a result was read, but it holds no values"));
  Ids ids;
  for (const runtime::Array& model : models) {
    runtime::Array stand_in = runtime::Array::zeros(model.type(), model.shape());
    stand_in.storage()->fail(unreadable);
    ids.push_back(values_.size());
    declared_.emplace(stand_in.storage().get(), ids.back());
    values_.push_back({std::move(stand_in)});
  }
  return ids;
}

Arrays Script::stand_ins(const Ids& ids) const {
  Arrays arrays;
  for (const std::size_t id : ids) arrays.push_back(values_[id].array);
  return arrays;
}

Arrays Script::add_inputs(const Arrays& models) { return stand_ins(inputs_ = declare(models)); }

Arrays Script::add_call(const Arrays& operands, Action action, const Arrays& models) {
  const auto call = [action = std::move(action)](Arrays given, Player&) {
    return action(std::move(given));
  };
  steps_.push_back({use(operands), declare(models), call});
  return stand_ins(steps_.back().results);
}

Arrays Script::add_loop(std::int64_t limit, const RoundMaker& round, const Arrays& start) {
  const Ids before = declare(start);
  const auto first = std::ssize(steps_);
  runtime::Round made;
  try {
    made = round(stand_ins(before));
  } catch (...) {
    steps_.erase(steps_.begin() + first, steps_.end());
    throw;
  }
  if (made.done) made.state.push_back(*made.done);
  const auto loop = [body = std::vector(steps_.begin() + first, steps_.end()), before,
                     after = use(made.state), limit,
                     index = loop_count_++](Arrays state, Player& player) {
    player.loops[index] = runtime::iterate(std::move(state), limit, [&](const Arrays& previous) {
      player.put(before, previous);
      player.play(body);
      return round_of(player.take(after), before.size());
    });
    return std::exchange(player.loops[index].state, {});
  };
  steps_.erase(steps_.begin() + first, steps_.end());
  steps_.push_back({use(start), declare(start), loop});
  return stand_ins(steps_.back().results);
}

Script::Played Script::play(Arrays inputs) const {
  Player player(*this);
  player.put(inputs_, std::move(inputs));
  player.play(steps_);
  return {player.take(results_), std::move(player.loops)};
}

runtime::Round round_of(Arrays arrays, std::size_t state_size) {
  runtime::Round round{std::move(arrays), {}};
  if (round.state.size() > state_size) {
    round.done = std::move(round.state.back());
    round.state.pop_back();
  }
  return round;
}

}  // namespace cellwise::node
