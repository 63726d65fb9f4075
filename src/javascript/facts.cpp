#include "javascript/facts.hpp"

#include "javascript/limits.hpp"

namespace cellwise::javascript {

Site Facts::site(Site caller, const Node* node, std::size_t ordinal) {
  const auto fresh = static_cast<Site>(sites_.size() + 1);
  return sites_.try_emplace({caller, node, ordinal}, fresh).first->second;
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
  refuse(unusable->problem, unusable->fix, ErrorCode::bad_type);
}

}  // namespace cellwise::javascript
