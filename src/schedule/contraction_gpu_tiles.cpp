#include "schedule/contraction_gpu_tiles.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace cellwise::schedule {
namespace {

using ir::Expr;
using ir::Exprs;
using Operand = ContractionTerms::Operand;

/// Few, so that a stream of shapes settles on few programs. The large ones have 128 threads: with
/// 256, one register too many would halve the groups that a core holds.
constexpr std::array<Tiling, 8> tilings{{
    {{8, 8}, {16, 8}, 16},
    {{8, 8}, {16, 4}, 16},
    {{16, 4}, {16, 4}, 32},
    {{8, 4}, {16, 4}, 16},
    {{16, 2}, {8, 4}, 32},
    {{32, 4}, {4, 2}, 32},
    {{4, 2}, {32, 4}, 32},
    {{8, 1}, {8, 1}, 32},
}};

/// Keeps rows of a slab aligned, and moves the next row to other banks.
constexpr int padding = 4;

/// In 32-bit registers.
int words(Type type) { return byte_size(type) == 8 ? 2 : 1; }

int carried_words(const ContractionTerms& terms) {
  int total = 0;
  for (const Type type : terms.carried) total += words(type);
  return total;
}

/// The costs are fitted to timings of an H100, which they match to about 7%.
double cycles(const plan::Capabilities& device, const ContractionTerms& terms, std::int64_t length,
              const Tiling& tiling) {
  const int cells = tiling.rows.cells * tiling.columns.cells;
  const int registers = cells * carried_words(terms);
  if (tiling.threads() > device.max_threads ||
      (cells > 1 && registers > (device.vector_registers + 1) / 2)) {
    return std::numeric_limits<double>::infinity();
  }
  const double warps = tiling.threads() / 32.0;
  const double arithmetic = 0.19 * warps * registers;
  const double reading = 0.37 * warps * (tiling.rows.cells + tiling.columns.cells);
  const double staging = 0.04 * (tiling.rows.lines() + tiling.columns.lines());
  const double delivery = 4.8 * warps * registers;
  constexpr double launch = 2300;
  constexpr double slab_latency = 725;

  const auto groups =
      static_cast<double>(ceil_div(ceil_div(terms.form.depth, length) * terms.batches *
                                       ceil_div(terms.rows, tiling.rows.lines()) *
                                       ceil_div(terms.columns, tiling.columns.lines()),
                                   device.cores));
  const double resident = std::max(1, 65536 / (tiling.threads() * (registers + 64)));
  const auto rounds = static_cast<double>(std::min(length, terms.form.depth));
  const double stalls = 1 + 2 / (std::min(groups, resident) * warps);
  const double busy = groups * (rounds * (arithmetic + reading + staging) + delivery) * stalls;
  const double waiting = std::ceil(groups / resident) * slab_latency * rounds / tiling.depth;
  return launch + std::max(busy, waiting);
}

std::int64_t shared_bytes(const ContractionTerms& terms, const Tiling& tiling) {
  std::int64_t bytes = 0;
  for (const Operand& operand : terms.operands) {
    if (!operand.varies_with_depth) continue;
    const int lines = (operand.is_left ? tiling.rows : tiling.columns).lines();
    bytes += round_up(2 * tiling.depth * (lines + padding) * byte_size(operand.type), 16);
  }
  return bytes;
}

class TileProgram {
 public:
  TileProgram(ir::Builder& builder, const ContractionTerms& terms, const ContractionParts& parts,
              const Tiling& tiling)
      : b_(builder),
        terms_(terms),
        parts_(parts),
        tiling_(tiling),
        job_(parts.job(b_.group(), tiling.rows.lines(), tiling.columns.lines())) {
    int run = 4;
    for (const Operand& operand : terms.operands) run = std::min(run, 16 / byte_size(operand.type));
    // Shared memory serves wide reads twice as fast if threads 1 or 2 apart read the same address.
    const Expr pair = b_.thread() / 2;
    rows_ = {.tile = tiling.rows,
             .run = std::min(run, tiling.rows.cells),
             .thread = pair / tiling.columns.threads * 2 + b_.thread() % 2,
             .origin = job_.row * tiling.rows.lines(),
             .size = terms.rows};
    columns_ = {.tile = tiling.columns,
                .run = std::min(run, tiling.columns.cells),
                .thread = pair % tiling.columns.threads,
                .origin = job_.column * tiling.columns.lines(),
                .size = terms.columns};
    columns_.is_spread = !parts.has_aligned_runs(columns_.run);
    for (const Operand& operand : terms.operands) prepare(operand);
  }

