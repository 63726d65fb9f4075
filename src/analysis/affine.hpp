// Integers as sums of multiples of other values. Ranges::affine finds them.
#pragma once

#include <functional>

#include "ir/builder.hpp"

namespace cellwise::analysis {

/// constant + the sum of coefficient * atom, in unbounded arithmetic. An atom is a value that
/// cannot be taken apart: a coordinate, a loop's index, an argument, a load, a quotient.
struct Affine {
  struct Term {
    ir::ValueId atom = ir::ValueId::none;
    std::int64_t coefficient = 0;
    friend bool operator==(const Term&, const Term&) = default;
  };

  std::int64_t constant = 0;
  std::vector<Term> terms{};  ///< In order of atom, with no coefficient of 0.

  static Affine of(ir::ValueId atom) { return {0, {{atom, 1}}}; }

  bool is_constant() const { return terms.empty(); }
  std::int64_t coefficient(ir::ValueId atom) const;
  Affine without(ir::ValueId atom) const;
  friend bool operator==(const Affine&, const Affine&) = default;
};

/// left + factor * right, unless a coefficient would pass 2^62.
std::optional<Affine> add_multiple(const Affine& left, const Affine& right, std::int64_t factor);

/// Computes the form in `type`. `value_of` gives what stands for an atom, in any type.
ir::Expr emit(const Affine& form, ir::Builder& builder, Type type,
              const std::function<ir::Expr(ir::ValueId atom)>& value_of);

}  // namespace cellwise::analysis
