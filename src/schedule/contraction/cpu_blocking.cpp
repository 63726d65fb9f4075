#include "schedule/contraction/cpu_blocking.hpp"

#include <algorithm>
#include <cmath>

#include "schedule/context.hpp"
#include "schedule/contraction/cpu_extremum.hpp"

namespace cellwise::schedule {
namespace {

// A model of a core, in cycles.
constexpr double operations_per_cycle = 2;
constexpr double loads_per_cycle = 1.5;
constexpr double latency = 4;
constexpr double cycles_to_pack_a_vector = 4;
constexpr double cycles_to_transpose_a_vector = 10;
constexpr double cycles_to_share_work = 12000;
constexpr double cycles_to_wake_a_core = 1000;

/// What one round of the loop needs.
struct Round {
  int carried = 0;
  int left = 0;
  int right = 0;
  int operations = 0;
  int widest = 4;  ///< Of the carried values, in bytes.
};

Round measure(const ir::Function& step, const analysis::ContractionForm& form) {
  const ir::Node& loop = step[form.loop];
  Round round{static_cast<int>(loop.results.size()), static_cast<int>(form.left.size()),
              static_cast<int>(form.right.size())};
  for (const ir::ValueId result : loop.results) {
    round.widest = std::max(round.widest, byte_size(step.type(result)));
  }
  std::vector<bool> seen(step.values.size());
  for (const auto* side : {&form.left, &form.right}) {
    for (const ir::ValueId value : *side) seen[ir::at(value)] = true;
  }
  std::vector<ir::ValueId> pending = step[loop.regions[0]].yields;
  while (!pending.empty()) {
    const ir::ValueId value = pending.back();
    pending.pop_back();
    const ir::Node* node = step.definition(value);
    if (seen[ir::at(value)] || node == nullptr || node->parent == ir::RegionId::body) continue;
    seen[ir::at(value)] = true;
    round.operations += ir::is_math_function(node->op) || !node->regions.empty() ? 16 : 1;
    const std::vector<ir::ValueId> inputs = ir::inputs_of(step, *node);
    pending.insert(pending.end(), inputs.begin(), inputs.end());
  }
  round.operations = std::max(round.operations, 1);
  return round;
}

double cycles_per_round(const Round& round, int rows, int vectors) {
  const double loads = rows * round.left + vectors * round.right;
  // The right operand comes from the second cache, at half a register a cycle.
  const double bound = std::max({rows * vectors * round.operations / operations_per_cycle,
                                 loads / loads_per_cycle, 2.0 * vectors * round.right, latency});
  return bound + loads / 16 + vectors * round.right / 4.0 + 0.5;
}

/// Takes the tile that covers the cells in the fewest cycles. A nearly equal one with less code, or
/// that more sizes would choose, is better.
void choose_tile(CpuBlocking& blocking, const Round& round, const ir::Cells& cells, int registers) {
  constexpr int most_operations = 96;
  constexpr double worth_changing = 0.96;
  // A row that is read in place needs a register for its address.
  const int most_rows = blocking.reads_left_in_place ? 8 : 16;
  const int spare = round.operations > 1 ? 2 : 0;
  const auto cost = [&](const ir::Cells& area, int rows, int vectors, bool with_edge) {
    const std::int64_t across = ceil_div(area[0], blocking.threads);
    const int rest = static_cast<int>(across % vectors);
    const double last = rest == 0 ? 0 : cycles_per_round(round, rows, with_edge ? rest : vectors);
    const std::int64_t whole_tiles = across / vectors;
    return double(ceil_div(area[1], rows)) *
           (double(whole_tiles) * cycles_per_round(round, rows, vectors) + last);
  };
  const auto improve = [&](const ir::Cells& area, double margin) {
    double best = margin * cost(area, blocking.tile_rows, blocking.tile_vectors, true);
    for (int vectors = 1; vectors <= 8; ++vectors) {
      for (int rows = 1; rows <= most_rows; ++rows) {
        const int live = rows * vectors * round.carried + vectors * round.right + round.left;
        if (live + spare > registers || rows * vectors * round.operations > most_operations) break;
        if (const double found = cost(area, rows, vectors, true); found < best) {
          best = found;
          blocking.tile_rows = rows;
          blocking.tile_vectors = vectors;
        }
      }
    }
  };
  improve({1 << 20, 1 << 20, 1}, 1);
  improve(cells, worth_changing);
  if (cost(cells, blocking.tile_rows, blocking.tile_vectors, true) <
      0.98 * cost(cells, blocking.tile_rows, blocking.tile_vectors, false)) {
    blocking.edge_vectors = ceil_div(cells[0], blocking.threads) % blocking.tile_vectors;
  }
}

std::int64_t bytes_of(const ir::Function& step, const std::vector<ir::ValueId>& values) {
  std::int64_t bytes = 0;
  for (const ir::ValueId value : values) bytes += byte_size(step.type(value));
  return std::max<std::int64_t>(bytes, 4);
}

std::int64_t multiple_below(std::int64_t limit, std::int64_t unit) {
  return std::max(limit / unit, std::int64_t{1}) * unit;
}

double packing_cycles(const CpuBlocking::Side& side) {
  return double(side.operands.size()) *
         (side.transposes ? cycles_to_transpose_a_vector : cycles_to_pack_a_vector);
}

/// Every task packs its own operands, so large tasks pack least and small ones balance best.
void choose_tasks(CpuBlocking& blocking, const Round& round, const ir::Cells& cells,
                  std::int64_t depth, int cores) {
  const double per_tile = cycles_per_round(round, blocking.tile_rows, blocking.tile_vectors);
  const std::int64_t fewest_down = ceil_div(cells[1], blocking.max_rows);
  const std::int64_t fewest_across = ceil_div(cells[0], blocking.max_columns);
  double best = HUGE_VAL;
  for (std::int64_t down = fewest_down; down < fewest_down + cores; ++down) {
    for (std::int64_t across = fewest_across; across < fewest_across + cores; ++across) {
      const std::int64_t rows = round_up(ceil_div(cells[1], down), blocking.tile_rows);
      const std::int64_t columns = round_up(ceil_div(cells[0], across), blocking.tile_columns());
      const std::int64_t tasks = ceil_div(cells[1], rows) * ceil_div(cells[0], columns) * cells[2];
      const std::int64_t tiles = rows / blocking.tile_rows * (columns / blocking.tile_columns());
      const double packing = (packing_cycles(blocking.left) * double(rows) +
                              packing_cycles(blocking.right) * double(columns)) /
                             blocking.threads;
      const double task = double(depth) * (double(tiles) * per_tile + packing);
      const double sharing = cycles_to_share_work +
                             cycles_to_wake_a_core * double(std::min<std::int64_t>(tasks, cores));
      const double total = double(ceil_div(tasks, cores)) * task + (tasks > 1 ? sharing : 0);
      if (total >= best) continue;
      best = total;
      blocking.rows = rows;
      blocking.columns = columns;
    }
  }
}

CpuBlocking::Side side_of(const ContractionTerms& terms, bool is_left) {
  CpuBlocking::Side side;
  int votes = 0;
  for (const ContractionTerms::Operand& operand : terms.operands) {
    if (operand.is_left != is_left) continue;
    side.operands.push_back(operand);
    side.types.push_back(operand.type);
    if (operand.varies_with_depth) votes += operand.runs_along_depth == is_left ? -1 : 1;
  }
  side.transposes = votes > 0;
  const ir::Node* load = terms.step.definition(side.operands[0].value, ir::Op::load);
  side.is_cheap =
      side.operands.size() == 1 && load != nullptr && terms.step.constant(load->operands[0]);
  return side;
}

}  // namespace

CpuBlocking cpu_blocking(const ContractionTerms& terms, const plan::Capabilities& device) {
  const ir::Function& step = terms.step;
  const analysis::ContractionForm& form = terms.form;
  constexpr std::int64_t carried_bytes = 3 << 20;
  constexpr std::int64_t long_row = 256;
  const Round round = measure(step, form);
  const ir::Cells& cells = *step.domain;
  CpuBlocking blocking{.left = side_of(terms, true),
                       .right = side_of(terms, false),
                       .threads = device.lanes * 4 / round.widest};
  // Left operands are broadcast one by one, so they can be read in any layout. Packing pays when
  // they are used often and come from beyond the caches, or lie across their lines.
  const bool may_skip_packing = !Extremum::of(terms);
  const std::int64_t all_left_bytes = form.depth * terms.rows * bytes_of(step, form.left);
  const bool is_near = all_left_bytes <= device.last_cache_bytes / 2;
  const bool is_narrow = terms.columns <= long_row;
  blocking.reads_left_in_place =
      may_skip_packing && blocking.left.is_cheap &&
      (blocking.left.transposes ? is_narrow && is_near : is_narrow || is_near);
  choose_tile(blocking, round, cells, device.vector_registers);

  // A tile's left operands stay in the first cache, and a task's right operands in the second.
  const std::int64_t left_bytes = blocking.tile_rows * bytes_of(step, form.left);
  const std::int64_t deepest = std::clamp<std::int64_t>(device.l2_bytes / 4096, 256, 512);
  blocking.max_depth = multiple_below(std::min(device.l1_bytes / 2 / left_bytes, deepest), 16);
  const std::int64_t column_bytes = blocking.max_depth * bytes_of(step, form.right);
  blocking.max_columns = multiple_below(
      std::min<std::int64_t>(device.l2_bytes / 2 / column_bytes, 768), blocking.tile_columns());
  const std::int64_t row_bytes = blocking.max_columns * bytes_of(step, step[form.loop].results);
  blocking.max_rows = multiple_below(carried_bytes / row_bytes, blocking.tile_rows);

  blocking.depth =
      round_up(ceil_div(form.depth, ceil_div(form.depth, blocking.max_depth)), blocking.threads);
  choose_tasks(blocking, round, cells, form.depth, device.cores);

  const std::int64_t right_bytes = form.depth * terms.columns * bytes_of(step, form.right);
  blocking.reads_right_in_place =
      may_skip_packing && blocking.right.is_cheap && !blocking.right.transposes &&
      terms.columns >= blocking.threads &&
      (blocking.rows <= 3 * blocking.tile_rows || right_bytes <= device.l1_bytes / 2);
  // Long rows are read a few at a time, as streams that the hardware can follow.
  if (blocking.reads_right_in_place && terms.columns > long_row) blocking.depth = 16;
  blocking.prefetches_left = !blocking.reads_left_in_place && terms.rows > 3 * blocking.tile_rows &&
                             all_left_bytes > device.l2_bytes / 2;
  blocking.prefetches_carried =
      form.depth > blocking.depth && blocking.rows * row_bytes > device.l2_bytes / 4;
  return blocking;
}

}  // namespace cellwise::schedule
