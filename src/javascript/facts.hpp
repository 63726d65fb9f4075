// Lowering is optimistic. It assumes that a loop changes nothing and that a local array fits in
// registers, and tries again when it finds otherwise. What it found is kept here. Facts only ever
// grow, so a loop is not worked out afresh for each attempt at the loops around it.
#pragma once

#include <map>
#include <set>

#include "javascript/value.hpp"

namespace cellwise::javascript {

/// Thrown when a new fact undoes code that has been emitted already.
struct Restart {};

enum class Placement : std::uint8_t { undecided, memory, registers };

class Facts {
 public:
  /// `ordinal` tells apart several things that one node makes.
  Site site(Site caller, const Node* node, std::size_t ordinal = 0);
  /// One of the times that a site is written out: a round of a loop, or a callback for an element.
  Site repetition(Site site, std::size_t count);
  /// The site without regard to repetitions. Arrays of one family are the rows of one table.
  Site family(Site site) const { return families_[static_cast<std::size_t>(site)]; }
  /// Counts work toward the limit.
  void spend(std::size_t work);
  /// Moves local arrays into memory or out of it.
  [[noreturn]] void place(const std::vector<Site>& arrays, Placement placement);
  /// Refuses the value, or restarts if that cures it. Does nothing for a usable one.
  void require_usable(const Value& value);

  struct LocalArray {
    Placement placement = Placement::undecided;
    Category category = Category::none;  ///< Of its elements in memory.
    std::map<Site, int> rows{};
  };

  /// For each loop, the shapes of the slots that it changes.
  std::map<Site, std::map<std::size_t, Value>> loops;
  std::map<Site, LocalArray> local_arrays;  ///< By family.
  std::set<Site> unrolled_loops;
  std::set<Site> targets;
  /// Whether this attempt left something unfit in the function, such as a loop's abandoned body.
  bool left_garbage = false;

 private:
  std::map<std::tuple<Site, const Node*, std::size_t>, Site> sites_;
  std::vector<Site> families_{Site{}};
  std::int64_t work_ = 0;
};

}  // namespace cellwise::javascript
