// The loop nest of a tuned BLAS, around the user's own round. One task owns a block of cells:
//
//   for each block of terms
//     pack the right operands                  (second cache)
//     for each strip of rows
//       pack the left operands                 (first cache)
//       first block: start the carried values
//       for each tile, run the rounds          (registers)
//       last block: do the work after the loop
//
// Packing evaluates whatever the kernel computes from one side alone, so edges, conversions and
// fused producers never reach the inner loop. Tasks share nothing and never wait for each other.
#include "schedule/contraction_cpu.hpp"

#include <algorithm>

#include "ir/evaluate.hpp"
#include "schedule/contraction_cpu_blocking.hpp"
#include "schedule/contraction_cpu_pack.hpp"
#include "schedule/contraction_terms.hpp"

namespace cellwise::schedule {
namespace {

using namespace ir;
using Operand = ContractionTerms::Operand;

/// The coordinates from `first` to `first + count - 1`.
struct Span {
  Expr first;
  Expr count;
};

/// The operands of one side.
struct Side {
  Side(const ContractionTerms& terms, bool is_left) {
    int votes = 0;
    for (const Operand& operand : terms.operands) {
      if (operand.is_left != is_left) continue;
      operands.push_back(operand);
      types.push_back(operand.type);
      if (operand.varies_with_depth) votes += operand.runs_along_depth == is_left ? -1 : 1;
    }
    transposes = votes > 0;
  }

  std::vector<Operand> operands;
  std::vector<Type> types;
  bool transposes = false;
};

/// A round such as min-plus: `keep(carried, combine(left, right))` on floats. Passing NaN on would
/// double its cost. But an operand that is NaN spoils its whole row or column, which can be settled
/// outside the loop, and the only other source of NaN is the sum of opposite infinities.
struct Extremum {
  Op keep;
  Op combine;

  static std::optional<Extremum> of(const ContractionTerms& terms) {
    if (terms.carried.size() != 1 || !is_float(terms.carried[0]) || terms.operands.size() != 2)
      return {};
    const Region& body = terms.step[terms.loop.regions[0]];
    const auto is_extremum = [](const Node* node) {
      return node != nullptr && (node->op == Op::min || node->op == Op::max);
    };
    const Node* next = terms.step.definition(body.yields[0]);
    if (!is_extremum(next)) return {};
    const int carried = next->operands[0] == body.parameters[1] ? 0 : 1;
    const Node* term = terms.step.definition(next->operands[1 - carried]);
    if (next->operands[carried] != body.parameters[1] || term == nullptr ||
        (!is_extremum(term) && term->op != Op::add)) {
      return {};
    }
    const std::array operands{terms.operands[0].value, terms.operands[1].value};
    if (!std::ranges::is_permutation(term->operands, operands)) return {};
    return Extremum{next->op, term->op};
  }

  /// The round for operands that cannot make a NaN. A carried NaN stays.
  Expr plain_round(Expr left, Expr right, Expr carried) const {
    const auto apply = [](Op op, Expr a, Expr b) {
      return op == Op::add ? a + b : a.builder->select(op == Op::min ? a < b : a > b, a, b);
    };
    return apply(keep, apply(combine, left, right), carried);
  }

  /// Whether the `keep` of some operands shows an infinity that a sum might turn into NaN.
  Expr is_hazard(Expr bound) const {
    const Type type = bound.type();
    if (combine != Op::add) return bound.builder->boolean(false);
    return equal(bound, bound.builder->constant(keep == Op::min ? lowest(type) : highest(type)));
  }
};

class Task {
 public:
  Task(const ContractionTerms& terms, const CpuBlocking& blocking, Builder& b)
      : terms_(terms),
        cut_(blocking),
        b_(b),
        lefts_(terms, true),
        rights_(terms, false),
        extremum_(Extremum::of(terms)),
        // A transposing pack takes whole cache lines, so it serves several strips at once.
        slab_rows_(lefts_.transposes ? round_up(3 * cut_.threads, cut_.tile_rows) : cut_.tile_rows),
        left_pitch_(cut_.max_depth + cut_.threads),
        panel_size_((cut_.max_depth + 1) * cut_.tile_columns()),
        carried_pitch_(cut_.max_columns + cut_.threads),
        left_(b, lefts_.types, round_up(slab_rows_, cut_.threads) * left_pitch_),
        right_(b, rights_.types, cut_.max_columns / cut_.tile_columns() * panel_size_),
        carried_(b, terms.carried, cut_.max_rows * carried_pitch_),
        column_bounds_(b, rights_.types, cut_.max_columns) {}

