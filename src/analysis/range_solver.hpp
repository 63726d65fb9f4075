// The inside of Ranges. One walk gives each value an interval and a form (ranges.cpp) under the
// facts that hold where it stands (range_facts.cpp). An outermost loop is walked a bounded number
// of times, until what was assumed of all carried values within it holds (range_loops.cpp).
#pragma once

#include <unordered_map>

#include "analysis/ranges.hpp"

namespace cellwise::analysis {

class Ranges::Solver {
 public:
  explicit Solver(const ir::Function& function);

  /// How many levels of operands a query looks at again under facts that are new to them.
  static constexpr int query_depth = 2;

  struct Known {
    Interval range;
    Affine form;
    bool integral = false;       ///< An integer, unless it is infinite or NaN.
    bool wraps = false;          ///< Its operation may wrap or round.
    Facts facts = Facts::none;   ///< Those that `range` already reflects.
    std::uint64_t ancestry = 0;  ///< The marks of all it is computed from.
  };

  Interval of(ir::ValueId value, Facts facts, int depth);
  Interval of(const Affine& form, Facts facts);
  Facts assume(Facts facts, ir::ValueId condition, bool holds, int depth = 0);

  const ir::Function& function;
  std::vector<Known> known;
  std::vector<Facts> before;

 private:
  /// A set of facts is a list, whose tail is shared with the code around.
  struct Fact {
    enum class Kind : std::uint8_t { in_range, nonzero, nonnegative };
    Kind kind = Kind::in_range;
    ir::ValueId value = ir::ValueId::none;
    Interval range{};
    Affine form{};  ///< For `nonnegative`.
    Facts rest = Facts::none;
    std::uint64_t marks = 0;       ///< Of the values in the whole list, to skip it quickly.
    std::uint64_t form_marks = 0;  ///< The same for `nonnegative` facts alone.
    bool impossible = false;
  };

  /// A value lies in `reset`, or is a carried value plus something in `step`.
  struct Growth {
    Interval step = Interval::none();
    Interval reset = Interval::none();
  };

  struct Carried {
    Interval assumed = Interval::none();
    Interval needed = Interval::none();
    Growth total;  ///< Of the parameter in any round, from the initial value.
    int revisions = 0;
  };

  enum class Phase : std::uint8_t { widening, narrowing, giving_up };

  static std::uint64_t mark(ir::ValueId value) { return std::uint64_t{1} << at(value) % 64; }
  static std::uint64_t marks(const Affine& form);

  // ranges.cpp
  Facts walk(ir::RegionId region, Facts facts);
  Facts walk_branch(const ir::Node& node, Facts facts);
  void define(ir::ValueId value, const Interval& range, Facts facts);
  void define_result(const ir::Node& node, Facts facts);
  Interval leaf_range(const ir::Node& node) const;
  Interval evaluate(const ir::Node& node, Facts facts, int depth);
  Interval compare_forms(const ir::Node& node, Facts facts);
  std::optional<Affine> combine_forms(const ir::Node& node, Facts facts);

  // range_facts.cpp
  const Fact& head(Facts facts) const { return facts_[ir::at(facts)]; }
  template <class Visit>
  void for_each(Facts facts, std::uint64_t marks, Visit visit) const;
  Facts push(Facts facts, Fact fact);
  Facts assume_range(Facts facts, ir::ValueId value, Interval range);
  Facts assume_nonnegative(Facts facts, const Affine& form, int depth = 0);
  Facts assume_less(Facts facts, ir::ValueId left, ir::ValueId right, bool strict, bool numbers);
  Facts assume_unequal(Facts facts, ir::ValueId left, ir::ValueId right);
  Facts assume_choice(Facts facts, ir::ValueId condition, ir::ValueId if_true, ir::ValueId if_false,
                      bool holds, int depth);
  bool is_nonzero(ir::ValueId value, Facts facts) const;
  Interval stated_range(ir::ValueId value, Facts facts) const;
  Interval sum_of_terms(const Affine& form, Facts facts) const;
  double bound(Affine form, int sign, double best, Facts facts) const;
  std::optional<std::pair<ir::ValueId, std::int64_t>> as_quotient(ir::ValueId value) const;

  // range_loops.cpp
  void solve_loop(const ir::Node& loop, Facts facts);
  void walk_loop(const ir::Node& loop, Facts facts);
  void revise(const ir::Node& loop, std::size_t position, const Interval& initial,
              const Interval& next, double rounds);
  Growth growth(ir::ValueId value, ir::ValueId carried);
  Growth derive_growth(ir::ValueId value, ir::ValueId carried);

  std::vector<Fact> facts_{1};
  std::unordered_map<ir::ValueId, Carried> carried_;
  std::unordered_map<ir::ValueId, Growth> growths_;
  std::vector<std::vector<Interval>> exit_results_;  ///< One for each loop being walked.
  Phase phase_ = Phase::widening;
  bool settled_ = true;
};

}  // namespace cellwise::analysis
