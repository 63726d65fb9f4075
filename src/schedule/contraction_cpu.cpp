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
#include <set>

#include "analysis/ranges.hpp"
#include "analysis/variation.hpp"
#include "ir/inliner.hpp"
#include "schedule/contraction_cpu_blocking.hpp"

namespace cellwise::schedule {
namespace {

using namespace ir;

/// Whether most of the loads behind these values move through memory as the loop's index does,
/// and not as the cell does along `axis`.
bool runs_along_terms(const Function& step, const Node& loop, std::vector<ValueId> values,
                      int axis) {
  const analysis::Ranges ranges(step);
  const analysis::Variation variation(step);
  int votes = 0;
  std::set<const Node*> seen;
  const auto vote = [&](const Node& node) {
    const auto offset = node.op == Op::load ? ranges.offset(node) : std::nullopt;
    if (!offset || !variation[node.result()].with_axis(axis)) return;
    for (const auto& [atom, coefficient] : offset->terms) {
      if (std::abs(coefficient) > 1) continue;
      votes += int{variation.with_index(atom, loop)} - int{variation[atom].with_axis(axis)};
    }
  };
  while (!values.empty()) {
    const Node* node = step.definition(values.back());
    values.pop_back();
    if (node == nullptr || !seen.insert(node).second) continue;
    vote(*node);
    for (const RegionId region : node->regions) step.walk(region, vote);
    const std::vector<ValueId> inputs = inputs_of(step, *node);
    values.insert(values.end(), inputs.begin(), inputs.end());
  }
  return votes != 0 ? votes > 0 : axis == 1;
}

/// Transposes as many vectors as there are threads, by swapping ever smaller blocks.
void transpose(Exprs& vectors) {
  Builder& b = *vectors[0].builder;
  const Expr thread = b.thread(Type::i32);
  for (std::size_t bit = vectors.size() / 2; bit > 0; bit /= 2) {
    const Expr is_low = equal(thread & bit, 0);
    for (std::size_t i = 0; i < vectors.size(); ++i) {
      if ((i & bit) != 0) continue;
      const Expr low = vectors[i];
      const Expr high = vectors[i + bit];
      vectors[i] = b.select(is_low, low, b.apply(Op::shuffle, {high, thread ^ bit}));
      vectors[i + bit] = b.select(is_low, b.apply(Op::shuffle, {low, thread ^ bit}), high);
    }
  }
}

/// The coordinates from `first` to `first + count - 1`.
struct Span {
  Expr first;
  Expr count;
};

/// A shared array for each of some values of the step.
class Buffers {
 public:
  Buffers(Builder& b, const Function& step, const std::vector<ValueId>& values, std::int64_t size)
      : b_(b) {
    for (const ValueId value : values) memories_.push_back(b.shared(step.type(value), {size}));
  }

  Exprs load(Expr index) const {
    Exprs values;
    for (const MemoryId memory : memories_) values.push_back(b_.load(memory, {index}));
    return values;
  }
  void store(Expr index, const Exprs& values) const {
    for (std::size_t i = 0; i < memories_.size(); ++i) b_.store(memories_[i], {index}, values[i]);
  }

 private:
  Builder& b_;
  std::vector<MemoryId> memories_;
};

class Task {
 public:
  Task(const Function& step, const analysis::ContractionForm& form, const CpuBlocking& blocking,
       Builder& b)
      : step_(step),
        form_(form),
        loop_(step[form.loop]),
        cut_(blocking),
        b_(b),
        transposes_left_(!runs_along_terms(step, loop_, form.left, 1)),
        transposes_right_(runs_along_terms(step, loop_, form.right, 0)),
        // A transposing pack takes whole cache lines, so it serves several strips at once.
        slab_rows_(transposes_left_ ? round_up(3 * cut_.threads, cut_.tile_rows) : cut_.tile_rows),
        left_pitch_(cut_.max_depth + cut_.threads),
        panel_size_((cut_.max_depth + 1) * cut_.tile_columns()),
        carried_pitch_(cut_.max_columns + cut_.threads),
        left_(b, step, form.left,
              (transposes_left_ ? round_up(slab_rows_, cut_.threads) : slab_rows_) * left_pitch_),
        right_(b, step, form.right, cut_.max_columns / cut_.tile_columns() * panel_size_),
        carried_(b, step, loop_.results, cut_.max_rows * carried_pitch_) {}

