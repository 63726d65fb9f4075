#include "passes/scalar/sums.hpp"

#include <algorithm>

namespace cellwise::passes {

using namespace ir;
using analysis::Affine;

Affine Sums::form_of(Expr value) const {
  if (const auto constant = value.integer()) return {*constant};
  const auto known = forms_.find(value);
  return known != forms_.end() ? known->second : Affine::of(value);
}

std::optional<Affine> Sums::combine(Op op, const Exprs& operands) const {
  const Expr first = operands.front();
  const Expr last = operands.back();
  switch (op) {
    case Op::add: return add_multiple(form_of(first), form_of(last), 1);
    case Op::sub: return add_multiple(form_of(first), form_of(last), -1);
    case Op::neg: return add_multiple({}, form_of(first), -1);
    case Op::mul:
      if (last.integer()) return add_multiple({}, form_of(first), *last.integer());
      if (first.integer()) return add_multiple({}, form_of(last), *first.integer());
      return std::nullopt;
    default: return std::nullopt;
  }
}

/// Sums of data are left as written: spreading them out would only repeat work, and would hide an
/// accumulator among its terms.
bool Sums::is_index(ValueId atom) const {
  const Function& function = builder_.function();
  const Node* node = function.definition(atom);
  if (node == nullptr) return function[atom].position == 0;
  if (node->op == Op::convert) return is_index(node->operands[0]);
  const bool is_step = node->op >= Op::mul && node->op <= Op::max;
  return is_leaf(node->op) || is_step || node->op == Op::bounded || node->op == Op::bit_and ||
         node->op == Op::shr;
}

/// x / c * c + x % c is x.
void Sums::join_quotients(Affine& form) const {
  const Function& function = builder_.function();
  for (const Affine::Term& part : form.terms) {
    const Node* rem = function.definition(part.atom, Op::rem);
    const auto divisor = rem != nullptr ? function.integer(rem->operands[1]) : std::nullopt;
    if (divisor < 1) continue;
    for (const Affine::Term& whole : form.terms) {
      const Node* div = function.definition(whole.atom, Op::div);
      if (div == nullptr || div->operands != rem->operands || whole.coefficient % *divisor != 0 ||
          whole.coefficient / *divisor != part.coefficient) {
        continue;
      }
      const auto joined = add_multiple(form.without(part.atom).without(whole.atom),
                                       form_of(builder_[div->operands[0]]), part.coefficient);
      if (joined) form = *joined;
      return;
    }
  }
}

Expr Sums::apply(Op op, const Exprs& operands) {
  constexpr std::size_t most_terms = 8;
  const Type type = operands.front().type();
  std::optional<Affine> form =
      type == Type::i32 || type == Type::i64 ? combine(op, operands) : std::nullopt;
  if (!form) return builder_.apply(op, operands);
  join_quotients(*form);
  const auto is_index_term = [&](const Affine::Term& term) { return is_index(term.atom); };
  if (form->terms.size() > 1 &&
      (form->terms.size() > most_terms || !std::ranges::all_of(form->terms, is_index_term))) {
    return builder_.apply(op, operands);
  }
  const Expr sum = emit(*form, builder_, type, [&](ValueId atom) { return builder_[atom]; });
  if (!sum.constant()) forms_.try_emplace(sum, std::move(*form));
  return sum;
}

}  // namespace cellwise::passes
