#include "schedule/sweeps/cell.hpp"

#include <set>

#include "ir/inliner.hpp"
#include "schedule/map/interior.hpp"

namespace cellwise::schedule {
namespace {

using namespace ir;
using analysis::Stencil;

std::vector<SweptCell::Offset> offsets_of(const Stencil& stencil) {
  std::set<SweptCell::Offset> offsets;
  for (const auto& [load, tap] : stencil.taps) {
    for (int dy = tap.reach[1].low; dy <= tap.reach[1].high; ++dy) {
      for (int dx = tap.reach[0].low; dx <= tap.reach[0].high; ++dx) {
        offsets.insert({tap.plane, dx, dy});
      }
    }
  }
  return {offsets.begin(), offsets.end()};
}

/// Emits a cell whose loads from the state are answered by its neighbours' values.
class SweepEmitter : public Inliner {
 public:
  SweepEmitter(const SweptCell& swept, int phase, const Point& cell,
               const SweptCell::Neighbour& neighbour, const SweptCell::Preloaded& preloaded)
      : Inliner(swept.step, *cell[0].builder),
        swept_(swept),
        phase_(phase),
        cell_(cell),
        neighbour_(neighbour),
        preloaded_(preloaded) {
    bind_cell({cell[0], cell[1], builder.index(0)});
  }

 private:
  Exprs rewrite(const Node& node) override {
    if (node.op == Op::argument && node.immediate == swept_.sweeps.phase_scalar) {
      return {builder.constant(Type::i32, phase_)};
    }
    Expr value;
    if (const auto tap = swept_.stencil.taps.find(source.id_of(node));
        tap != swept_.stencil.taps.end()) {
      value = choose(tap->second, 1, [&](int dy) {
        return choose(tap->second, 0,
                      [&](int dx) { return neighbour_(tap->second.plane, dx, dy); });
      });
      if (!tap->second.needs_mask) return {value};
    } else if (const auto known = preloaded_.find(source.id_of(node)); known != preloaded_.end()) {
      value = known->second;
    } else {
      return Inliner::rewrite(node);
    }
    return {builder.select(mapped(node.operands[0]), value, builder.constant(value.type(), 0))};
  }

  /// Near an edge a clamp or a mirror picks among several distances; inside, all but one fold away.
  Expr choose(const Stencil::Tap& tap, int axis, const std::function<Expr(int)>& at_distance) {
    const auto [low, high] = tap.reach[axis];
    Expr value = at_distance(low);
    if (low == high) return value;
    const Expr place = analysis::emit(tap.place[axis], builder, Type::i64,
                                      [&](ValueId atom) { return mapped(atom); });
    Expr distance = place - cell_[axis];
    if (swept_.stencil.wraps[axis]) {
      const std::int64_t turn = swept_.size[axis];
      distance = builder.select(distance < low, distance + turn,
                                builder.select(distance > high, distance - turn, distance));
    }
    for (int candidate = low + 1; candidate <= high; ++candidate) {
      value = builder.select(equal(distance, candidate), at_distance(candidate), value);
    }
    return value;
  }

  const SweptCell& swept_;
  int phase_;
  const Point& cell_;
  const SweptCell::Neighbour& neighbour_;
  const SweptCell::Preloaded& preloaded_;
};

}  // namespace

SweptCell::SweptCell(Function function, const plan::Sweeps& sweeps)
    : step(std::move(function)),
      sweeps(sweeps),
      stencil(std::get<Stencil>(analysis::stencil_of(step, sweeps.inputs))),
      size(*step.domain),
      interior(interior_of(step, analysis::Ranges(step))),
      offsets(offsets_of(stencil)) {}

Expr SweptCell::coordinate(Expr position, int axis) const {
  // No halo is wider than this.
  constexpr std::int64_t most_outside = 1 << 12;
  if (!stencil.wraps[axis]) return minimum(maximum(position, 0), size[axis] - 1);
  return (position + round_up(most_outside, size[axis])) % size[axis];
}

Expr SweptCell::element(int plane, const Point& cell) const {
  const Stencil::Plane& own = stencil.planes[plane];
  return (cell[1] * size[0] + cell[0]) * own.components + own.component;
}

Expr SweptCell::load(int plane, const Point& cell) const {
  Builder& b = *cell[0].builder;
  return b.load(b.declare(step[stencil.planes[plane].input]), {element(plane, cell)});
}

void SweptCell::store(int plane, const Point& cell, Expr value, Expr mask) const {
  Builder& b = *cell[0].builder;
  b.store(b.declare(step[stencil.planes[plane].output]), {element(plane, cell)}, value, mask);
}

SweptCell::Preloaded SweptCell::preload(const Point& cell) const {
  Builder& b = *cell[0].builder;
  const auto value_of = [&](ValueId atom) {
    const std::int64_t axis = step.definition(atom)->immediate;
    return axis < 2 ? cell[axis] : b.index(0);
  };
  Preloaded preloaded;
  for (const auto& [load, forms] : stencil.steady) {
    Exprs indices;
    for (const analysis::Affine& form : forms) {
      indices.push_back(analysis::emit(form, b, Type::i64, value_of));
    }
    preloaded[load] = b.load(b.declare(step[step[load].memory]), indices);
  }
  return preloaded;
}

Exprs SweptCell::sweep(int phase, const Point& cell, const Neighbour& neighbour,
                       const Preloaded& preloaded) const {
  SweepEmitter emitter(*this, phase, cell, neighbour, preloaded);
  std::vector<ValueId> values;
  for (const Stencil::Plane& plane : stencil.planes) values.push_back(plane.value);
  return emitter.get(values);
}

Exprs SweptCell::by_phase(Expr sweep, const std::function<Exprs(int)>& emit, int least) const {
  if (least + 1 == sweeps.period) return emit(least);
  return sweep.builder->branch(
      equal(sweep % sweeps.period, least), [&] { return emit(least); },
      [&] { return by_phase(sweep, emit, least + 1); });
}

}  // namespace cellwise::schedule
