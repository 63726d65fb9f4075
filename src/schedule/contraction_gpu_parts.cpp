#include "schedule/contraction_gpu_parts.hpp"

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

void ContractionParts::deliver(Expr part, const ContractionTerms::Cell& first,
                               const std::vector<Exprs>& results) const {
  ir::Builder& b = *part.builder;
  const int width = static_cast<int>(results.size());
  const int together = terms_.columns % width == 0 ? width : 1;
  for (int start = 0; start < width; start += together) {
    b.when((first[1] < terms_.rows) & (first[0] < terms_.columns - (start + together - 1)), [&] {
      for (int i = start; i < start + together; ++i) {
        const Expr x = first[0] + i;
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
  const int threads = std::min(128, context_.device.max_threads);
  const std::int64_t cells = terms_.batches * terms_.rows * terms_.columns;
  context_.launch("merge parts", {ceil_div(cells, threads), threads}, [&](ir::Builder& b) {
    const Expr place = b.group() * threads + b.thread();
    b.when(place < cells, [&] {
      const ContractionTerms::Cell cell{place % terms_.columns,
                                        place / terms_.columns % terms_.rows,
                                        place / (terms_.columns * terms_.rows)};
      const auto merge_part = [&](Expr part, const Exprs& earlier) {
        Exprs later;
        for (const ir::Memory& partial : partials_) {
          later.push_back(b.load(b.declare(as_input(partial)), {part * cells + place}));
        }
        return terms_.merge(cell, earlier, later);
      };
      terms_.finish(cell, b.loop(b.index(count), terms_.initial(cell), merge_part));
    });
  });
}

double merge_cycles(const plan::Capabilities& device, const ContractionTerms& terms,
                    std::int64_t length) {
  const auto parts = static_cast<double>(ceil_div(terms.form.depth, length));
  if (parts == 1) return 0;
  constexpr double launch = 3500;
  constexpr double latency_per_part = 60;
  constexpr double bytes_per_cycle = 12;  // For each core.
  double bytes = 0;
  for (const Type type : terms.carried) bytes += 2.0 * byte_size(type);
  bytes *= parts * static_cast<double>(terms.batches * terms.rows * terms.columns);
  return launch + parts * latency_per_part + bytes / (bytes_per_cycle * device.cores);
}

Expr clamped(Expr start, int step, int run, std::int64_t size) {
  if (size % run != 0) run = 1;
  return ir::minimum(start + step / run * run, size - run) + step % run;
}

}  // namespace cellwise::schedule
