#pragma once

#include <unordered_map>

#include "runtime/iterate.hpp"

namespace cellwise::node {

using Arrays = std::vector<runtime::Array>;

/// Calls that JavaScript made on stand-ins. Writing one down plans nothing and waits for nothing,
/// and any thread can then make them all, as often as it likes, without JavaScript.
class Script {
 public:
  using Action = std::function<Arrays(Arrays operands)>;
  using RoundMaker = std::function<runtime::Round(const Arrays&)>;
  struct Played {
    Arrays results;
    std::vector<runtime::Iterated> loops;  ///< Without their states.
  };

  // Each of these gives stand-ins with the types and shapes of its last argument.
  Arrays add_inputs(const Arrays& models);
  /// An operand that is not a stand-in is the same array in every play.
  Arrays add_call(const Arrays& operands, Action action, const Arrays& models);
  Arrays add_loop(std::int64_t limit, const RoundMaker& round, const Arrays& start);

  int loop_count() const { return loop_count_; }
  void finish(const Arrays& results) { results_ = use(results); }

  Played play(Arrays inputs) const;

 private:
  class Player;
  using Ids = std::vector<std::size_t>;
  struct Value {
    runtime::Array array;
    int uses = 0;
  };
  struct Step {
    Ids operands;
    Ids results;
    std::function<Arrays(Arrays, Player&)> action;
  };

  Ids use(const Arrays& arrays);
  Ids declare(const Arrays& models);
  Arrays stand_ins(const Ids& ids) const;

  std::vector<Value> values_;
  std::unordered_map<const runtime::Storage*, std::size_t> declared_;
  std::vector<Step> steps_;
  Ids inputs_;
  Ids results_;
  int loop_count_ = 0;
};

/// The last array is the condition, if there are more than the state has.
runtime::Round round_of(Arrays arrays, std::size_t state_size);

}  // namespace cellwise::node
