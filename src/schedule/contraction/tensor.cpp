#include "schedule/contraction/tensor.hpp"

#include <algorithm>
#include <bit>

namespace cellwise::schedule {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;
using Operand = ContractionTerms::Operand;
namespace tp = ir::tensor_product;

constexpr int warp = 32;
/// Two bfloat16 values share a u32 word.
constexpr int chunk_words = tp::chunk / 2;
constexpr int unit_words = tp::lines * tensor_part_unit / 2;

// A summary describes a set of values in 32 bits that merge by `or`. Bit 0 says that some value
// needs more than one piece. Bit b says that some exponent field is from 8b to 8b + 7; bit 1 also
// stands for those below, and zeros set nothing.
constexpr std::uint32_t needs_more_pieces = 1;
/// Below these, the last piece would underflow. Above, the first could round to infinity.
constexpr std::uint32_t extreme_exponents = 0x80000006;

/// The lines of an operand, in panels of one block's width.
std::int64_t panels(const ContractionTerms& terms, const Operand& operand) {
  return ceil_div(operand.lines, tp::lines) * (operand.varies_with_batch ? terms.batches : 1);
}

/// The most that the pieces can take, whatever was fused into the operands.
double piece_bytes(const ContractionTerms& terms) {
  const std::int64_t lines = round_up(terms.rows, tp::lines) + round_up(terms.columns, tp::lines);
  return 2.0 * tp::pieces * static_cast<double>(terms.batches * lines) *
         static_cast<double>(round_up(terms.form.depth, tensor_part_unit));
}

Expr summarize(const Exprs& values) {
  ir::Builder& b = *values[0].builder;
  const Expr zero = b.constant(Type::u32, 0);
  Expr before_least = !zero;  // Zeros wrap around, out of the way.
  Expr greatest = zero;
  Expr any = zero;
  for (const Expr value : values) {
    const Expr magnitude = b.bitcast(value, Type::u32) & 0x7fffffff;
    before_least = ir::minimum(before_least, magnitude - 1);
    greatest = ir::maximum(greatest, magnitude);
    any = any | magnitude;
  }
  const auto exponent_bit = [](Expr magnitude) { return 1 << ir::maximum(magnitude >> 26, 1); };
  return b.select(ir::equal(greatest, 0), zero,
                  exponent_bit(before_least + 1) | exponent_bit(greatest) |
                      ir::unequal(any & 0xffff, 0).to(Type::u32));
}

/// Gives every thread the `or` of all threads' values.
Expr merge_summaries(Expr summary, int threads) {
  ir::Builder& b = *summary.builder;
  for (int distance = 1; distance < warp; distance *= 2) {
    summary = summary | b.apply(Op::shuffle, {summary, (b.thread(Type::i32) % warp) ^ distance});
  }
  const ir::MemoryId warps = b.shared(Type::u32, {threads / warp});
  b.store(warps, {b.thread() / warp}, summary, ir::equal(b.thread() % warp, 0));
  b.barrier();
  for (int i = 0; i < threads / warp; ++i) summary = summary | b.load(warps, {b.index(i)});
  return summary;
}

/// Whether the pieces carry these values, and their products and sums stay normal numbers.
Expr fits_pieces(Expr left, Expr right, std::int64_t depth) {
  ir::Builder& b = *left.builder;
  const auto lowest = [&](Expr summary) {
    const Expr exponents = summary & ~needs_more_pieces;
    return b.apply(Op::count_ones, {(exponents & -exponents) - 1}).to(Type::i32);
  };
  const auto highest = [&](Expr summary) {
    return 31 - b.apply(Op::leading_zeros, {summary}).to(Type::i32);
  };
  constexpr int bias = 127;
  const Expr least = (lowest(left) + lowest(right)) * 8 - 2 * bias;
  const Expr greatest = (highest(left) + highest(right) + 2) * 8 - 2 * bias;
  const int growth = std::bit_width(static_cast<std::uint64_t>(depth));
  return ir::equal((left | right) & extreme_exponents, 0) & (least >= -100) &
         (greatest + growth < 127);
}

class TensorProduct {
 public:
  TensorProduct(Context& context, const ContractionTerms& terms, const ContractionParts& parts)
      : context_(context),
        terms_(terms),
        parts_(parts),
        left_(terms.operands[0]),
        right_(terms.operands[1]),
        panel_units_(ceil_div(terms.form.depth, tensor_part_unit)),
        left_units_(panels(terms, left_) * panel_units_),
        units_(left_units_ + panels(terms, right_) * panel_units_),
        pieces_(context.scratch(Type::u32, {units_ * (tp::pieces * unit_words + 1)})),
        done_(context.scratch(Type::i32, {1})) {}

