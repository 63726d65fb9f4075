#include "javascript/facts.hpp"

#include "javascript/limits.hpp"

namespace cellwise::javascript {

Site Facts::site(Site caller, const Node* node, std::size_t ordinal) {
  const auto [entry, is_new] =
      sites_.try_emplace({caller, node, ordinal}, static_cast<Site>(families_.size()));
  if (!is_new) return entry->second;
  families_.push_back(entry->second);
  if (family(caller) != caller) {
    const Site relative = site(family(caller), node, ordinal);
    families_[static_cast<std::size_t>(entry->second)] = relative;
  }
  return entry->second;
}

Site Facts::repetition(Site site, std::size_t count) {
  // Counted from the top, to stay clear of the ordinals that `site` is given.
  const Site repeated = this->site(site, nullptr, ~count);
  families_[static_cast<std::size_t>(repeated)] = family(site);
  return repeated;
}

void Facts::spend(std::size_t work) {
  work_ += static_cast<std::int64_t>(work);
  if (work_ > limits::work) {
    refuse("the kernel is too large once every call is replaced by the function's body",
           "use loops in place of repeated calls, or split the kernel", ErrorCode::limit_exceeded);
  }
}

void Facts::place(const std::vector<Site>& arrays, Placement placement) {
  for (const Site array : arrays) local_arrays[array].placement = placement;
  loops.clear();  // Their shapes name the old placement.
  throw Restart{};
}

void Facts::require_usable(const Value& value) {
  const Unusable* unusable = unusable_of(value);
  if (!unusable) return;
  if (!unusable->unspill.empty()) place(unusable->unspill, Placement::registers);
  if (unusable->unroll && unrolled_loops.insert(*unusable->unroll).second) {
    loops.clear();
    throw Restart{};
  }
  refuse(unusable->problem, unusable->fix, ErrorCode::bad_type);
}

}  // namespace cellwise::javascript