  void emit() {
    const auto [width, height, batches] = *step_.domain;
    const std::int64_t across = ceil_div(width, cut_.columns);
    const std::int64_t down = ceil_div(height, cut_.rows);
    batch_ = b_.group() / (across * down);
    columns_ = piece({b_.index(0), b_.index(width)}, b_.group() % across, cut_.columns);
    const Span rows = piece({b_.index(0), b_.index(height)}, b_.group() / across % down, cut_.rows);
    for_pieces({b_.index(0), b_.index(form_.depth)}, cut_.depth, [&](const Span& terms) {
      pack_right(terms);
      for_pieces(rows, slab_rows_, [&](const Span& slab) {
        pack_left(slab, terms);
        for_pieces(slab, cut_.tile_rows, [&](const Span& strip) {
          // With one block of terms nothing is kept, and all strips use the same warm memory.
          const Expr kept =
              (strip.first - rows.first) * (form_.depth > cut_.depth ? carried_pitch_ : 0);
          run_strip(strip, terms, (strip.first - slab.first) * left_pitch_, kept);
        });
      });
    });
  }

 private:
  /// Gives the values at (major, minor) of a block.
  using Operands = std::function<Exprs(Expr major, Expr minor)>;

  Span piece(const Span& whole, Expr number, std::int64_t size) const {
    return {whole.first + number * size,
            b_.bounded(minimum(whole.count - number * size, size), 1, size)};
  }
  void for_pieces(const Span& whole, std::int64_t size,
                  const std::function<void(const Span&)>& body) const {
    b_.repeat((whole.count + (size - 1)) / size, [&](Expr i) { body(piece(whole, i, size)); });
  }
  void for_vectors(Expr count, const std::function<void(Expr first)>& body) const {
    b_.repeat((count + (cut_.threads - 1)) / cut_.threads, [&](Expr i) { body(i * cut_.threads); });
  }

  Inliner at(Expr x, Expr y) const {
    const Cells& cells = *step_.domain;
    Inliner cell(step_, b_);
    cell.bind_cell({b_.bounded(x, 0, cells[0] - 1), b_.bounded(y, 0, cells[1] - 1), batch_});
    return cell;
  }

  /// Zeros where `valid` is false, so that padding is never slow to compute with.
  Exprs evaluate(std::span<const ValueId> values, Expr valid, Expr x, Expr y, Expr term) const {
    const auto inside = [&] {
      const ValueId index = step_[loop_.regions[0]].parameters[0];
      return at(x, y).bind(index, b_.bounded(term, 0, form_.depth - 1)).get(values);
    };
    return b_.branch(valid, inside, [&] {
      Exprs zeros;
      for (const ValueId value : values) zeros.push_back(b_.constant(step_.type(value), 0));
      return zeros;
    });
  }

  /// Fills a buffer in which the minor axis is consecutive.
  void pack(const Buffers& to, Expr majors, Expr minors, bool transposes, const Operands& operands,
            const std::function<Expr(Expr major, Expr minor)>& place) const {
    const Expr lane = b_.thread();
    if (!transposes) {
      return b_.repeat(majors, [&](Expr major) {
        for_vectors(minors, [&](Expr minor) {
          to.store(place(major, minor) + lane, operands(major, minor + lane));
        });
      });
    }
    for_vectors(minors, [&](Expr minor) {
      for_vectors(majors, [&](Expr major) {
        const Expr start = place(major, minor) + lane;
        const Expr pitch = place(b_.index(1), b_.index(0));
        b_.repeat(b_.index(cut_.threads),
                  [&](Expr i) { to.store(start + i * pitch, operands(major + lane, minor + i)); });
        std::vector<Exprs> square;
        for (int i = 0; i < cut_.threads; ++i) square.push_back(to.load(start + pitch * i));
        for (std::size_t value = 0; value < square[0].size(); ++value) {
          Exprs vectors;
          for (const Exprs& row : square) vectors.push_back(row[value]);
          transpose(vectors);
          for (int i = 0; i < cut_.threads; ++i) square[i][value] = vectors[i];
        }
        for (int i = 0; i < cut_.threads; ++i) to.store(start + pitch * i, square[i]);
      });
    });
  }

  void pack_left(const Span& rows, const Span& terms) const {
    const auto operands = [&](Expr row, Expr term) {
      return evaluate(form_.left, (row < rows.count) & (term < terms.count), b_.index(0),
                      rows.first + row, terms.first + term);
    };
    pack(left_, padded(rows.count, cut_.tile_rows), terms.count, transposes_left_, operands,
         [&](Expr row, Expr term) { return row * left_pitch_ + term; });
  }

  void pack_right(const Span& terms) const {
    const std::int64_t tile = cut_.tile_columns();
    const auto operands = [&](Expr term, Expr column) {
      return evaluate(form_.right, (column < columns_.count) & (term < terms.count),
                      columns_.first + column, b_.index(0), terms.first + term);
    };
    pack(right_, terms.count, padded_columns(), transposes_right_, operands,
         [&](Expr term, Expr column) {
           return column / tile * panel_size_ + term * tile + column % tile;
         });
  }

  static Expr padded(Expr count, std::int64_t unit) { return (count + (unit - 1)) / unit * unit; }
  Expr padded_columns() const {
    return padded(columns_.count, cut_.edge_vectors > 0 ? cut_.threads : cut_.tile_columns());
  }