  void emit() {
    const std::int64_t across = ceil_div(terms_.columns, cut_.columns);
    const std::int64_t down = ceil_div(terms_.rows, cut_.rows);
    batch_ = b_.group() / (across * down);
    columns_ = piece(whole(terms_.columns), b_.group() % across, cut_.columns);
    const Span rows = piece(whole(terms_.rows), b_.group() / across % down, cut_.rows);
    // With one block of terms nothing is kept, and all strips use the same warm memory.
    const std::int64_t kept_pitch = terms_.form.depth > cut_.depth ? carried_pitch_ : 0;
    for_pieces(whole(terms_.form.depth), cut_.depth, [&](const Span& depth) {
      pack_right(depth);
      if (extremum_) bound_columns(depth);
      for_pieces(rows, slab_rows_, [&](const Span& slab) {
        pack_left(slab, depth);
        for_pieces(slab, cut_.tile_rows, [&](const Span& strip) {
          run_strip({strip, depth, (strip.first - slab.first) * left_pitch_,
                     (strip.first - rows.first) * kept_pitch});
        });
      });
    });
  }

 private:
  /// The rows of one tile, across all the task's columns, for one block of terms.
  struct Strip {
    Span rows;
    Span depth;
    Expr left;     ///< Where its operands begin.
    Expr carried;  ///< Where its carried values begin.
  };
  using Round = std::function<Exprs(Expr term, const Exprs& operands, const Exprs& carried)>;

  Span whole(std::int64_t count) const { return {b_.index(0), b_.index(count)}; }
  Span piece(const Span& all, Expr number, std::int64_t size) const {
    return {all.first + number * size,
            b_.bounded(minimum(all.count - number * size, size), 1, size)};
  }
  void for_pieces(const Span& all, std::int64_t size,
                  const std::function<void(const Span&)>& body) const {
    b_.repeat((all.count + (size - 1)) / size, [&](Expr i) { body(piece(all, i, size)); });
  }
  static Expr padded(Expr count, std::int64_t unit) { return (count + (unit - 1)) / unit * unit; }
  Expr padded_columns() const {
    return padded(columns_.count, cut_.edge_vectors > 0 ? cut_.threads : cut_.tile_columns());
  }
  Expr right_place(Expr term, Expr column) const {
    const std::int64_t tile = cut_.tile_columns();
    return column / tile * panel_size_ + term * tile + column % tile;
  }
  ContractionTerms::Cell cell(const Strip& strip, Expr row, Expr column) const {
    return {b_.bounded(columns_.first + column, 0, terms_.columns - 1),
            b_.bounded(strip.rows.first + row, 0, terms_.rows - 1), batch_};
  }

  /// Padding is zero, so that it is never slow to compute with.
  Exprs or_zeros(Expr valid, const std::vector<Type>& types, const Builder::Arm& values) const {
    return b_.branch(valid, values, [&] {
      Exprs zeros;
      for (const Type type : types) zeros.push_back(b_.constant(type, 0));
      return zeros;
    });
  }

  Exprs operands(const Side& side, const Span& lines, Expr line, const Span& depth,
                 Expr term) const {
    return or_zeros((line < lines.count) & (term < depth.count), side.types, [&] {
      Exprs values;
      for (const Operand& operand : side.operands) {
        values.push_back(terms_.operand(operand, batch_,
                                        b_.bounded(lines.first + line, 0, operand.lines - 1),
                                        b_.bounded(depth.first + term, 0, terms_.form.depth - 1)));
      }
      return values;
    });
  }

