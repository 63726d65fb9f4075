#include "schedule/team.hpp"

#include <algorithm>

namespace cellwise::schedule {

using ir::Expr;
using ir::Exprs;

namespace {

/// A remainder that is plainly its dividend where that is smaller, as a back end can see.
Expr digit(Expr thread, int threads, int stride, int base) {
  return stride * base >= threads && base > 1 ? thread / stride : thread / stride % base;
}

}  // namespace

Exprs select_each(Expr condition, const Exprs& if_true, const Exprs& if_false) {
  Exprs chosen;
  for (std::size_t i = 0; i < if_true.size(); ++i) {
    chosen.push_back(condition.builder->select(condition, if_true[i], if_false[i]));
  }
  return chosen;
}

Team::Team(ir::Builder& builder, const plan::Capabilities& device, const plan::Teams& teams)
    : member(digit(builder.thread(), teams.size * teams.per_group,
                   teams.adjacent ? 1 : teams.per_group, teams.size)),
      seat(digit(builder.thread(), teams.size * teams.per_group, teams.adjacent ? teams.size : 1,
                 teams.per_group)),
      builder_(builder),
      teams_(teams),
      stride_(teams.adjacent ? 1 : teams.per_group),
      subgroup_(std::min(device.is_cpu() ? device.max_threads : device.lanes,
                         teams.size * teams.per_group)),
      reach_(device.has_shuffle ? std::clamp(subgroup_ / stride_, 1, teams.size) : 1) {}

Exprs Team::shuffled(const Exprs& values, Expr place) const {
  const Expr own = builder_.thread() % subgroup_;
  const Expr lane =
      reach_ == subgroup_ ? place : (own & ~((reach_ - 1) * stride_)) + place * stride_;
  Exprs others;
  for (const Expr value : values) {
    others.push_back(builder_.apply(ir::Op::shuffle, {value, lane.to(Type::i32)}));
  }
  return others;
}

Exprs Team::total(Exprs values, const Merge& merge, bool ordered) const {
  // The first member gathers. Starting from the far end lets a wide vector shrink as it goes.
  for (int step = 1; step < reach_; step *= 2) {
    const int distance = ordered ? step : reach_ / 2 / step;
    values = merge(values, shuffled(values, (member % reach_) ^ distance));
  }
  if (reach_ > 1 && reach_ == teams_.size) return shuffled(values, builder_.index(0));
  return through_memory({{}, values}, merge, {}).total;
}

Team::Prefix Team::scan(Exprs values, const Merge& merge, const Exprs& identity) const {
  if (reach_ == 1) return through_memory({identity, values}, merge, identity);
  const Expr place = member % reach_;
  const auto earlier = [&](int distance) {
    return select_each(place >= distance, shuffled(values, (place - distance) & (reach_ - 1)),
                       identity);
  };
  for (int distance = 1; distance < reach_; distance *= 2)
    values = merge(earlier(distance), values);
  return through_memory({earlier(1), shuffled(values, builder_.index(reach_ - 1))}, merge,
                        identity);
}

Team::Prefix Team::through_memory(Prefix prefix, const Merge& merge, const Exprs& identity) const {
  constexpr int most_read = 32;
  const bool is_scan = !prefix.before.empty();
  // Each level merges `radix` neighbouring totals, of `span` members each.
  for (int span = reach_, radix = 1; span < teams_.size; span *= radix) {
    radix = teams_.size / span <= most_read ? teams_.size / span : most_read / 2;
    const Expr own = member / span;
    std::vector<ir::MemoryId> totals;
    for (const Expr value : prefix.total) {
      totals.push_back(builder_.shared(value.type(), {teams_.size / span, teams_.per_group}));
      builder_.store(totals.back(), {own, seat}, value, equal(member % span, 0));
    }
    builder_.barrier();
    Exprs before = identity;
    for (int place = 0; place < radix; ++place) {
      Exprs other;
      for (const ir::MemoryId memory : totals) {
        other.push_back(builder_.load(memory, {own / radix * radix + place, seat}));
      }
      if (is_scan && place > 0)
        before = select_each(equal(own % radix, place), prefix.total, before);
      prefix.total = place == 0 ? other : merge(prefix.total, other);
    }
    if (is_scan) {
      prefix.before = span == 1 ? before : merge(before, prefix.before);
      builder_.barrier();
    }
  }
  return prefix;
}

}  // namespace cellwise::schedule
