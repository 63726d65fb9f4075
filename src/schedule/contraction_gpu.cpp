// Chooses how a GPU runs a contraction, by estimating the cycles that each way takes.
//
// The choice between tensor cores and ordinary arithmetic, and the cut of the depth into parts, fix
// the order of the sum. Their estimates therefore look at shapes, carried types and the device, and
// never at what was fused into the operands or after the loop.
#include "schedule/contraction_gpu.hpp"

#include <algorithm>
#include <limits>

#include "schedule/contraction_gpu_tiles.hpp"
#include "schedule/map.hpp"
#include "schedule/tensor.hpp"

namespace cellwise::schedule {
namespace {

struct Estimate {
  double cycles = std::numeric_limits<double>::infinity();
  std::int64_t part_length = 0;
};

/// The best cut into parts whose length is a multiple of `unit`.
template <class Cycles>
Estimate best_cut(const Context& context, const ContractionTerms& terms, std::int64_t unit,
                  Cycles cycles) {
  const std::int64_t units = ceil_div(terms.form.depth, unit);
  const std::int64_t most = terms.loop.is_regroupable_loop()
                                ? std::min<std::int64_t>(units, 4 * context.device.cores)
                                : 1;
  Estimate best;
  for (std::int64_t parts = 1; parts <= most; parts += 1 + parts / 8) {
    const std::int64_t length = ceil_div(units, parts) * unit;
    const double total = cycles(length) + merge_cycles(context.device, terms, length);
    if (total < best.cycles) best = {total, length};
  }
  return best;
}

}  // namespace

void schedule_gpu_contraction(Context& context) {
  const ContractionTerms terms(context.function);
  const plan::Capabilities& device = context.device;
  const Estimate tiled = best_cut(context, terms, max_tile_depth, [&](std::int64_t length) {
    return tiled_cycles(device, terms, length);
  });
  const Estimate tensor =
      !suits_tensor_cores(device, terms)
          ? Estimate{}
          : best_cut(context, terms, tensor_part_unit,
                     [&](std::int64_t length) { return tensor_cycles(device, terms, length); });
  const bool on_tensor_cores = tensor.cycles < tiled.cycles;
  const std::int64_t length = (on_tensor_cores ? tensor : tiled).part_length;
  const std::optional<Tiling> tiling = choose_tiling(device, terms, length);
  if (!tiling) return schedule_map(context);

  const ContractionParts parts(context, terms, length);
  std::optional<ir::Memory> done;
  if (on_tensor_cores) done = launch_tensor_product(context, terms, parts);
  launch_tiles(context, terms, parts, *tiling, done);
  parts.launch_merge();
}

}  // namespace cellwise::schedule