  void pack_left(const Span& rows, const Span& depth) const {
    left_.pack({padded(rows.count, cut_.tile_rows), depth.count,
                [&](Expr row, Expr term) { return operands(lefts_, rows, row, depth, term); },
                [&](Expr row, Expr term) { return row * left_pitch_ + term; }},
               lefts_.transposes);
  }

  void pack_right(const Span& depth) const {
    right_.pack(
        {depth.count, padded_columns(),
         [&](Expr term, Expr column) { return operands(rights_, columns_, column, depth, term); },
         [&](Expr term, Expr column) { return right_place(term, column); }},
        rights_.transposes);
  }

  Expr fold(Op op, Expr count, Expr initial, const std::function<Expr(Expr)>& value) const {
    return b_.loop(count, {initial}, [&](Expr i, const Exprs& so_far) {
      return Exprs{binary(op, so_far[0], value(i))};
    })[0];
  }
  Expr over_threads(Op op, Expr value) const {
    for (int bit = 1; bit < cut_.threads; bit *= 2) {
      value = binary(op, value, b_.apply(Op::shuffle, {value, b_.thread(Type::i32) ^ bit}));
    }
    return b_.apply(Op::shuffle, {value, b_.constant(Type::i32, 0)});
  }

  void bound_columns(const Span& depth) const {
    for_vectors(columns_.count, [&](Expr first) {
      const Expr bound =
          fold(extremum_->keep, depth.count, b_.constant(terms_.carried[0], 0),
               [&](Expr term) { return right_.load(right_place(term, first) + b_.thread())[0]; });
      column_bounds_.store(first + b_.thread(), {bound});
    });
  }

  /// Makes NaN the cells that have such an operand. Gives whether plain rounds would go wrong.
  Expr settle_nan(const Strip& strip) const {
    const auto vectors_in = [&](Expr count) { return (count + (cut_.threads - 1)) / cut_.threads; };
    const auto settle_row = [&](Expr row) {
      const Expr own = fold(
          extremum_->keep, vectors_in(strip.depth.count), b_.constant(terms_.carried[0], 0),
          [&](Expr i) {
            return left_.load(strip.left + row * left_pitch_ + i * cut_.threads + b_.thread())[0];
          });
      const Expr row_bound = over_threads(extremum_->keep, own);
      return fold(Op::bit_or, vectors_in(columns_.count), b_.boolean(false), [&](Expr i) {
        const Expr column = i * cut_.threads + b_.thread();
        const Expr bound = binary(extremum_->keep, row_bound, column_bounds_.load(column)[0]);
        const Expr place = strip.carried + row * carried_pitch_ + column;
        carried_.store(place, {b_.select(unequal(bound, bound), bound, carried_.load(place)[0])});
        return extremum_->is_hazard(bound);
      });
    };
    const Expr hazard = fold(Op::bit_or, strip.rows.count, b_.boolean(false), settle_row);
    return over_threads(Op::bit_or, hazard.to(Type::i32)).to(Type::boolean);
  }

  void run_strip(const Strip& strip) const {
    const auto for_cells = [&](Expr height, Expr width, const auto& body) {
      b_.repeat(height, [&](Expr row) {
        for_vectors(width, [&](Expr first) {
          const Expr column = first + b_.thread();
          body(row, column, strip.carried + row * carried_pitch_ + column);
        });
      });
    };
    b_.when(equal(strip.depth.first, 0), [&] {
      for_cells(b_.index(cut_.tile_rows), padded_columns(), [&](Expr row, Expr column, Expr place) {
        carried_.store(
            place, or_zeros((row < strip.rows.count) & (column < columns_.count), terms_.carried,
                            [&] { return terms_.initial(cell(strip, row, column)); }));
      });
    });

    const Round as_written = [&](Expr term, const Exprs& operands, const Exprs& carried) {
      return terms_.round(term, operands, carried);
    };
    const Round plain = [&](Expr, const Exprs& operands, const Exprs& carried) {
      return Exprs{extremum_->plain_round(operands[0], operands[1], carried[0])};
    };
    b_.branch(
        extremum_ ? settle_nan(strip) : b_.boolean(true),
        [&] { return run_tiles(strip, as_written); }, [&] { return run_tiles(strip, plain); });

    b_.when(equal(strip.depth.first + strip.depth.count, terms_.form.depth), [&] {
      for_cells(strip.rows.count, columns_.count, [&](Expr row, Expr column, Expr place) {
        const Exprs results = carried_.load(place);
        b_.when(column < columns_.count, [&] { terms_.finish(cell(strip, row, column), results); });
      });
    });
  }

