// The values that each value may take, and the affine form of each integer.
//
// It knows the domain, the grid, `bounded`, the types of memories, loop indices and accumulators.
// Where a node stands it also knows the conditions of the branches around it and of the exits
// before it, as inequalities between affine forms: under `x + i < w`, it bounds `y * w + x + i`.
#pragma once

#include <memory>

#include "analysis/affine.hpp"
#include "analysis/interval.hpp"

namespace cellwise::analysis {

class Ranges {
 public:
  /// A set of things known to hold. The default is the empty set.
  enum class Facts : std::uint32_t { none = 0 };

  /// The function must outlive this. The answers hold for its own domain or grid only.
  explicit Ranges(const ir::Function& function);
  Ranges(const Ranges&) = delete;
  Ranges& operator=(const Ranges&) = delete;
  ~Ranges();

  /// Holds wherever the value is in scope.
  const Interval& operator[](ir::ValueId value) const;

  /// What is known when the node is reached.
  Facts before(const ir::Node& node) const;
  /// The same, and for a masked access its mask too.
  Facts during(const ir::Node& node) const;
  Facts assume(Facts facts, ir::ValueId condition, bool holds = true) const;

  Interval of(ir::ValueId value, Facts facts) const;
  Interval of(const Affine& form, Facts facts = Facts::none) const;
  /// The value of a boolean, if it has only one.
  std::optional<bool> decide(ir::ValueId condition, Facts facts) const;

  /// The exact value of an integer or `whole`. It looks through sums, multiples, `bounded` and
  /// conversions wherever they cannot wrap or round. Anything else is its own atom.
  const Affine& affine(ir::ValueId value) const;
  /// Where a load, store or atomic goes, in elements from element 0, by the memory's strides.
  /// Nothing if a single index addresses strided memory, or a coefficient would overflow.
  std::optional<Affine> offset(const ir::Node& access) const;

 private:
  class Solver;
  std::unique_ptr<Solver> solver_;
};

}  // namespace cellwise::analysis
