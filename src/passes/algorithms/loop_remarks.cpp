#include "passes/algorithms/loop_remarks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/accumulation.hpp"
#include "analysis/contraction.hpp"

namespace cellwise::passes {
namespace {

constexpr std::string_view scan = "scan";
constexpr std::string_view shared_work = "shared work";
constexpr std::string_view reduction = "reduction";
constexpr std::string_view contraction = "contraction";

/// Whether the loop reads something for each row and something for each column, as a product does.
bool reads_rows_and_columns(const analysis::Loops& loops, const ir::Node& loop) {
  std::array<bool, 2> reads{};
  loops.step.walk(loop.regions[0], [&](const ir::Node& node) {
    if (node.op != ir::Op::load || !loops.variation.with_index(node.result(), loop)) return;
    const analysis::Varies varies = loops.variation[node.result()];
    if (varies.with_axis(0) != varies.with_axis(1)) reads[varies.with_axis(1) ? 1 : 0] = true;
  });
  return reads[0] && reads[1];
}

std::string_view why_no_contraction(const analysis::Loops& loops, const ir::Node& loop) {
  if (!analysis::is_plain_loop(loops.step, loop)) return "it may stop early";
  if (!loops.step.constant(loop.operands[0])) return "its number of rounds is not fixed";
  if (analysis::contraction_form(loops.step, loops.variation, loop, 1, 0)) {
    return "it has too few rows or columns for tiles";
  }
  return "some read depends on both row and column, or on a running value";
}

}  // namespace

void LoopRemarks::found(const plan::Pattern& pattern, Location location) {
  if (std::holds_alternative<plan::Contraction>(pattern)) {
    add(true, contraction, "tiles of cells share what they read", location);
  } else if (std::holds_alternative<plan::Rows>(pattern)) {
    add(true, shared_work, "runs once for each row, which stays on chip", location);
  } else if (std::holds_alternative<plan::Scatter>(pattern)) {
    add(true, "scatter", "each group of threads fills its own bins first", location);
  } else if (const auto* walk = std::get_if<plan::Scan>(&pattern)) {
    add(true, scan, fmt::format("one pass along {} serves every cell", "xyz"[walk->axis]),
        location);
  } else if (const auto* split = std::get_if<plan::Reduction>(&pattern)) {
    const std::int64_t threads = split->teams.size * split->teams.parts;
    add(true, reduction,
        threads > 1 ? fmt::format("{} threads share the loop of each cell", threads)
                    : "cells run their loops together, reading memory in order",
        location);
  }
}

void LoopRemarks::moved_out(std::int64_t sharers, Location location) {
  if (sharers == 1) return;
  add(true, shared_work, fmt::format("runs once for every {} cells", sharers), location);
}

void LoopRemarks::has_effects(const ir::Node& loop) {
  add(false, reduction, "it, or work that it needs, writes memory or uses a local array",
      loop.location);
}

void LoopRemarks::near_miss(const analysis::Loops& loops, const ir::Node& loop) {
  if (reads_rows_and_columns(loops, loop)) {
    add(false, contraction, why_no_contraction(loops, loop), loop.location);
  }
  const auto count = loops.moving_count(loop);
  if (count && (loop.is_regroupable_loop() || loops.rounds_vary(loop).with_axis(count->axis))) {
    add(false, scan, "its terms differ from cell to cell, so no cell can reuse another's",
        loop.location);
  } else if (!loop.is_regroupable_loop()) {
    const analysis::Accumulation proof = analysis::prove_accumulation(loops.step, loop);
    if (!proof.is_proved()) add(false, count ? scan : reduction, proof.obstacle, proof.location);
  }
}

std::int64_t LoopRemarks::count_fired(const plan::Remarks& remarks, bool only_savings) {
  return std::ranges::count_if(remarks, [&](const plan::Remark& remark) {
    return remark.fired &&
           (!only_savings || remark.rewrite == scan || remark.rewrite == shared_work);
  });
}

void LoopRemarks::add(bool fired, std::string_view rewrite, std::string_view text,
                      Location location) {
  const auto is_same = [&](const plan::Remark& other) {
    return other.text == text && other.location.line == location.line;
  };
  if (std::ranges::any_of(remarks_, is_same)) return;
  remarks_.push_back({fired, std::string(rewrite), std::string(text), location});
}

}  // namespace cellwise::passes