  void run() {
    // The next slab is fetched before the barrier, which keeps a compiler from putting it off.
    const auto with_fetch = [&](Exprs values, Expr slab) {
      for (const Expr value : fetch(job_.first_round + slab * tiling_.depth))
        values.push_back(value);
      return values;
    };
    const Exprs initial = start();
    const auto results_in = [&](const Exprs& all) {
      return Exprs(all.begin(), all.begin() + std::ssize(initial));
    };
    const Expr slabs = job_.rounds / tiling_.depth;
    const Exprs most =
        b_.loop(slabs, with_fetch(initial, b_.index(0)), [&](Expr slab, const Exprs& carried) {
          stage(std::span(carried).subspan(initial.size()), slab);
          Exprs next = with_fetch(results_in(carried), slab + 1);
          b_.barrier();
          std::ranges::copy(consume(slab, b_.index(tiling_.depth), results_in(carried), true),
                            next.begin());
          return next;
        });
    if (terms_.form.depth % tiling_.depth == 0) return deliver(results_in(most));
    stage(std::span(most).subspan(initial.size()), slabs);
    b_.barrier();
    deliver(consume(slabs, job_.rounds % tiling_.depth, results_in(most), false));
  }

 private:
  /// This thread's place along one side. In a slab its lines lie in runs of neighbours. They do in
  /// the output too, unless they are spread: then neighbouring threads have neighbouring lines.
  struct Side {
    TileSide tile;
    int run = 1;
    Expr thread;
    Expr origin;
    std::int64_t size = 0;
    bool is_spread = false;

    Expr place(Expr cell) const { return (cell / run * tile.threads + thread) * run + cell % run; }
    Expr line(Expr cell) const {
      return origin + (is_spread ? cell * tile.threads + thread : place(cell));
    }
    /// A line that exists, standing in for any past the edge.
    Expr safe_line(int cell) const {
      return ir::minimum(line(thread.builder->index(cell)), size - 1);
    }
    /// Where a slab holds one of the tile's lines.
    Expr place_of(Expr line) const {
      if (!is_spread) return line;
      Side owner = *this;
      owner.thread = line % tile.threads;
      return owner.place(line / tile.threads);
    }
  };

  /// Elements that a thread moves from global to shared memory: neighbours in the former.
  struct Run {
    Expr line;
    Expr round;
    Expr exists;
  };

  struct Source {
    const Operand& operand;
    const Side& side;
    Exprs fixed{};  ///< For each of the thread's lines, if the depth does not matter.
    ir::MemoryId slabs = ir::MemoryId::none;
    int run_length = 1;
    std::vector<Run> runs{};
  };

  void prepare(const Operand& operand) {
    Source& source = sources_.emplace_back(Source{operand, operand.is_left ? rows_ : columns_});
    const Side& side = source.side;
    if (!operand.varies_with_depth) {
      for (int cell = 0; cell < side.tile.cells; ++cell) {
        source.fixed.push_back(
            terms_.operand(operand, job_.batch, side.safe_line(cell), b_.index(0)));
      }
      return;
    }
    const int lines = side.tile.lines();
    source.slabs = b_.shared(operand.type, {2, tiling_.depth, lines + padding});
    const bool along = operand.runs_along_depth;
    const int longest = std::min({4, 16 / byte_size(operand.type), along ? tiling_.depth : lines});
    source.run_length = (along ? terms_.form.depth : side.size) % longest == 0 ? longest : 1;
    const int count = lines * tiling_.depth / source.run_length;
    // Across the depth a warp spans few rounds, or its stores would crowd into the same banks.
    const int abreast = along ? std::min(tiling_.depth, source.run_length == 1 ? 8 : 16) : lines;
    for (int first = 0; first < count; first += tiling_.threads()) {
      const Expr number = b_.thread() + first;
      const Expr near = number % (abreast / source.run_length) * source.run_length;
      const Expr far = number / (abreast / source.run_length);
      source.runs.push_back({.line = along ? far % lines : near,
                             .round = along ? far / lines * abreast + near : far,
                             .exists = number < count});
    }
  }

  /// Loads this thread's share of a slab. Places past an edge repeat others, and are never used.
  Exprs fetch(Expr first_round) const {
    Exprs values;
    for (const Source& source : sources_) {
      const bool along = source.operand.runs_along_depth;
      for (const Run& run : source.runs) {
        for (int i = 0; i < source.run_length; ++i) {
          const Expr line = clamped(source.side.origin + run.line, along ? 0 : i,
                                    along ? 1 : source.run_length, source.side.size);
          const Expr round = clamped(first_round + run.round, along ? i : 0,
                                     along ? source.run_length : 1, terms_.form.depth);
          values.push_back(terms_.operand(source.operand, job_.batch, line, round));
        }
      }
    }
    return values;
  }

  void stage(std::span<const Expr> fetched, Expr slab) const {
    auto value = fetched.begin();
    for (const Source& source : sources_) {
      const bool along = source.operand.runs_along_depth;
      for (const Run& run : source.runs) {
        for (int i = 0; i < source.run_length; ++i) {
          const Expr place = source.side.place_of(run.line + (along ? 0 : i));
          b_.store(source.slabs, {slab & 1, run.round + (along ? i : 0), place}, *value++,
                   run.exists);
        }
      }
    }
  }

