#include "passes/fusion_sweeps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/stencil.hpp"
#include "passes/fusion_steps.hpp"

namespace cellwise::passes {
namespace {

using namespace ir;

/// Fewer sweeps do not repay the cells that neighbouring tiles both compute.
constexpr int least_sweeps = 3;
/// A larger stencil waits for arithmetic, not for memory.
constexpr int most_nodes = 400;

/// For each output that the next step reads, the input that it becomes.
using Feeds = std::map<MemoryId, MemoryId>;

bool is_same_code(const Function& a, const Function& b) {
  const auto same_node = [&](const Node& x, const Node& y) {
    return x.op == y.op && x.flags == y.flags && x.memory == y.memory &&
           x.immediate == y.immediate && x.operands == y.operands && x.regions == y.regions &&
           x.results == y.results;
  };
  const auto same_region = [](const Region& x, const Region& y) {
    return x.nodes == y.nodes && x.yields == y.yields;
  };
  const auto same_layout = [](const Memory& x, const Memory& y) {
    return x.role == y.role && x.type == y.type && x.shape == y.shape &&
           x.effective_strides() == y.effective_strides();
  };
  return a.domain == b.domain && std::ranges::equal(a.nodes, b.nodes, same_node) &&
         std::ranges::equal(a.regions, b.regions, same_region) &&
         std::ranges::equal(a.values, b.values, {}, &Value::type, &Value::type) &&
         std::ranges::equal(a.memories, b.memories, same_layout);
}

class SweepFinder {
 public:
  explicit SweepFinder(plan::Plan& chain)
      : chain_(chain), steps_(std::move(chain.steps)), users_(chain.buffers.size()) {
    for (const plan::Step& step : steps_) {
      const StepSummary& summary = summaries_.emplace_back(summarize(chain, step.function));
      for (const int storage : summary.reads) ++users_[storage];
      for (const int storage : summary.writes) ++users_[storage];
    }
  }

  void run() {
    chain_.steps.clear();
    for (std::size_t first = 0; first < steps_.size();) {
      const Feeds feeds = feeds_after(first);
      std::size_t last = first;
      while (!feeds.empty() && feeds_after(last) == feeds) ++last;
      const int sweeps = static_cast<int>(last - first) + 1;
      std::string_view obstacle;
      if (sweeps >= least_sweeps) {
        obstacle = add_sweeps(first, last, feeds);
        const std::string& name = steps_[first].function.name;
        remark(chain_, obstacle.empty(), "tiling in time",
               obstacle.empty() ? fmt::format("{} runs {} sweeps in tiles", name, sweeps)
                                : fmt::format("{} runs sweep by sweep, as {}", name, obstacle));
      }
      for (; first <= last; ++first) {
        if (sweeps < least_sweeps || !obstacle.empty()) {
          chain_.steps.push_back(std::move(steps_[first]));
        }
      }
    }
  }

 private:
  bool is_status(const Memory& memory) const {
    return chain_.buffers[memory.slot].kind == plan::Buffer::Kind::status;
  }

  /// Empty unless the next step is this one again, on this one's results, which it alone reads.
  Feeds feeds_after(std::size_t position) const {
    if (position + 1 == steps_.size() || !is_map(steps_[position]) ||
        !is_map(steps_[position + 1]) || summaries_[position].updates) {
      return {};
    }
    const Function& step = steps_[position].function;
    const Function& next = steps_[position + 1].function;
    if (!is_same_code(step, next)) return {};

    Feeds feeds;
    for (std::size_t i = 0; i < step.memories.size(); ++i) {
      const Memory& memory = step.memories[i];
      const int slot = next.memories[i].slot;
      if (!memory.is_global() || (memory.role == Role::output && !is_status(memory))) continue;
      const auto source = std::ranges::find_if(step.memories, [&](const Memory& other) {
        return other.role == Role::output && !is_status(other) && other.slot == slot;
      });
      if (source == step.memories.end()) {
        if (slot != memory.slot) return {};
      } else if (chain_.buffers[slot].kind != plan::Buffer::Kind::scratch || users_[slot] != 2) {
        return {};
      } else {
        feeds[static_cast<MemoryId>(source - step.memories.begin())] = static_cast<MemoryId>(i);
      }
    }
    return feeds.size() == summaries_[position].writes.size() ? feeds : Feeds{};
  }

  /// Gives what stands in the way, or nothing once the steps are added.
  std::string_view add_sweeps(std::size_t first, std::size_t last, const Feeds& feeds) {
    const StepSummary& summary = summaries_[first];
    if (summary.nodes > most_nodes) return "its arithmetic outweighs its memory traffic";
    if (std::ranges::find_first_of(summaries_[last].writes, summary.reads) !=
        summaries_[last].writes.end()) {
      return "it ends by overwriting its input";
    }

    Function whole = steps_[first].function;
    plan::Sweeps sweeps{.count = static_cast<int>(last - first) + 1};
    std::vector<analysis::Feedback> feedback;
    for (const auto [output, input] : feeds) {
      whole.memories[at(output)] = steps_[last].function[output];
      sweeps.feeds.push_back({whole[output].slot, whole[input].slot});
      feedback.emplace_back(whole[output].slot, whole[input].slot);
    }
    Function sweep = without_writes(whole, [&](const Memory& m) { return is_status(m); });
    const auto found = analysis::stencil_of(sweep, feedback);
    if (const auto* obstacle = std::get_if<std::string_view>(&found)) return *obstacle;

    if (summary.reports) {
      Function reports = without_writes(whole, [&](const Memory& m) { return !is_status(m); });
      const std::vector<int> reads = summarize(chain_, reports).reads;
      for (const auto [output, input] : feeds) {
        if (std::ranges::count(reads, chain_.storage_of(whole[input].slot)) > 0) {
          return "whether it fails depends on its state";
        }
      }
      chain_.steps.push_back({std::move(reports), plan::Map{}});
    }
    chain_.steps.push_back({std::move(sweep), std::move(sweeps)});
    return {};
  }

  plan::Plan& chain_;
  std::vector<plan::Step> steps_;
  std::vector<StepSummary> summaries_;
  std::vector<int> users_;  ///< By storage: the steps that read it, and those that write it.
};

}  // namespace

void find_sweeps(plan::Plan& chain) { SweepFinder(chain).run(); }

}  // namespace cellwise::passes
