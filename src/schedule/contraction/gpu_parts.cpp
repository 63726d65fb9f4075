#include "schedule/contraction/gpu_parts.hpp"

#include <algorithm>

namespace cellwise::schedule {

using ir::Expr;
using ir::Exprs;

ContractionParts::ContractionParts(Context& context, const ContractionTerms& terms,
                                   std::int64_t length)
    : length(length), count(ceil_div(terms.form.depth, length)), context_(context), terms_(terms) {
  if (count == 1) return;
  for (const Type type : terms.carried) {
    partials_.push_back(context.scratch(type, {count, terms.batches, terms.rows, terms.columns}));
  }
}

std::int64_t ContractionParts::jobs(int tile_rows, int tile_columns) const {
  return count * terms_.batches * ceil_div(terms_.rows, tile_rows) *
         ceil_div(terms_.columns, tile_columns);
}

Job ContractionParts::job(Expr number, int tile_rows, int tile_columns) const {
  // Jobs go down bands of tiles, so that those running together share rows and columns in cache.
  constexpr std::int64_t band = 16;
  ir::Builder& b = *number.builder;
  const std::int64_t rows = ceil_div(terms_.rows, tile_rows);
  const std::int64_t columns = ceil_div(terms_.columns, tile_columns);
  const Expr tile = number % (rows * columns);
  const Expr layer = number / (rows * columns);
  const Expr top = tile / (band * columns) * band;
  const Expr within = tile % (band * columns);
  const Expr height = ir::minimum(rows - top, band);
  const Expr part = count == 1 ? b.index(0) : layer / terms_.batches;
  return {.part = part,
          .batch = layer % terms_.batches,
          .row = b.bounded(top + within % height, 0, rows - 1),
          .column = b.bounded(within / height, 0, columns - 1),
          .first_round = part * length,
          .rounds = ir::minimum(terms_.form.depth - part * length, length)};
}

void ContractionParts::deliver(Expr part, const ContractionTerms::Cell& first, int spacing,
                               const std::vector<Exprs>& results) const {
  ir::Builder& b = *part.builder;
  const int width = static_cast<int>(results.size());
  const int together = spacing == 1 && has_aligned_runs(width) ? width : 1;
  for (int start = 0; start < width; start += together) {
    b.when(
        (first[1] < terms_.rows) & (first[0] < terms_.columns - (start + together - 1) * spacing),
        [&] {
          for (int i = start; i < start + together; ++i) {
            const Expr x = first[0] + i * spacing;
            if (count == 1) terms_.finish({x, first[1], first[2]}, results[i]);
            for (std::size_t value = 0; value < partials_.size(); ++value) {
              b.store(b.declare(as_output(partials_[value])), {part, first[2], first[1], x},
                      results[i][value]);
            }
          }
        });
  }
}

void ContractionParts::launch_merge() const {
  if (count == 1) return;
  const int threads = std::min(256, context_.device.max_threads);
  const std::int64_t cells = terms_.batches * terms_.rows * terms_.columns;
  const bool fills_device = cells >= std::int64_t{4} * threads * context_.device.cores;
  const int width = fills_device && has_aligned_runs(4) && terms_.has_light_finish() ? 4 : 1;
  const std::int64_t runs_in_row = terms_.columns / width;
  const auto merge_run = [&](ir::Builder& b, Expr run) {
    const auto cell = [&](int i) {
      return ContractionTerms::Cell{run % runs_in_row * width + i, run / runs_in_row % terms_.rows,
                                    run / (runs_in_row * terms_.rows)};
    };
    const auto merge_part = [&](Expr part, const Exprs& earlier) {
      return for_each_cell(width, [&](int i) {
        Exprs later;
        for (const ir::Memory& partial : partials_) {
          later.push_back(b.load(b.declare(as_input(partial)), {part * cells + run * width + i}));
        }
        return terms_.merge(cell(i), terms_.carried_by(i, earlier), later);
      });
    };
    const Exprs initial = for_each_cell(width, [&](int i) { return terms_.initial(cell(i)); });
    const Exprs merged = b.loop(b.index(count), initial, merge_part);
    for (int i = 0; i < width; ++i) terms_.finish(cell(i), terms_.carried_by(i, merged));
  };
  context_.launch("merge parts", {ceil_div(cells / width, threads), threads}, [&](ir::Builder& b) {
    const Expr run = b.group() * threads + b.thread();
    b.when(run < cells / width, [&] { merge_run(b, run); });
  });
}

double merge_cycles(const plan::Capabilities& device, const ContractionTerms& terms,
                    std::int64_t length) {
  const auto parts = static_cast<double>(ceil_div(terms.form.depth, length));
  if (parts == 1) return 0;
  constexpr double launch = 4500;
  constexpr double latency_per_part = 20;
  double bytes = 0;
  for (const Type type : terms.carried) bytes += byte_size(type);
  bytes *= parts * static_cast<double>(terms.batches * terms.rows * terms.columns);
  const bool cached = 2 * bytes <= static_cast<double>(device.l2_bytes);
  const double moving = cached ? bytes / cache_bytes_per_cycle : 2 * bytes / memory_bytes_per_cycle;
  return launch + parts * latency_per_part + moving / device.cores;
}

Expr clamped(Expr start, int step, int run, std::int64_t size) {
  return ir::minimum(start + step / run * run, size - run) + step % run;
}

}  // namespace cellwise::schedule
