// Local arrays and objects that are held as SSA values.
#include <fmt/core.h>

#include <algorithm>

#include "javascript/arrays.hpp"
#include "javascript/limits.hpp"

namespace cellwise::javascript {
namespace {

// The longest lists that stay in registers when they are indexed at run time, or at all.
constexpr std::size_t longest_written = 4;
constexpr std::size_t longest_read = 32;
constexpr std::size_t longest_list = 64;

bool contains(const Value& value, const Compound& target) {
  const Compound* compound = compound_of(value);
  if (!compound) return false;
  return compound->may_be(target) || std::ranges::any_of(compound->parts, [&](const Value& part) {
           return contains(part, target);
         });
}

Expr row_of(const Compound& local) { return std::get<Number>(local.parts[0]).expr; }

Value as_stored(const Numbers& numbers, const Value& value, std::optional<Element> element) {
  if (!element) return value;
  const auto* number = std::get_if<Number>(&present(value));
  if (!number) refuse(fmt::format("a typed array cannot hold {}", describe(value)));
  return numbers.stored(*number, *element);
}

/// Where a read lands under the boundaries that move it.
Expr moved_inside(Expr index, double length, Boundary boundary) {
  const auto modulo = [&](double period) { return (index % period + period) % period; };
  switch (boundary) {
    case Boundary::clamp: return minimum(maximum(index, 0), length - 1);
    case Boundary::wrap: return modulo(length);
    case Boundary::mirror: return minimum(modulo(2 * length), 2 * length - 1 - modulo(2 * length));
    default: return index;
  }
}

}  // namespace

Arrays::Arrays(const Numbers& numbers, const Joins& joins, Flow& flow, Facts& facts)
    : numbers_(numbers),
      builder_(numbers.builder),
      joins_(joins),
      flow_(flow),
      facts_(facts),
      last_identity_(flow.push(numbers.token(0))),
      intact_(flow.push(numbers.boolean(true))) {}

Number Arrays::new_identity() {
  const Number identity{Category::token, std::get<Number>(flow_[last_identity_]).expr + 1};
  flow_[last_identity_] = identity;
  return identity;
}

Value Arrays::list(Site site, std::vector<Value> items, std::optional<Element> element) {
  facts_.spend(items.size() / 4);
  for (Value& item : items) item = as_stored(numbers_, item, element);
  if (lives_in_memory(site, 0)) return allocate(site, items.size(), items, element);
  return make({.tag = new_identity(),
               .parts = std::move(items),
               .origins = {facts_.family(site)},
               .element = element});
}

Value Arrays::filled(Site site, std::size_t length, const Value& item,
                     std::optional<Element> element) {
  if (lives_in_memory(site, length)) return allocate(site, length, {item}, element);
  return list(site, std::vector(length, item), element);
}

bool Arrays::lives_in_memory(Site site, std::size_t length) {
  site = facts_.family(site);
  if (length > longest_list && !facts_.local_arrays.contains(site)) {
    facts_.local_arrays[site].placement = Placement::memory;
  }
  const auto found = facts_.local_arrays.find(site);
  return found != facts_.local_arrays.end() && found->second.placement == Placement::memory;
}

void Arrays::consider_spilling(const Compound& list, std::size_t longest) {
  const auto fits_memory = [](const Value& item) { return !compound_of(present(item)); };
  const auto is_undecided = [&](Site site) { return !facts_.local_arrays.contains(site); };
  if (list.parts.size() > longest && list.access == Access::own &&
      std::ranges::all_of(list.parts, fits_memory) &&
      std::ranges::all_of(list.origins, is_undecided)) {
    facts_.place(list.origins, Placement::memory);
  }
}

Value Arrays::record(Site site) {
  return make({.form = Form::record, .tag = new_identity(), .origins = {site}});
}

Value Arrays::as_argument(const Value& value) {
  if (!compound_of(value)) return value;
  Compound copy = *compound_of(map_parts(value, as_argument));
  copy.access = Access::argument;
  return make(std::move(copy));
}

Value Arrays::with_field(const Value& record, std::string_view key, Value value) {
  Compound copy = *compound_of(record);
  const auto position = std::ranges::lower_bound(copy.keys, key) - copy.keys.begin();
  if (!std::ranges::binary_search(copy.keys, key)) {
    copy.keys.insert(copy.keys.begin() + position, key);
    copy.parts.emplace(copy.parts.begin() + position);
  }
  copy.parts[position] = std::move(value);
  return make(std::move(copy));
}

Value Arrays::pick(const Compound& list, Number index) {
  const auto length = static_cast<double>(list.parts.size());
  const Boundary boundary = builder_.header().boundary;
  const Expr position = moved_inside(numbers_.as_whole(index), length, boundary);
  Value picked = Nothing::zero;
  if (const auto known = Number{Category::whole, position}.constant()) {
    if (*known >= 0 && *known < length) return list.parts[static_cast<std::size_t>(*known)];
    if (boundary != Boundary::error) return no_value(numbers_);
  } else {
    consider_spilling(list, longest_read);
    facts_.spend(list.weight);
    if (const Compound* row =
            list.parts.empty() ? nullptr : compound_of(list.parts[0], Form::view)) {
      Compound outside = *row;  // Zeros would make it row 0.
      std::ranges::fill(outside.parts, numbers_.constant(-1));
      picked = make(std::move(outside));
    }
    for (std::size_t i = 0; i < list.parts.size(); ++i) {
      picked = joins_.select(equal(position, i), list.parts[i], picked);
    }
  }
  if (boundary != Boundary::error) return picked;
  const Expr inside = (position >= 0) & (position < length);
  if (picked == Value(Nothing::zero)) picked = numbers_.constant(0);
  const Expr checked = builder_.check(inside, builder_.boolean(true), ErrorCode::out_of_bounds);
  return joins_.select(checked, picked, Nothing::zero);
}

void Arrays::update(const Compound& target, const Value& stored,
                    const std::function<Value(const Compound& copy, Expr same)>& change) {
  if (target.access == Access::argument) refuse_write();
  if (contains(stored, target)) refuse("an array or object cannot be stored inside itself");
  const std::function<Value(const Value&)> visit = [&](const Value& value) {
    const Compound* compound = compound_of(value);
    if (!compound) return value;
    facts_.spend(compound->parts.size() / 8);
    if (!compound->may_be(target)) return map_parts(value, visit);
    const Expr same = compound->tag == target.tag ? builder_.boolean(true)
                                                  : equal(compound->tag.expr, target.tag.expr);
    const Value visited = map_parts(value, visit);
    return same.integer() == 0 ? visited : change(*compound_of(visited), same);
  };
  facts_.spend(flow_.height() / 16);
  for (std::size_t slot = 0; slot < flow_.height(); ++slot) flow_[slot] = visit(flow_[slot]);
}

void Arrays::assign(const Value& record, std::string_view key, const Value& value) {
  update(*compound_of(record), value, [&](const Compound& copy, Expr same) {
    const auto found = std::ranges::find(copy.keys, key);
    const Value old =
        found == copy.keys.end() ? Nothing::undefined : copy.parts[found - copy.keys.begin()];
    return with_field(make(copy), key, joins_.select(same, value, old));
  });
}

void Arrays::assign(const Value& array, Number index, const Value& value) {
  const Compound& target = *compound_of(array);
  const Expr position = numbers_.as_whole(index);
  const std::optional<double> known = Number{Category::whole, position}.constant();
  const bool is_view = target.form == Form::view;
  if (is_view && !target.is_local) refuse_write();
  const Number count = length(target);
  const double past_end = known && count.constant() ? *known - *count.constant() : -1;
  const bool grows = !target.element && past_end >= 0 && past_end < longest_list;
  if (!target.element && !grows) note_overrun(position, count.expr);
  if (is_view) {
    if (grows) facts_.place(target.origins, Placement::registers);
    dispatch(target, [&](Site origin) {
      builder_.write(sources_.at(origin).memory, {row_of(target), position},
                     storable(origin, value));
      return ir::Exprs{};
    });
    return;
  }

  if (!known) consider_spilling(target, longest_written);
  const Value stored = as_stored(numbers_, value, target.element);
  update(target, stored, [&](Compound copy, Expr same) {
    if (grows && !same.integer()) {
      refuse("this may be one of several arrays, so it cannot be lengthened",
             "give each array its full length at once");
    }
    if (grows) copy.parts.resize(std::max(copy.parts.size(), static_cast<std::size_t>(*known) + 1));
    for (std::size_t i = 0; i < copy.parts.size(); ++i) {
      if (known && *known != static_cast<double>(i)) continue;
      facts_.spend(1);
      copy.parts[i] = joins_.select(same & equal(position, i), stored, copy.parts[i]);
    }
    return make(std::move(copy));
  });
}

void Arrays::fill(const Value& array, const Value& value) {
  const Compound& target = *compound_of(array);
  if (target.form == Form::list) {
    const Value stored = as_stored(numbers_, value, target.element);
    return update(target, stored, [&](Compound copy, Expr same) {
      for (Value& part : copy.parts) part = joins_.select(same, stored, part);
      return make(std::move(copy));
    });
  }
  if (!target.is_local) refuse_write();
  dispatch(target, [&](Site origin) {
    const ir::MemoryId memory = sources_.at(origin).memory;
    const Expr stored = storable(origin, value);
    builder_.repeat(builder_.size(memory, 1),
                    [&](Expr i) { builder_.write(memory, {row_of(target), i}, stored); });
    return ir::Exprs{};
  });
}

void Arrays::note_overrun(Expr index, Expr length) {
  const Expr intact = std::get<Number>(flow_[intact_]).expr;
  flow_[intact_] = Numbers::boolean(
      builder_.check((index >= 0) & (index < length), intact, ErrorCode::out_of_bounds));
}

Expr Arrays::unless_overrun(Expr value) {
  return builder_.check(std::get<Number>(flow_[intact_]).expr, value, ErrorCode::out_of_bounds);
}

void Arrays::refuse_write() {
  refuse(
      "a kernel cannot write into an argument or a constant, since all cells share it",
      "return the value, copy a vector with `[...v]`, or use `this.scatter.add(array, i, value)`");
}

}  // namespace cellwise::javascript