  void run_strip(const Span& rows, const Span& terms, Expr left, Expr carried) const {
    const auto for_cells = [&](Expr height, Expr width, const auto& body) {
      b_.repeat(height, [&](Expr row) {
        for_vectors(width, [&](Expr first) {
          const Expr column = first + b_.thread();
          body(row, column, carried + row * carried_pitch_ + column);
        });
      });
    };
    b_.when(equal(terms.first, 0), [&] {
      const auto initial = std::span(loop_.operands).subspan(1);
      for_cells(b_.index(cut_.tile_rows), padded_columns(), [&](Expr row, Expr column, Expr place) {
        carried_.store(place, evaluate(initial, (row < rows.count) & (column < columns_.count),
                                       columns_.first + column, rows.first + row, b_.index(0)));
      });
    });

    const std::int64_t tile = cut_.tile_columns();
    const Expr whole_tiles = padded_columns() / tile;
    const auto run = [&](Expr number, int vectors) {
      run_tile(vectors, terms, left, number * panel_size_, carried + number * tile);
    };
    b_.repeat(whole_tiles, [&](Expr number) { run(number, cut_.tile_vectors); });
    if (cut_.edge_vectors > 0) {
      b_.when(whole_tiles * tile < columns_.count, [&] { run(whole_tiles, cut_.edge_vectors); });
    }

    b_.when(equal(terms.first + terms.count, form_.depth), [&] {
      for_cells(rows.count, columns_.count, [&](Expr row, Expr column, Expr place) {
        const Exprs results = carried_.load(place);
        b_.when(column < columns_.count, [&] {
          at(columns_.first + column, rows.first + row).bind(loop_.results, results).emit_effects();
        });
      });
    });
  }

  void run_tile(int vectors, const Span& terms, Expr left, Expr right, Expr carried) const {
    const std::size_t per_cell = loop_.results.size();
    const auto of_cell = [&](const Exprs& all, int cell) {
      return Exprs(all.begin() + cell * per_cell, all.begin() + (cell + 1) * per_cell);
    };
    const auto append = [](Exprs& to, const Exprs& more) {
      to.insert(to.end(), more.begin(), more.end());
    };
    const auto place = [&](int cell) {
      return carried + b_.thread() +
             (cell / vectors * carried_pitch_ + cell % vectors * cut_.threads);
    };
    const int cells = cut_.tile_rows * vectors;
    const auto round = [&](Expr term, const Exprs& before) {
      std::vector<Exprs> rights;
      for (int v = 0; v < vectors; ++v) {
        rights.push_back(
            right_.load(right + term * cut_.tile_columns() + b_.thread() + v * cut_.threads));
      }
      Exprs after;
      for (int row = 0; row < cut_.tile_rows; ++row) {
        const Exprs lefts = left_.load(left + term + row * left_pitch_);
        for (int v = 0; v < vectors; ++v) {
          Exprs arguments{terms.first + term};
          append(arguments, of_cell(before, row * vectors + v));
          Inliner cell(step_, b_);
          cell.bind_cell(2, batch_).bind(form_.left, lefts).bind(form_.right, rights[v]);
          append(after, cell.call(loop_.regions[0], arguments));
        }
      }
      return after;
    };
    Exprs initial;
    for (int cell = 0; cell < cells; ++cell) append(initial, carried_.load(place(cell)));
    const Exprs results = b_.loop(terms.count, initial, round);
    for (int cell = 0; cell < cells; ++cell) carried_.store(place(cell), of_cell(results, cell));
  }

  const Function& step_;
  const analysis::ContractionForm& form_;
  const Node& loop_;
  const CpuBlocking& cut_;
  Builder& b_;
  bool transposes_left_;
  bool transposes_right_;
  std::int64_t slab_rows_;
  // Pitches are padded so that rows fall in different sets of the cache.
  std::int64_t left_pitch_;
  std::int64_t panel_size_;
  std::int64_t carried_pitch_;
  Buffers left_;     ///< [row][term]
  Buffers right_;    ///< [tile][term][column]
  Buffers carried_;  ///< [row][column]
  Expr batch_;
  Span columns_;
};

}  // namespace

void schedule_cpu_contraction(Context& context) {
  const Function& step = context.function;
  const analysis::ContractionForm form = analysis::contraction_form(step).value();
  const CpuBlocking blocking = cpu_blocking(step, form, context.device);
  const auto [width, height, batches] = *step.domain;
  const std::int64_t tasks =
      ceil_div(width, blocking.columns) * ceil_div(height, blocking.rows) * batches;
  context.launch("contraction", {tasks, blocking.threads},
                 [&](Builder& b) { Task(step, form, blocking, b).emit(); });
}

}  // namespace cellwise::schedule