  /// The thread's cells are numbered row by row.
  int cells() const { return rows_.tile.cells * columns_.tile.cells; }
  int row_of(int cell) const { return cell / columns_.tile.cells; }
  int column_of(int cell) const { return cell % columns_.tile.cells; }

  Exprs start() const {
    return for_each_cell(cells(), [&](int number) {
      const ContractionTerms::Cell cell{columns_.safe_line(column_of(number)),
                                        rows_.safe_line(row_of(number)), job_.batch};
      return parts_.count == 1 ? terms_.initial(cell) : terms_.identity(cell);
    });
  }

  Exprs consume(Expr slab, Expr rounds, const Exprs& initial, bool unrolled) const {
    const auto round = [&](Expr index, const Exprs& carried) {
      std::vector<Exprs> lines;
      for (const Source& source : sources_) {
        Exprs& values = lines.emplace_back(source.fixed);
        for (auto cell = std::ssize(values); cell < source.side.tile.cells; ++cell) {
          values.push_back(
              b_.load(source.slabs, {slab & 1, index, source.side.place(b_.index(cell))}));
        }
      }
      const Expr depth = job_.first_round + slab * tiling_.depth + index;
      return for_each_cell(cells(), [&](int cell) {
        Exprs values;
        for (std::size_t i = 0; i < sources_.size(); ++i) {
          values.push_back(lines[i][sources_[i].operand.is_left ? row_of(cell) : column_of(cell)]);
        }
        return terms_.round(depth, values, terms_.carried_by(cell, carried));
      });
    };
    return b_.loop(rounds, initial, round, {.unrolled = unrolled});
  }

  /// The results pass through a local array, so that the work after the loop is written only for
  /// one run of cells.
  void deliver(const Exprs& results) const {
    std::vector<ir::MemoryId> kept;
    for (const Type type : terms_.carried) kept.push_back(b_.local(type, {cells()}));
    for (std::size_t i = 0; i < results.size(); ++i) {
      b_.store(kept[i % kept.size()], {b_.index(i / kept.size())}, results[i]);
    }
    const int width = columns_.run;
    const int runs_in_row = columns_.tile.cells / width;
    const auto deliver_run = [&](Expr number) {
      std::vector<Exprs> run(width);
      for (int i = 0; i < width; ++i) {
        for (const ir::MemoryId values : kept)
          run[i].push_back(b_.load(values, {number * width + i}));
      }
      parts_.deliver(job_.part,
                     {columns_.line(number % runs_in_row * width), rows_.line(number / runs_in_row),
                      job_.batch},
                     columns_.is_spread ? columns_.tile.threads : 1, run);
    };
    b_.repeat(b_.index(cells() / width), deliver_run,
              {.unrolled = parts_.count > 1 || terms_.has_light_finish()});
  }

  ir::Builder& b_;
  const ContractionTerms& terms_;
  const ContractionParts& parts_;
  const Tiling tiling_;
  const Job job_;
  Side rows_;
  Side columns_;
  std::vector<Source> sources_;
};

}  // namespace

double tiled_cycles(const plan::Capabilities& device, const ContractionTerms& terms,
                    std::int64_t length) {
  double best = std::numeric_limits<double>::max();
  for (const Tiling& tiling : tilings) best = std::min(best, cycles(device, terms, length, tiling));
  return best;
}

std::optional<Tiling> choose_tiling(const plan::Capabilities& device, const ContractionTerms& terms,
                                    std::int64_t length) {
  // With more, a core could not hold several groups.
  const std::int64_t room = std::min<std::int64_t>(device.shared_bytes, 48 << 10);
  std::optional<Tiling> best;
  double least = std::numeric_limits<double>::infinity();
  for (Tiling tiling : tilings) {
    while (tiling.depth > 4 && shared_bytes(terms, tiling) > room) tiling.depth /= 2;
    const double estimate = cycles(device, terms, length, tiling);
    if (estimate < least && shared_bytes(terms, tiling) <= room) {
      least = estimate;
      best = tiling;
    }
  }
  return best;
}

void launch_tiles(Context& context, const ContractionTerms& terms, const ContractionParts& parts,
                  const Tiling& tiling, const std::optional<ir::Memory>& done) {
  const ir::Grid grid{parts.jobs(tiling.rows.lines(), tiling.columns.lines()), tiling.threads()};
  context.launch("tiled contraction", grid, [&](ir::Builder& b) {
    const Expr needed =
        done ? ir::equal(b.load(b.declare(as_input(*done)), {b.index(0)}), 0) : b.boolean(true);
    b.when(needed, [&] { TileProgram(b, terms, parts, tiling).run(); });
  });
}

}  // namespace cellwise::schedule
