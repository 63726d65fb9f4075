#include "passes/fusion/runs.hpp"

#include <algorithm>
#include <set>

namespace cellwise::passes {
namespace {

using namespace ir;

constexpr int least_cycles = 3;
constexpr int longest_period = 4;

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
  return a.domain == b.domain && a.math == b.math &&
         std::ranges::equal(a.nodes, b.nodes, same_node) &&
         std::ranges::equal(a.regions, b.regions, same_region) &&
         std::ranges::equal(a.values, b.values, {}, &Value::type, &Value::type) &&
         std::ranges::equal(a.memories, b.memories, same_layout);
}

class RunFinder {
 public:
  explicit RunFinder(const plan::Plan& chain) : chain_(chain), buffers_(chain.buffers.size()) {
    for (int step = 0; step < std::ssize(chain.steps); ++step) {
      const StepSummary summary = summarize(chain, function(step));
      may_repeat_.push_back(is_map(chain.steps[step]) && !summary.updates);
      for (const int storage : summary.reads) buffers_[storage].last_reader = step;
      for (const int storage : summary.writes) buffers_[storage].writers.push_back(step);
    }
  }

  std::vector<Run> find() const {
    std::vector<Run> runs;
    for (int first = 0; first < std::ssize(chain_.steps);) {
      Run best;
      for (int period = 1; period <= longest_period && best.length == 0; ++period) {
        best = run_from(first, period);
      }
      first += std::max(best.length, 1);
      if (best.length > 0) runs.push_back(std::move(best));
    }
    return runs;
  }

 private:
  struct Use {
    std::vector<int> writers;
    int last_reader = -1;
  };

  const Function& function(int step) const { return chain_.steps[step].function; }

  static bool is_result(const Memory& memory) { return memory.role == Role::output; }

  /// Of length 0 if there is none.
  Run run_from(int first, int period) const {
    const int steps = static_cast<int>(chain_.steps.size());
    if (first + least_cycles * period > steps) return {};
    // By the third cycle, everything that is fed back comes from within the run.
    Run run{.first = first};
    const int model = first + 2 * period;
    for (int phase = 0; phase < period; ++phase)
      run.fed.push_back(fed_inputs(model + phase, first));
    const std::vector<Earlier> live = run.live_before(0);
    if (live.empty() || live.back().age > 2 * period) return {};

    for (int end = first + period; end <= steps; end += period) {
      for (int step = end - period; step < end; ++step) {
        if (!follows(run, step, model + (step - first) % period)) return checked(run);
      }
      if (!keeps_to_itself(run, end, live)) break;
      run.length = end - first;
    }
    return checked(run);
  }

  static Run checked(const Run& run) {
    return run.length >= least_cycles * run.period() ? run : Run{};
  }

  std::map<MemoryId, Earlier> fed_inputs(int step, int first) const {
    std::map<MemoryId, Earlier> fed;
    const std::vector<Memory>& memories = function(step).memories;
    for (std::size_t input = 0; input < memories.size(); ++input) {
      if (memories[input].role != Role::input) continue;
      const std::vector<int>& writers = buffers_[memories[input].slot].writers;
      if (writers.size() != 1 || writers[0] < first || writers[0] >= step) continue;
      const std::vector<Memory>& made = function(writers[0]).memories;
      const auto output = std::ranges::find(made, memories[input].slot, &Memory::slot);
      if (output == made.end()) continue;
      fed[static_cast<MemoryId>(input)] = {step - writers[0],
                                           static_cast<MemoryId>(output - made.begin())};
    }
    return fed;
  }

  /// Whether a step is its model again, wired in the same way. Notes the initial arrays it reads.
  bool follows(Run& run, int step, int model) const {
    const Function& own = function(step);
    if (!may_repeat_[step] || own.domain != function(run.first).domain ||
        !is_same_code(own, function(model))) {
      return false;
    }
    const auto& fed = run.fed[(step - run.first) % run.period()];
    for (std::size_t i = 0; i < own.memories.size(); ++i) {
      const Memory& memory = own.memories[i];
      if (!memory.is_global()) continue;
      const std::vector<int>& writers = buffers_[chain_.storage_of(memory.slot)].writers;
      const auto source = fed.find(static_cast<MemoryId>(i));
      const bool is_settled = writers.empty() || writers.back() < run.first;
      if (is_result(memory)) {
        if (writers.size() != 1) return false;
      } else if (source == fed.end()) {
        if (!is_settled || memory.slot != function(model).memories[i].slot) return false;
      } else if (const int maker = step - source->second.age; maker >= run.first) {
        const std::vector<Memory>& made = function(maker).memories;
        const std::size_t output = at(source->second.output);
        if (output >= made.size() || made[output].slot != memory.slot) return false;
      } else {
        const Earlier before{run.first - maker, source->second.output};
        if (!is_settled || run.initial.emplace(before, memory).first->second.slot != memory.slot) {
          return false;
        }
      }
    }
    return true;
  }

  /// Whether nothing from `end` on wants an array that the last cycles made, but for the live ones.
  bool keeps_to_itself(const Run& run, int end, const std::vector<Earlier>& live) const {
    for (int step = std::max(run.first, end - 3 * run.period()); step < end; ++step) {
      const std::vector<Memory>& memories = function(step).memories;
      for (std::size_t i = 0; i < memories.size(); ++i) {
        const Earlier made{end - step, static_cast<MemoryId>(i)};
        if (!is_result(memories[i]) || std::ranges::binary_search(live, made)) continue;
        if (chain_.buffers[memories[i].slot].kind != plan::Buffer::Kind::scratch ||
            buffers_[memories[i].slot].last_reader >= end) {
          return false;
        }
      }
    }
    return true;
  }

  const plan::Plan& chain_;
  std::vector<Use> buffers_;  ///< By storage.
  std::vector<bool> may_repeat_;
};

}  // namespace

std::vector<Earlier> Run::live_before(int phase) const {
  std::set<Earlier> live;
  for (int reader = 0; reader < period(); ++reader) {
    for (const auto& [input, source] : fed[(phase + reader) % period()]) {
      for (int age = source.age - reader; age > 0; age -= period())
        live.insert({age, source.output});
    }
  }
  return {live.begin(), live.end()};
}

std::vector<Run> find_runs(const plan::Plan& chain) { return RunFinder(chain).find(); }

}  // namespace cellwise::passes
