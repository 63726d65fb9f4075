// A few groups each take a long stretch of cells, and update bins of their own in shared memory.
// Only at its end does a group update the targets, once for each bin that it used.
#include "schedule/scatter.hpp"

#include <algorithm>

#include "analysis/accumulation.hpp"
#include "analysis/scatter.hpp"
#include "ir/inliner.hpp"

namespace cellwise::schedule {
namespace {

using ir::Expr;

struct Bins {
  analysis::PrivateTarget target;
  ir::MemoryId shared;
  Expr empty;
};

class BinnedCell : public ir::Inliner {
 public:
  BinnedCell(const ir::Function& step, ir::Builder& builder, const std::vector<Bins>& bins)
      : Inliner(step, builder), bins_(bins) {}

 private:
  ir::MemoryId mapped_memory(ir::MemoryId memory) override {
    for (const Bins& bins : bins_) {
      if (bins.target.memory == memory) return bins.shared;
    }
    return Inliner::mapped_memory(memory);
  }

  const std::vector<Bins>& bins_;
};

/// Shares the numbers from `begin` up to `end` among the group's threads.
void share(Expr begin, Expr end, int threads, int batch, const std::function<void(Expr)>& visit) {
  ir::Builder& builder = *begin.builder;
  const int block = threads * batch;
  const Expr blocks = (end - begin) / block;
  builder.repeat(blocks, [&](Expr step) {
    for (int i = 0; i < batch; ++i) visit(begin + step * block + i * threads + builder.thread());
  });
  const Expr rest = begin + blocks * block;
  builder.repeat((end - rest + (threads - 1)) / threads, [&](Expr step) {
    const Expr number = rest + step * threads + builder.thread();
    builder.when(number < end, [&] { visit(number); });
  });
}

}  // namespace

void schedule_scatter(Context& context) {
  const ir::Function& step = context.function;
  const plan::Capabilities& device = context.device;
  const auto targets = analysis::private_targets(step, device.shared_bytes);
  const ir::Cells cells = *step.domain;
  const int threads = device.is_cpu() ? device.lanes : std::min(device.max_threads, 512);
  const int batch = device.is_cpu() || step.nodes.size() > 100 ? 1 : 4;
  // A group's cells must repay clearing its bins and handing them on.
  std::int64_t least_cells = 1024;
  for (const auto& target : targets) least_cells += 8 * step[target.memory].shape.count();
  const std::int64_t stretch = round_up(
      std::max(least_cells, ceil_div(ir::count(cells), 4 * device.cores)), threads * batch);

  context.launch("scatter", {ceil_div(ir::count(cells), stretch), threads}, [&](ir::Builder& b) {
    std::vector<Bins> all;
    for (const auto& target : targets) {
      const ir::Memory& memory = step[target.memory];
      all.push_back({target, b.shared(memory.type, memory.shape),
                     b.constant(analysis::identity_of(target.op, memory.type))});
    }
    const auto each_bin = [&](const auto& visit) {
      for (const Bins& bins : all) {
        share(b.index(0), b.index(step[bins.target.memory].shape.count()), threads, 1,
              [&](Expr bin) { visit(bins, bin); });
      }
    };

    each_bin([&](const Bins& bins, Expr bin) { b.store(bins.shared, {bin}, bins.empty); });
    b.barrier();
    const Expr begin = b.group() * stretch;
    share(begin, minimum(begin + stretch, ir::count(cells)), threads, batch, [&](Expr place) {
      const Expr number = b.bounded(place, 0, ir::count(cells) - 1);
      BinnedCell(step, b, all)
          .bind_cell(
              {number % cells[0], number / cells[0] % cells[1], number / cells[0] / cells[1]})
          .emit_effects();
    });
    b.barrier();
    each_bin([&](const Bins& bins, Expr bin) {
      const Expr value = b.load(bins.shared, {bin});
      b.atomic(bins.target.op, b.declare(step[bins.target.memory]), {bin}, value,
               unequal(value, bins.empty));
    });
  });
}

}  // namespace cellwise::schedule
