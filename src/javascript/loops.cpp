// A loop carries exactly the slots that its round changes, in the narrowest shape that holds them.
// Both are found by trying: lower the round, see what reaches its end or an exit, widen, repeat.
//
//   let sum = 0;                      %i, %sum = loop !guarded limit, 0:whole, 0:f32 (%_, %i, %sum)
//   { for (let i = 0; i < n; i++)         exit not(lt %i, %n), %i, %sum
//     sum += a[i];                      yield add %i, 1; add %sum, read @a %i }
#include <algorithm>

#include "javascript/flow.hpp"
#include "javascript/limits.hpp"

namespace cellwise::javascript {
namespace {

/// The next round reuses the memory of the arrays that this one made, so they cannot be carried.
Value expire(const Value& value, const std::vector<Site>& allocations) {
  const Compound* view = compound_of(value, Form::view);
  if (!view) return map_parts(value, [&](const Value& part) { return expire(part, allocations); });
  if (std::ranges::find_first_of(view->origins, allocations) == view->origins.end()) return value;
  return make(Unusable{.problem = "this array has expired", .unspill = view->origins});
}

/// Names the loop in each conflict of lengths that no loop inside it has claimed.
Value blame(const Value& shape, Site loop) {
  const Unusable* conflict = unusable_of(shape);
  if (!conflict) return map_parts(shape, [&](const Value& part) { return blame(part, loop); });
  if (!conflict->lengths_differ) return shape;
  return make(Unusable{.problem = conflict->problem, .fix = conflict->fix, .unroll = loop});
}

}  // namespace

void Flow::note_allocation(Site array) {
  for (Loop& loop : loops_) loop.allocations.push_back(array);
}

std::optional<ir::Exprs> Flow::fit_to_loop() {
  Loop& loop = loops_.back();
  facts_.spend(loop.shape.size() / 16);
  for (std::size_t slot = 0; slot < loop.shape.size(); ++slot) {
    const Value& value = path_.store[slot];
    Value wider =
        unify(loop.shape[slot], loop.allocations.empty() ? value : expire(value, loop.allocations));
    if (wider == loop.shape[slot]) continue;
    wider = blame(wider, loop.site);
    facts_.loops[loop.site][slot] = outline(wider);
    loop.shape[slot] = std::move(wider);
    loop.widened = true;
  }
  if (loop.widened) return std::nullopt;
  ir::Exprs carried;
  for (const auto& [slot, known] : facts_.loops[loop.site]) {
    joins_.gather(loop.shape[slot], path_.store[slot], carried);
  }
  return carried;
}

void Flow::exit_loop(Expr condition) {
  if (const auto results = fit_to_loop()) builder_.exit(condition, *results);
}

void Flow::loop(Site site, const std::function<void(Target end)>& round) {
  push(numbers_.token(0));
  const Store entry = path_.store;
  const Location location = builder_.location;
  const auto& changed = facts_.loops[site];
  for (;; facts_.left_garbage = true) {
    Loop& loop = loops_.emplace_back(Loop{site, entry});
    // One more than the guard's rounds, since the last one only tests.
    ir::Exprs operands{builder_.index(loop_cap_ > 0 ? loop_cap_ : limits::rounds + 1)};
    for (const auto& [slot, shape] : changed) {
      loop.shape.at(slot) = unify(entry.at(slot), shape);
      joins_.gather(loop.shape[slot], entry[slot], operands);
    }
    const auto resume = [&](const Expr* next) {
      path_ = {.store = loop.shape};
      for (const auto& [slot, shape] : changed) path_.store[slot] = fill(loop.shape[slot], next);
    };

    const ir::RegionId body = builder_.open(types_of(operands));
    ir::Exprs carried = builder_.parameters(body);
    carried.erase(carried.begin());
    resume(carried.data());
    enclosures_.push_back({entry.size(), loops_.size(), true});
    round(enclosures_.size() - 1);
    enclosures_.pop_back();
    builder_.close(path_.running ? fit_to_loop().value_or(carried) : carried);
    if (loop.widened) {
      loops_.pop_back();
      continue;
    }

    builder_.location = location;
    const ir::Flags flags{.guarded = loop_cap_ == 0, .capped = loop_cap_ > 0};
    resume(
        builder_
            .append(
                {.op = Op::loop, .flags = flags, .operands = ids_of(operands), .regions = {body}},
                types_of(carried))
            .data());
    std::set<Target> escapes = std::move(loop.escapes);
    const bool may_finish = loop.may_finish || flags.capped;
    loops_.pop_back();
    return resume_escapes(std::move(escapes), std::get<Number>(pop()).expr, may_finish);
  }
}

void Flow::resume_escapes(std::set<Target> escapes, Expr leaving, bool may_finish) {
  if (escapes.empty()) return;
  const Target target = escapes.extract(escapes.begin()).value();
  if (escapes.empty() && !may_finish) return jump(target);
  jump_if(equal(leaving, target + 1), target);
  if (!escapes.empty()) proceed([&] { resume_escapes(escapes, leaving, may_finish); });
}

}  // namespace cellwise::javascript
