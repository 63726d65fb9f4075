#include "analysis/stencil.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/ranges.hpp"
#include "analysis/uses.hpp"

namespace cellwise::analysis {
namespace {

using namespace ir;
using Facts = Ranges::Facts;

constexpr int most_radius = 4;

class StencilFinder {
 public:
  explicit StencilFinder(const Function& step)
      : step_(step), ranges_(step), uses_(step), size_(*step.domain) {
    for (const NodeId id : step.body().nodes) {
      if (step[id].op == Op::cell) cells_.push_back(&step[id]);
    }
  }

  std::variant<Stencil, std::string_view> find(std::span<const int> state) {
    constexpr int least_side = 4 * most_radius;
    if (size_[2] > 1) return "its cells have three axes";
    if (size_[0] < least_side || (size_[1] > 1 && size_[1] < least_side)) return "it is too small";
    if (!add_planes(state)) return "its state has gaps";
    std::string_view obstacle;
    step_.walk(RegionId::body, [&](const Node& node) {
      if (node.op == Op::exit || (node.op == Op::loop && !step_.integer(node.operands[0]))) {
        obstacle = "its loops vary in length";
      }
      if (node.op != Op::load || !step_[node.memory].is_global()) return;
      const auto fed = std::ranges::find(stencil_.planes, node.memory, &Stencil::Plane::input);
      if (fed == stencil_.planes.end()) {
        add_if_steady(node);
      } else if (!add_tap(node, static_cast<int>(fed - stencil_.planes.begin()))) {
        obstacle = "it reads its state far from its cell, or at distances that vary";
      }
    });
    if (!obstacle.empty()) return obstacle;
    return stencil_;
  }

 private:
  /// The form less a coordinate. Every node that gives it counts as the same.
  Affine less_coordinate(Affine form, int axis) const {
    std::int64_t factor = 1;
    ValueId first = ValueId::none;
    for (const Node* cell : cells_) {
      if (cell->immediate != axis) continue;
      if (first == ValueId::none) first = cell->result();
      factor -= form.coefficient(cell->result());
      form = form.without(cell->result());
    }
    if (size_[axis] == 1) return form;
    return add_multiple(form, Affine::of(first), -factor).value();
  }

  bool add_planes(std::span<const int> state) {
    std::vector<const Node*> stores;
    for (const NodeId id : step_.body().nodes) {
      const Node& node = step_[id];
      if (node.op == Op::store && step_[node.memory].is_global()) stores.push_back(&node);
    }
    for (const int slot : state) {
      const auto memory = std::ranges::find(step_.memories, slot, &Memory::slot);
      if (memory->effective_strides() != memory->shape.dense_strides()) return false;
      const auto input = static_cast<MemoryId>(memory - step_.memories.begin());
      const auto components = static_cast<int>(memory->shape.count() / count(size_));
      for (int i = 0; i < components; ++i) {
        const Node& store = *stores[stencil_.planes.size()];
        stencil_.planes.push_back({input, store.memory, store.operands[1], i, components});
      }
    }
    return true;
  }

  void add_if_steady(const Node& load) {
    const Memory& memory = step_[load.memory];
    const bool is_flat = std::ssize(load.indices()) != memory.shape.rank();
    std::vector<Affine> indices;
    for (const ValueId index : load.indices()) {
      const Affine& form = ranges_.affine(index);
      const auto size = is_flat ? memory.shape.count() : memory.shape[std::ssize(indices)];
      const auto is_cell = [&](Affine::Term term) { return step_.definition(term.atom, Op::cell); };
      if (!std::ranges::all_of(form.terms, is_cell) ||
          !ranges_.of(form).within(0, static_cast<double>(size - 1))) {
        return;
      }
      indices.push_back(form);
    }
    stencil_.steady.emplace(step_.id_of(load), std::move(indices));
  }

  bool add_tap(const Node& load, int first_plane) {
    const int components = stencil_.planes[first_plane].components;
    const auto offset = ranges_.offset(load);
    if (!offset) return false;
    const std::int64_t component = (offset->constant % components + components) % components;
    Stencil::Tap tap{.plane = first_plane + static_cast<int>(component)};

    const Facts facts = ranges_.during(load);
    const Shape& shape = step_[load.memory].shape;
    const auto indices = load.indices();
    for (const auto& [atom, coefficient] : offset->terms) {
      if (coefficient % components != 0) return false;
    }
    if (indices.size() >= 2 && shape[0] == size_[1] && shape[1] == size_[0]) {
      tap.place = {ranges_.affine(indices[1]), ranges_.affine(indices[0])};
    } else {
      tap.place = split_rows(*offset, components, (offset->constant - component) / components);
      const auto last_column = static_cast<double>(size_[0] - 1);
      if (size_[1] > 1 && !ranges_.of(tap.place[0], facts).within(0, last_column)) return false;
    }

    bool is_fixed = true;
    for (const int axis : {0, 1}) {
      Interval reach = distance(tap.place[axis], axis, facts, false);
      if (!reach.within(-most_radius, most_radius)) {
        reach = distance(tap.place[axis], axis, facts, true);
        stencil_.wraps[axis] = true;
      }
      if (!reach.has_numbers()) reach = {0, 0};
      if (!reach.within(-most_radius, most_radius)) return false;
      tap.reach[axis] = {static_cast<int>(reach.low), static_cast<int>(reach.high)};
      stencil_.radius[axis] =
          std::max({stencil_.radius[axis], -tap.reach[axis].low, tap.reach[axis].high});
      is_fixed &= reach.low == reach.high;
    }
    tap.needs_mask = needs_mask(load);
    stencil_.taps.emplace(step_.id_of(load), tap);
    return is_fixed || !is_in_loop(load);
  }

