// Turns assignments and jumps into structured SSA.
//
// The state of a cell is a stack of slots. `break`, `continue` and `return` all jump to the end of
// something that encloses them. A jump out of a loop is an `exit`. Any other sets its state aside
// with the condition under which it was taken, the code up to its target runs only where it was
// not, and the states meet there. Keeping them apart until then keeps their types apart:
//
//   if (c) return a;        %r = branch %c { yield %a } {
//   return f(b);                   ...f(b)...
//                                  yield %fb }
#pragma once

#include <deque>

#include "javascript/facts.hpp"
#include "javascript/joins.hpp"

namespace cellwise::javascript {

using Store = std::vector<Value>;

class Flow {
 public:
  using Action = std::function<void()>;
  using Target = std::size_t;

  /// `loop_cap` is the setting loopMaxIterations, or 0.
  Flow(const Numbers& numbers, const Joins& joins, Facts& facts, std::int64_t loop_cap);

  Value& operator[](std::size_t slot) { return path_.store[slot]; }
  std::size_t height() const { return path_.store.size(); }
  std::size_t push(Value value);
  Value pop();
  void trim(std::size_t height);

  /// Whether any path comes this far.
  bool is_running() const { return path_.running; }
  /// Whether every path does.
  bool is_straight() const { return path_.running && path_.jumps.empty(); }
  /// Runs the action on the paths that have not jumped.
  void proceed(const Action& action);
  /// If one arm always jumps, `rest` continues the other, and the answer is true.
  bool fork(Expr condition, const Action& if_true, const Action& if_false, const Action& rest = {});
  Value choose(Expr condition, const std::function<Value()>& if_true,
               const std::function<Value()>& if_false);

  /// Runs a body whose end can be jumped to. Every path through it must end in a jump.
  void enclose(const std::function<void(Target end)>& body);
  void jump(Target target);
  void jump_if(Expr condition, Target target);
  /// Whether a jump to the target is no more than an `exit`.
  bool ends_innermost_loop(Target target) const;

  /// Repeats the round until it jumps out. It may be called more than once.
  void loop(Site site, const std::function<void(Target end)>& round);
  /// Notes that a local array's memory is set up here, and so again in each round of each loop.
  void note_allocation(Site array);

 private:
  struct Jump {
    Target target;
    Store store;  ///< Its last slot says whether the jump was taken.
  };

  struct Path {
    bool running = true;
    Store store{};
    std::vector<Jump> jumps{};
  };

  struct Arm {
    ir::RegionId region;
    Path path;
  };

  struct Enclosure {
    std::size_t height;
    std::size_t loops;  ///< How many are open inside it and around it.
    bool is_loop;
  };

  struct Loop {
    Site site;
    Store shape;  ///< Its last slot says which target beyond the loop was jumped to, if any.
    bool widened = false;
    bool may_finish = false;  ///< Whether the code after it can be reached.
    std::set<Target> escapes{};
    std::vector<Site> allocations{};
  };

  void merge(Expr condition, Arm& if_true, Arm& if_false, const Store& before);
  ir::Exprs carry(Expr condition, std::array<ir::RegionId, 2> regions,
                  const std::array<ir::Exprs, 2>& yields);
  /// The numbers that the innermost loop carries, or nothing if its shape must widen first.
  std::optional<ir::Exprs> fit_to_loop();
  void exit_loop(Expr condition);
  void resume_escapes(std::set<Target> escapes, Expr leaving, bool may_finish);

  const Numbers& numbers_;
  ir::Builder& builder_;
  const Joins& joins_;
  Facts& facts_;
  std::int64_t loop_cap_;
  Path path_;
  std::vector<Enclosure> enclosures_;
  std::deque<Loop> loops_;
};

}  // namespace cellwise::javascript
