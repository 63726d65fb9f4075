// Branches and jumps. Loops are in loops.cpp.
#include "javascript/flow.hpp"

#include <algorithm>
#include <utility>

namespace cellwise::javascript {

Flow::Flow(const Numbers& numbers, const Joins& joins, Facts& facts, std::int64_t loop_cap)
    : numbers_(numbers),
      builder_(numbers.builder),
      joins_(joins),
      facts_(facts),
      loop_cap_(loop_cap) {}

std::size_t Flow::push(Value value) {
  path_.store.push_back(std::move(value));
  return height() - 1;
}

Value Flow::pop() {
  Value value = std::move(path_.store.back());
  path_.store.pop_back();
  return value;
}

void Flow::trim(std::size_t height) {
  if (height < path_.store.size()) path_.store.resize(height);
}

void Flow::proceed(const Action& action) {
  if (!path_.running) return;
  if (path_.jumps.empty()) return action();
  std::vector<Jump> jumps = std::exchange(path_.jumps, {});
  Expr jumped = builder_.boolean(false);
  for (const Jump& jump : jumps) jumped = jumped | std::get<Number>(jump.store.back()).expr;
  if (jumps.size() == 1) jumps[0].store.back() = numbers_.boolean(true);
  fork(jumped, [&] { path_ = {.running = false, .jumps = std::move(jumps)}; }, action);
}

bool Flow::fork(Expr condition, const Action& if_true, const Action& if_false, const Action& rest) {
  if (const auto known = condition.integer()) {
    (*known != 0 ? if_true : if_false)();
    return false;
  }
  facts_.spend(height() / 16);
  const Store before = path_.store;
  const auto run = [&](const Action& action) {
    const ir::RegionId region = builder_.open();
    path_ = {.store = before};
    action();
    builder_.close();
    return Arm{region, std::move(path_)};
  };
  Arm first = run(if_true);
  Arm second = run(if_false);

  Arm& open_arm = first.path.running ? first : second;
  const Arm& other_arm = first.path.running ? second : first;
  const bool continues =
      rest && open_arm.path.running && !other_arm.path.running && !other_arm.path.jumps.empty();
  if (continues) {
    builder_.reopen(open_arm.region);
    path_ = std::move(open_arm.path);
    proceed(rest);
    builder_.close();
    open_arm.path = std::move(path_);
  }
  merge(condition, first, second, before);
  return continues;
}

Value Flow::choose(Expr condition, const std::function<Value()>& if_true,
                   const std::function<Value()>& if_false) {
  fork(condition, [&] { push(if_true()); }, [&] { push(if_false()); });
  return pop();
}

void Flow::merge(Expr condition, Arm& if_true, Arm& if_false, const Store& before) {
  // One slot that differs between the arms. An arm in which its state does not arise gives zeros.
  struct Change {
    Value* merged;
    std::array<Value, 2> values;
  };
  std::vector<Change> changes;
  const auto combine = [&](Store& merged, Store* first, Store* second, bool is_jump) {
    merged = std::move(first ? *first : *second);
    for (std::size_t slot = 0; slot < merged.size(); ++slot) {
      Value& value = merged[slot];
      const bool is_flag = is_jump && slot + 1 == merged.size();
      if (first && second ? value == (*second)[slot]
                          : !is_flag && slot < before.size() && value == before[slot]) {
        continue;
      }
      const Value other = first && second ? (*second)[slot] : Nothing::zero;
      changes.push_back({&value, first ? std::array{value, other} : std::array{other, value}});
      value =
          (first && second) || is_flag ? unify(value, other) : hide_out_of_scope(value, builder_);
    }
  };

  path_ = {.running = if_true.path.running || if_false.path.running};
  std::map<Target, std::array<Store*, 2>> jumps;
  for (Jump& jump : if_true.path.jumps) jumps[jump.target][0] = &jump.store;
  for (Jump& jump : if_false.path.jumps) jumps[jump.target][1] = &jump.store;
  for (const auto& [target, stores] : jumps) {
    combine(path_.jumps.emplace_back(Jump{target, {}}).store, stores[0], stores[1], true);
  }
  if (path_.running) {
    combine(path_.store, if_true.path.running ? &if_true.path.store : nullptr,
            if_false.path.running ? &if_false.path.store : nullptr, false);
  }

  const std::array regions{if_true.region, if_false.region};
  std::array<ir::Exprs, 2> yields;
  for (int arm = 0; arm < 2; ++arm) {
    builder_.reopen(regions[arm]);
    for (const Change& each : changes) joins_.gather(*each.merged, each.values[arm], yields[arm]);
    builder_.close();
  }
  const ir::Exprs results = carry(condition, regions, yields);
  const Expr* next = results.data();
  for (const Change& each : changes) *each.merged = fill(*each.merged, next);
}

ir::Exprs Flow::carry(Expr condition, std::array<ir::RegionId, 2> regions,
                      const std::array<ir::Exprs, 2>& yields) {
  // Only what an arm computes need pass through the branch, and each pair of values only once.
  const auto is_outer = [&](std::size_t i) {
    return builder_.in_scope(yields[0][i]) && builder_.in_scope(yields[1][i]);
  };
  std::map<std::pair<ir::ValueId, ir::ValueId>, std::size_t> positions;
  std::array<ir::Exprs, 2> passed;
  for (std::size_t i = 0; i < yields[0].size(); ++i) {
    if (is_outer(i)) continue;
    if (!positions.try_emplace({yields[0][i].id, yields[1][i].id}, positions.size()).second)
      continue;
    for (int arm = 0; arm < 2; ++arm) passed[arm].push_back(yields[arm][i]);
  }
  ir::Exprs branched;
  if (std::ranges::any_of(regions,
                          [&](auto id) { return !builder_.function()[id].nodes.empty(); })) {
    for (int arm = 0; arm < 2; ++arm) {
      builder_.reopen(regions[arm]);
      builder_.close(passed[arm]);
    }
    branched = builder_.append(
        {.op = Op::branch, .operands = {condition}, .regions = {regions[0], regions[1]}},
        types_of(passed[0]));
  }
  ir::Exprs results;
  for (std::size_t i = 0; i < yields[0].size(); ++i) {
    const auto found = positions.find({yields[0][i].id, yields[1][i].id});
    results.push_back(found == positions.end()
                          ? builder_.select(condition, yields[0][i], yields[1][i])
                          : branched[found->second]);
  }
  return results;
}

void Flow::enclose(const std::function<void(Target end)>& body) {
  const Target end = enclosures_.size();
  enclosures_.push_back({height(), loops_.size(), false});
  body(end);
  enclosures_.pop_back();
  const auto arrived = std::ranges::find(path_.jumps, end, &Jump::target);
  if (arrived == path_.jumps.end()) return;
  path_.running = true;
  path_.store = std::move(arrived->store);
  path_.store.pop_back();
  path_.jumps.erase(arrived);
}

bool Flow::ends_innermost_loop(Target target) const {
  return enclosures_[target].is_loop && enclosures_[target].loops == loops_.size();
}

void Flow::jump(Target target) {
  if (ends_innermost_loop(target)) {
    loops_.back().may_finish = true;
    exit_loop(builder_.boolean(true));
  } else if (enclosures_[target].loops < loops_.size()) {
    loops_.back().escapes.insert(target);
    path_.store[loops_.back().shape.size() - 1] = numbers_.token(static_cast<int>(target) + 1);
    exit_loop(builder_.boolean(true));
  } else {
    trim(enclosures_[target].height);
    push(numbers_.boolean(true));
    path_.jumps.push_back({target, std::exchange(path_.store, {})});
  }
  path_.running = false;
}

void Flow::jump_if(Expr condition, Target target) {
  if (condition.integer() || !ends_innermost_loop(target)) {
    fork(condition, [&] { jump(target); }, [] {});
  } else {
    loops_.back().may_finish = true;
    exit_loop(condition);
  }
}

}  // namespace cellwise::javascript