  Exprs run_tiles(const Strip& strip, const Round& round) const {
    const Expr whole_tiles = padded_columns() / cut_.tile_columns();
    b_.repeat(whole_tiles, [&](Expr number) { run_tile(strip, number, cut_.tile_vectors, round); });
    if (cut_.edge_vectors > 0) {
      b_.when(whole_tiles * cut_.tile_columns() < columns_.count,
              [&] { run_tile(strip, whole_tiles, cut_.edge_vectors, round); });
    }
    return {};
  }

  void run_tile(const Strip& strip, Expr number, int vectors, const Round& round) const {
    const auto per_cell = std::ssize(terms_.carried);
    const auto of_cell = [&](const Exprs& all, int cell) {
      return Exprs(all.begin() + cell * per_cell, all.begin() + (cell + 1) * per_cell);
    };
    const auto append = [](Exprs& to, const Exprs& more) {
      to.insert(to.end(), more.begin(), more.end());
    };
    const auto place = [&](int cell) {
      return strip.carried + number * cut_.tile_columns() + b_.thread() +
             (cell / vectors * carried_pitch_ + cell % vectors * cut_.threads);
    };
    const auto advance = [&](Expr term, const Exprs& before) {
      const Expr right = number * panel_size_ + term * cut_.tile_columns() + b_.thread();
      std::vector<Exprs> rights;
      for (int v = 0; v < vectors; ++v) rights.push_back(right_.load(right + v * cut_.threads));
      Exprs after;
      for (int row = 0; row < cut_.tile_rows; ++row) {
        const Exprs lefts = left_.load(strip.left + term + row * left_pitch_);
        for (int v = 0; v < vectors; ++v) {
          Exprs operands = lefts;
          append(operands, rights[v]);
          append(after,
                 round(strip.depth.first + term, operands, of_cell(before, row * vectors + v)));
        }
      }
      return after;
    };
    const int cells = cut_.tile_rows * vectors;
    Exprs initial;
    for (int cell = 0; cell < cells; ++cell) append(initial, carried_.load(place(cell)));
    const Exprs results = b_.loop(strip.depth.count, initial, advance);
    for (int cell = 0; cell < cells; ++cell) carried_.store(place(cell), of_cell(results, cell));
  }

  const ContractionTerms& terms_;
  const CpuBlocking& cut_;
  Builder& b_;
  Side lefts_;
  Side rights_;
  std::optional<Extremum> extremum_;
  std::int64_t slab_rows_;
  // Pitches are padded so that rows fall in different sets of the cache.
  std::int64_t left_pitch_;
  std::int64_t panel_size_;
  std::int64_t carried_pitch_;
  PackedValues left_;     ///< [row][term]
  PackedValues right_;    ///< [tile][term][column]
  PackedValues carried_;  ///< [row][column]
  PackedValues column_bounds_;
  Expr batch_;
  Span columns_;
};

}  // namespace

void schedule_cpu_contraction(Context& context) {
  const ContractionTerms terms(context.function);
  const CpuBlocking blocking = cpu_blocking(terms.step, terms.form, context.device);
  const std::int64_t tasks = ceil_div(terms.columns, blocking.columns) *
                             ceil_div(terms.rows, blocking.rows) * terms.batches;
  context.launch("contraction", {tasks, blocking.threads},
                 [&](Builder& b) { Task(terms, blocking, b).emit(); });
}

}  // namespace cellwise::schedule