  /// Follows a load's value through arithmetic, as far as the selects that imply its mask.
  bool needs_mask(const Node& load) const {
    const ValueId mask = load.operands[0];
    if (step_.constant(mask)) return true;
    std::set<ValueId> seen;
    for (std::vector<ValueId> open{load.result()}; !open.empty();) {
      const ValueId value = open.back();
      open.pop_back();
      for (const NodeId id : uses_.users(value)) {
        const Node& user = step_[id];
        if (!is_arithmetic(user.op)) return true;
        if (user.op == Op::select && std::ranges::count(user.operands, value) == 1 &&
            user.operands[0] != value) {
          const Facts chosen =
              ranges_.assume(Facts::none, user.operands[0], user.operands[1] == value);
          if (ranges_.decide(mask, chosen) == true) continue;
        }
        if (seen.insert(user.result()).second) open.push_back(user.result());
      }
    }
    return false;
  }

  /// The column and the row of a flat offset, if the column stays within its row.
  std::array<Affine, 2> split_rows(const Affine& offset, int components, std::int64_t cells) const {
    const std::int64_t width = size_[0];
    const std::int64_t rows = size_[1] > 1 ? std::llround(double(cells) / double(width)) : 0;
    std::array<Affine, 2> place{Affine{cells - rows * width}, Affine{rows}};
    for (const auto& [atom, coefficient] : offset.terms) {
      const bool is_row = size_[1] > 1 && coefficient / components % width == 0;
      place[is_row ? 1 : 0].terms.push_back(
          {atom, coefficient / components / (is_row ? width : 1)});
    }
    return place;
  }

  /// Bounds on the form less the coordinate; `around` measures them on a circle. Ranges alone lose
  /// the link between the two where an index chooses among alternatives, so those are followed.
  Interval distance(const Affine& form, int axis, Facts facts, bool around, int depth = 6) const {
    for (const auto& [atom, coefficient] : form.terms) {
      const Node* node = step_.definition(atom);
      if (node == nullptr || depth == 0) continue;
      const auto with = [&, atom = atom, factor = coefficient](int operand, Facts known) {
        const auto other =
            add_multiple(form.without(atom), ranges_.affine(node->operands[operand]), factor);
        return other ? distance(*other, axis, known, around, depth - 1) : Interval{};
      };
      if (node->op == Op::select) {
        if (const auto holds = ranges_.decide(node->operands[0], facts)) {
          return with(*holds ? 1 : 2, facts);
        }
        return hull(with(1, ranges_.assume(facts, node->operands[0])),
                    with(2, ranges_.assume(facts, node->operands[0], false)));
      }
      if (around && drops_whole_turns(*node, size_[axis])) return with(0, facts);
      if (node->op != Op::min && node->op != Op::max) continue;
      // Both operands of a mirror's `min` may hang on one choice, which must be made for both.
      if (const auto condition = open_choice(node->operands[0], facts)) {
        const auto given = [&](bool holds) {
          return distance(form, axis, ranges_.assume(facts, *condition, holds), around, depth - 1);
        };
        return hull(given(true), given(false));
      }
      const bool is_least = (node->op == Op::min) == (coefficient > 0);
      if (around) return hull(with(0, facts), with(1, facts));
      const Interval a = with(0, facts);
      const Interval b = with(1, facts);
      return is_least ? Interval{std::min(a.low, b.low), std::min(a.high, b.high)}
                      : Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
    }
    const Interval straight = ranges_.of(less_coordinate(form, axis), facts);
    if (!around || !straight.has_numbers() || !straight.is_exact()) return straight;
    const auto turn = static_cast<double>(size_[axis]);
    const double turns = std::round(straight.low / turn) * turn;
    return {straight.low - turns, straight.high - turns};
  }

  /// The condition of a `select` that is a term of the value, unless the facts decide it.
  std::optional<ValueId> open_choice(ValueId value, Facts facts) const {
    for (const Affine::Term& term : ranges_.affine(value).terms) {
      const Node* select = step_.definition(term.atom, Op::select);
      if (select != nullptr && !ranges_.decide(select->operands[0], facts)) {
        return select->operands[0];
      }
    }
    return std::nullopt;
  }

  bool drops_whole_turns(const Node& node, std::int64_t turn) const {
    if (node.op == Op::rem) return step_.integer(node.operands[1]) == turn;
    return node.op == Op::bit_and && (turn & (turn - 1)) == 0 &&
           step_.integer(node.operands[1]) == turn - 1;
  }

  bool is_in_loop(const Node& node) const {
    if (node.parent == RegionId::body) return false;
    const Node& owner = step_[step_[node.parent].owner];
    return owner.op == Op::loop || is_in_loop(owner);
  }

  const Function& step_;
  Ranges ranges_;
  Uses uses_;
  Cells size_;
  std::vector<const Node*> cells_;
  Stencil stencil_;
};

}  // namespace

std::variant<Stencil, std::string_view> stencil_of(const Function& step,
                                                   std::span<const int> state) {
  return StencilFinder(step).find(state);
}

}  // namespace cellwise::analysis