  ir::Memory launch() const {
    context_.launch("split into bfloat16", {units_, split_threads}, [&](ir::Builder& b) {
      const Exprs found = b.branch(
          b.group() < left_units_, [&] { return read_unit(left_, b.group(), 0); },
          [&] { return read_unit(right_, b.group() - left_units_, left_units_); });
      split(found[0], found[1], found[2], Exprs(found.begin() + 3, found.end()));
    });
    const std::int64_t groups =
        std::min<std::int64_t>(parts_.jobs(tp::lines, tp::lines), context_.device.cores);
    context_.launch("tensor product", {groups, tp::threads}, [&](ir::Builder& b) { multiply(b); });
    return done_;
  }

 private:
  // One group splits a unit. Each thread takes as many chunks as a block has along its rounds.
  static constexpr int split_threads = tp::lines * tp::unit_blocks;
  static constexpr int turns = tp::rounds / tp::chunk;

  Expr summary_word(Expr unit) const { return unit + tp::pieces * unit_words * units_; }

  /// Gives the unit, the place in it of this thread's first chunk, the distance to its next ones,
  /// and then their values.
  Exprs read_unit(const Operand& operand, Expr number, std::int64_t first_unit) const {
    ir::Builder& b = *number.builder;
    // Neighbouring groups, and neighbouring threads, read neighbouring memory.
    const bool along = operand.runs_along_depth;
    const std::int64_t all_panels = panels(terms_, operand);
    const Expr panel = along ? number / panel_units_ : number % all_panels;
    const Expr unit = along ? number % panel_units_ : number / all_panels;
    const std::int64_t batch_panels = ceil_div(operand.lines, tp::lines);
    const Expr lane = b.thread() % tp::lines;
    const Expr line = along ? lane / turns : lane;
    const Expr chunk = b.thread() / tp::lines * turns + (along ? lane % turns : b.index(0));
    const int run = along && parts_.divides(4, terms_.form.depth) ? 4 : 1;
    const int line_step = along ? tp::lines / turns : 0;
    const int chunk_step = along ? 0 : 1;

    Exprs found{first_unit + panel * panel_units_ + unit, chunk * tp::lines + line,
                b.index(chunk_step * tp::lines + line_step)};
    for (int turn = 0; turn < turns; ++turn) {
      const Expr start = unit * tensor_part_unit + (chunk + turn * chunk_step) * tp::chunk;
      const Expr source = ir::minimum(panel % batch_panels * tp::lines + line + turn * line_step,
                                      operand.lines - 1);
      for (int i = 0; i < tp::chunk; ++i) {
        const Expr value = terms_.operand(operand, panel / batch_panels, source,
                                          clamped(start, i, run, terms_.form.depth));
        found.push_back(b.select(start + i < terms_.form.depth, value, b.constant(Type::f32, 0)));
      }
    }
    return found;
  }

  void split(Expr unit, Expr place, Expr step, Exprs values) const {
    ir::Builder& b = *unit.builder;
    const ir::MemoryId pieces = b.declare(as_output(pieces_));
    // Each piece is what remains, rounded to 8 bits. The subtractions are exact.
    const auto store_piece = [&](int piece) {
      Exprs rounded;
      for (Expr& value : values) {
        rounded.push_back((b.bitcast(value, Type::u32) + 0x8000) & 0xffff0000);
        value = value - b.bitcast(rounded.back(), Type::f32);
      }
      for (int word = 0; word < turns * chunk_words; ++word) {
        const Expr chunk = place + step * (word / chunk_words);
        b.store(pieces,
                {(unit + piece * units_) * unit_words + chunk * chunk_words + word % chunk_words},
                rounded[2 * word] >> 16 | rounded[2 * word + 1]);
      }
    };
    const Expr mine = summarize(values);
    store_piece(0);
    const Expr summary = merge_summaries(mine, split_threads);
    b.store(pieces, {summary_word(unit)}, summary, ir::equal(b.thread(), 0));
    b.when(ir::unequal(summary & needs_more_pieces, 0), [&] {
      for (int piece = 1; piece < tp::pieces; ++piece) store_piece(piece);
    });
  }

  Expr summary_of(ir::Builder& b, std::int64_t first, std::int64_t end) const {
    const auto gather = [&](Expr turn, const Exprs& summary) {
      const Expr unit = ir::minimum(turn * tp::threads + b.thread() + first, end - 1);
      return Exprs{summary[0] | b.load(b.declare(as_input(pieces_)), {summary_word(unit)})};
    };
    return b.loop(b.index(ceil_div(end - first, tp::threads)), {b.constant(Type::u32, 0)},
                  gather)[0];
  }

