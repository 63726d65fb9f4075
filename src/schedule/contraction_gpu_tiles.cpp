#include "schedule/contraction_gpu_tiles.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace cellwise::schedule {
namespace {

using ir::Expr;
using ir::Exprs;
using Operand = ContractionTerms::Operand;

/// Few, so that a stream of shapes settles on few programs.
constexpr std::array<Tiling, 10> tilings{{
    {{16, 8}, {16, 8}, 16},
    {{16, 8}, {16, 4}, 16},
    {{16, 4}, {16, 4}, 32},
    {{16, 2}, {8, 4}, 32},
    {{16, 1}, {8, 4}, 32},
    {{32, 4}, {4, 4}, 16},
    {{4, 4}, {32, 4}, 16},
    {{64, 1}, {2, 2}, 32},
    {{2, 2}, {64, 1}, 32},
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

double cycles(const plan::Capabilities& device, const ContractionTerms& terms, std::int64_t length,
              const Tiling& tiling) {
  const int cells = tiling.rows.cells * tiling.columns.cells;
  const int registers = cells * carried_words(terms);
  if (tiling.threads() > device.max_threads ||
      (cells > 1 && registers > device.vector_registers / 2)) {
    return std::numeric_limits<double>::infinity();
  }
  // For one round of one group: a core issues four warps' instructions a cycle, and its shared
  // memory serves a warp about two registers.
  const double warps = tiling.threads() / 32.0;
  const double lines = tiling.rows.lines() + tiling.columns.lines();
  const double issue = warps * (registers + 4) / 4;
  const double shared = warps * (tiling.rows.cells + tiling.columns.cells) / 2;
  const double round = std::max(issue, shared) + 0.25 * std::min(issue, shared) + lines / 16;

  constexpr double load_latency = 700;
  const auto groups =
      static_cast<double>(ceil_div(ceil_div(terms.form.depth, length) * terms.batches *
                                       ceil_div(terms.rows, tiling.rows.lines()) *
                                       ceil_div(terms.columns, tiling.columns.lines()),
                                   device.cores));
  const double resident = std::floor(65536.0 / (tiling.threads() * (registers + 64)) + 0.5);
  const auto rounds = static_cast<double>(std::min(length, terms.form.depth));
  const double busy = groups * (rounds * round + warps * registers * 2);
  const double waiting = std::ceil(groups / std::max(resident, 1.0)) * load_latency;
  return std::max(busy + 2 * waiting, waiting * (rounds / tiling.depth + 2));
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
    // A warp covers up to 8 columns of threads, which keeps its reads of a slab to few addresses.
    const int wide = std::min(8, tiling.columns.threads);
    const Expr strip = b_.thread() / wide;
    const bool narrow = tiling.rows.threads < 4;
    const Expr row = narrow ? b_.thread() / tiling.columns.threads : strip % tiling.rows.threads;
    const Expr column = narrow ? b_.thread() % tiling.columns.threads
                               : strip / tiling.rows.threads * wide + b_.thread() % wide;
    rows_ = {tiling.rows, row, job_.row * tiling.rows.lines(), terms.rows};
    columns_ = {tiling.columns, column, job_.column * tiling.columns.lines(), terms.columns};
    for (const Operand& operand : terms.operands) prepare(operand);
  }

  void run() {
    stage(fetch(job_.first_round), b_.index(0));
    const Expr slabs = job_.rounds / tiling_.depth;
    const Exprs most = b_.loop(slabs, start(), [&](Expr slab, const Exprs& carried) {
      const std::vector<Exprs> next = fetch(job_.first_round + (slab + 1) * tiling_.depth);
      const Exprs results = consume(slab, b_.index(tiling_.depth), carried, {.unrolled = true});
      stage(next, (slab + 1) & 1);
      return results;
    });
    const bool has_rest = terms_.form.depth % tiling_.depth != 0;
    deliver(has_rest ? consume(slabs, job_.rounds % tiling_.depth, most, {}) : most);
  }

 private:
  /// This thread's place along one side. Its lines come in runs of neighbours.
  struct Side {
    TileSide tile;
    Expr thread;
    Expr origin;
    std::int64_t size = 0;

    int run() const { return std::min(4, tile.cells); }
    Expr run_start(Expr number) const { return (number * tile.threads + thread) * run(); }
    Expr line(int cell) const {
      return run_start(thread.builder->index(cell / run())) + cell % run();
    }
    /// A line that exists, standing in for any past the edge.
    Expr safe_line(int cell) const { return ir::minimum(origin + line(cell), size - 1); }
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
  std::vector<Exprs> fetch(Expr first_round) const {
    std::vector<Exprs> fetched;
    for (const Source& source : sources_) {
      Exprs& values = fetched.emplace_back();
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
    return fetched;
  }

  void stage(const std::vector<Exprs>& fetched, Expr buffer) const {
    for (std::size_t which = 0; which < sources_.size(); ++which) {
      const Source& source = sources_[which];
      const bool along = source.operand.runs_along_depth;
      auto value = fetched[which].begin();
      for (const Run& run : source.runs) {
        for (int i = 0; i < source.run_length; ++i) {
          b_.store(source.slabs, {buffer, run.round + (along ? i : 0), run.line + (along ? 0 : i)},
                   *value++, run.exists);
        }
      }
    }
    b_.barrier();
  }

  /// The carried values of all the thread's cells, row by row.
  Exprs start() const {
    Exprs all;
    for (int y = 0; y < rows_.tile.cells; ++y) {
      for (int x = 0; x < columns_.tile.cells; ++x) {
        const ContractionTerms::Cell cell{columns_.safe_line(x), rows_.safe_line(y), job_.batch};
        const Exprs values = parts_.count == 1 ? terms_.initial(cell) : terms_.identity(cell);
        all.insert(all.end(), values.begin(), values.end());
      }
    }
    return all;
  }

  Exprs consume(Expr slab, Expr rounds, const Exprs& initial, ir::Flags flags) const {
    const auto round = [&](Expr index, const Exprs& carried) {
      std::vector<Exprs> lines;
      for (const Source& source : sources_) {
        Exprs& values = lines.emplace_back(source.fixed);
        for (int cell = std::ssize(values); cell < source.side.tile.cells; ++cell) {
          values.push_back(b_.load(source.slabs, {slab & 1, index, source.side.line(cell)}));
        }
      }
      const Expr depth = job_.first_round + slab * tiling_.depth + index;
      const auto width = std::ssize(terms_.carried);
      Exprs next;
      for (int y = 0; y < rows_.tile.cells; ++y) {
        for (int x = 0; x < columns_.tile.cells; ++x) {
          Exprs values;
          for (std::size_t i = 0; i < sources_.size(); ++i) {
            values.push_back(lines[i][sources_[i].operand.is_left ? y : x]);
          }
          const auto mine = carried.begin() + std::ssize(next);
          const Exprs results = terms_.round(depth, values, Exprs(mine, mine + width));
          next.insert(next.end(), results.begin(), results.end());
        }
      }
      return next;
    };
    return b_.loop(rounds, initial, round, flags);
  }

  /// The results pass through a local array, so that the work after the loop is written only for
  /// one run of cells.
  void deliver(const Exprs& results) const {
    const int cells = rows_.tile.cells * columns_.tile.cells;
    std::vector<ir::MemoryId> kept;
    for (const Type type : terms_.carried) kept.push_back(b_.local(type, {cells}));
    for (std::size_t i = 0; i < results.size(); ++i) {
      b_.store(kept[i % kept.size()], {b_.index(i / kept.size())}, results[i]);
    }
    const int width = columns_.run();
    const int runs_in_row = columns_.tile.cells / width;
    const auto deliver_run = [&](Expr number) {
      std::vector<Exprs> run(width);
      for (int i = 0; i < width; ++i) {
        for (const ir::MemoryId values : kept)
          run[i].push_back(b_.load(values, {number * width + i}));
      }
      const Expr row = number / runs_in_row;
      parts_.deliver(
          job_.part,
          {columns_.origin + columns_.run_start(number % runs_in_row),
           rows_.origin + rows_.run_start(row / rows_.run()) + row % rows_.run(), job_.batch},
          run);
    };
    b_.repeat(b_.index(cells / width), deliver_run,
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
