// Moves what no round of a loop changes out of the loop.
//
//   before                               after
//   loop %n (%k) {                       %own = load @a true, %x
//     %own = load @a true, %x            loop %n (%k) {
//     ... %own - a[%k]                     ... %own - a[%k]
//   }                                    }
//
// Arithmetic is total, so it may move from anywhere. A load of an input, or a whole pure branch or
// loop, moves if the first round is certain to reach it. A load also moves if its address lies
// within the input even where the loop would not have reached it.
#include "analysis/ranges.hpp"
#include "passes/pass.hpp"
#include "passes/scalar.hpp"

namespace cellwise::passes {
namespace {

using namespace ir;

class Hoister : public Rewriter {
 public:
  Hoister(const Function& source, Builder& builder)
      : Rewriter(source, builder), moved_(source.nodes.size()) {}

 private:
  Exprs rewrite(const Node& node) override {
    if (moved_[at(source.id_of(node))]) return mapped(node.results);
    if (node.op == Op::loop) move_from(node.regions[0], node, {&node});
    return copy(node);
  }

  const analysis::Ranges& ranges() { return ranges_ ? *ranges_ : ranges_.emplace(source); }

  bool is_ready(ValueId value, const Node& loop) const {
    const NodeId node = source[value].node;
    return !is_inside(source, value, loop) || (node != NodeId::none && moved_[at(node)]);
  }

  /// The region is reached if each loop in `needed` has a round. None means that it may not be.
  void move_from(RegionId region, const Node& loop, std::vector<const Node*> needed) {
    for (const NodeId id : source[region].nodes) {
      const Node& node = source[id];
      moved_[at(id)] = moved_[at(id)] || try_move(node, loop, needed);
      if (moved_[at(id)]) continue;
      if (node.op == Op::loop) {
        move_from(node.regions[0], loop, needed.empty() ? needed : joined(needed, {&node}));
      } else if (node.op == Op::branch) {
        for (const RegionId arm : node.regions) move_from(arm, loop, {});
      }
      if (node.op == Op::exit || (node.op == Op::branch && has_effect(source, node)))
        needed.clear();
    }
  }

  bool try_move(const Node& node, const Node& loop, const std::vector<const Node*>& needed) {
    const auto ready = [&](ValueId value) { return is_ready(value, loop); };
    if (!std::ranges::all_of(node.operands, ready) || !is_pure(source, node)) return false;
    if (!is_arithmetic(node.op)) {
      if (!std::ranges::all_of(inputs_of(source, node), ready)) return false;
      const auto has_round = [&](const Node* around) {
        const ValueId count = around->operands[0];
        const auto constant = source.integer(count);
        return constant ? *constant > 0 : ranges().of(count, ranges().before(*around)).low >= 1;
      };
      if (needed.empty() || !std::ranges::all_of(needed, has_round)) {
        return node.op == Op::load && try_move_load(node, loop);
      }
    }
    visit(node);
    return true;
  }

  /// The indices are rebuilt from their forms, which hold outside the loop as well.
  bool try_move_load(const Node& load, const Node& loop) {
    Exprs operands{mapped(load.operands[0])};
    for (int axis = 0; axis < std::ssize(load.indices()); ++axis) {
      const ValueId index = load.indices()[axis];
      const analysis::Affine& form = ranges().affine(index);
      const auto is_outer = [&](analysis::Affine::Term term) {
        return !is_inside(source, term.atom, loop) && is_integer(source.type(term.atom));
      };
      const auto size = static_cast<double>(size_for(source[load.memory], load, axis));
      const analysis::Interval range = ranges().of(form, ranges().before(loop));
      if (!std::ranges::all_of(form.terms, is_outer) || !range.within(0, size - 1) ||
          !range.fits(source.type(index))) {
        return false;
      }
      operands.push_back(
          emit(form, builder, source.type(index), [&](ValueId v) { return mapped(v); }));
    }
    map(load.result(), copy(load, operands)[0]);
    return true;
  }

  std::vector<bool> moved_;
  std::optional<analysis::Ranges> ranges_;
};

}  // namespace

Function hoist(Function function) {
  return contains(function, Op::loop) ? rewrite_with<Hoister>(function) : std::move(function);
}

}  // namespace cellwise::passes