  void multiply(ir::Builder& b) const {
    const Exprs mine{summary_of(b, 0, left_units_), summary_of(b, left_units_, units_)};
    const Expr left = merge_summaries(mine[0], tp::threads);
    const Expr right = merge_summaries(mine[1], tp::threads);
    const Expr fits = fits_pieces(left, right, terms_.form.depth).to(Type::i32);
    b.store(b.declare(as_output(done_)), {b.index(0)}, fits, ir::equal(b.group() + b.thread(), 0));

    const Exprs operands{fits * parts_.jobs(tp::lines, tp::lines), b.constant(Type::i32, units_)};
    b.append({.op = Op::tensor_product,
              .flags = {.unrolled = parts_.count > 1 || terms_.has_light_finish()},
              .memory = b.declare(as_input(pieces_)),
              .immediate = spacing(),
              .operands = ir::ids_of(operands),
              .regions = {blocks_region(b), delivery_region(b)}},
             {});
  }

  int spacing() const { return parts_.has_aligned_runs(4) ? 1 : tp::spread; }

  Job job(Expr number) const {
    const std::int64_t last = parts_.jobs(tp::lines, tp::lines) - 1;
    return parts_.job(number.builder->bounded(number.to(Type::i64), 0, last), tp::lines, tp::lines);
  }

  ir::RegionId blocks_region(ir::Builder& b) const {
    const ir::RegionId region = b.open({Type::i32});
    const Job mine = job(b.parameters(region)[0]);
    const auto first_unit = [&](const Operand& operand, Expr panel, std::int64_t before) {
      if (operand.varies_with_batch)
        panel = panel + mine.batch * ceil_div(operand.lines, tp::lines);
      return (before + panel * panel_units_ + mine.first_round / tensor_part_unit).to(Type::i32);
    };
    b.close({first_unit(left_, mine.row, 0), first_unit(right_, mine.column, left_units_),
             ((mine.rounds + (tp::rounds - 1)) / tp::rounds).to(Type::i32)});
    return region;
  }

  ir::RegionId delivery_region(ir::Builder& b) const {
    const ir::RegionId region =
        b.open({Type::i32, Type::i32, Type::i32, Type::f32, Type::f32, Type::f32, Type::f32});
    const Exprs given = b.parameters(region);
    const Job mine = job(given[0]);
    const Expr y = mine.row * tp::lines + (given[1].to(Type::i64) & (tp::lines - 1));
    const int column_bits = spacing() == 1 ? tp::lines - 4 : tp::spread - 1;
    const Expr x = mine.column * tp::lines + (given[2].to(Type::i64) & column_bits);
    std::vector<Exprs> results;
    for (int i = 0; i < 4; ++i) {
      const ContractionTerms::Cell cell{
          clamped(x, i * spacing(), spacing() == 1 ? 4 : 1, terms_.columns),
          ir::minimum(y, terms_.rows - 1), mine.batch};
      const Exprs sum{given[3 + i]};
      results.push_back(parts_.count > 1 ? sum : terms_.merge(cell, terms_.initial(cell), sum));
    }
    parts_.deliver(mine.part, {x, y, mine.batch}, spacing(), results);
    b.close();
    return region;
  }

  Context& context_;
  const ContractionTerms& terms_;
  const ContractionParts& parts_;
  const Operand& left_;
  const Operand& right_;
  const std::int64_t panel_units_;
  const std::int64_t left_units_;
  const std::int64_t units_;
  const ir::Memory pieces_;
  const ir::Memory done_;
};

}  // namespace

bool suits_tensor_cores(const plan::Capabilities& device, const ContractionTerms& terms) {
  return device.compute_capability == tp::compute_capability && terms.form.is_product &&
         terms.loop.is_regroupable_loop() && terms.carried[0] == Type::f32 &&
         terms.operands.size() == 2 &&
         piece_bytes(terms) <= static_cast<double>(device.memory_bytes) / 4;
}

double tensor_cycles(const plan::Capabilities& device, const ContractionTerms& terms,
                     std::int64_t length) {
  constexpr double launches = 12000;
  constexpr double cycles_per_round = 60;
  constexpr double cycles_per_job = 3000;
  const std::int64_t jobs = ceil_div(terms.form.depth, length) * terms.batches *
                            ceil_div(terms.rows, tp::lines) * ceil_div(terms.columns, tp::lines);
  const auto rounds = static_cast<double>(std::min(length, terms.form.depth));
  const double moved = piece_bytes(terms) * 10 / 6;
  return launches + moved / (memory_bytes_per_cycle * device.cores) +
         static_cast<double>(ceil_div(jobs, device.cores)) *
             (rounds * cycles_per_round + cycles_per_job);
}

ir::Memory launch_tensor_product(Context& context, const ContractionTerms& terms,
                                 const ContractionParts& parts) {
  return TensorProduct(context, terms, parts).launch();
}

}  // namespace cellwise::schedule
