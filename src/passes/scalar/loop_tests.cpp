#include "passes/scalar/loop_tests.hpp"

#include "passes/pass.hpp"

namespace cellwise::passes {
namespace {

using namespace ir;
using Place = LoopTest::Place;

class TestFinder {
 public:
  TestFinder(const Function& function, const analysis::Uses& uses, const Node& loop)
      : function_(function), uses_(uses), loop_(loop), body_(function[loop.regions[0]]) {}

  std::vector<LoopTest> find() {
    const auto has_effects = [&](NodeId id) { return has_effect(function_, function_[id]); };
    const auto carried = std::span(body_.parameters).subspan(1);
    const auto last_effect = std::find_if(body_.nodes.rbegin(), body_.nodes.rend(), has_effects);
    bool unchanged = true;
    bool guarded = false;
    for (const NodeId id : body_.nodes) {
      const Node& node = function_[id];
      if (!has_effects(id)) continue;
      unchanged = unchanged && node.op == Op::exit && gives(node, carried);
      if (node.op == Op::exit) {
        const bool is_tail = id == *last_effect && gives(node, body_.yields);
        const Place other = is_tail ? Place::tail : Place::middle;
        require(node.operands[0], false, unchanged ? Place::head : other, guarded, 0);
      }
      for (int arm = 0; node.op == Op::branch && arm < 2; ++arm) {
        if (final_exit(function_, node.regions[arm]) == nullptr) continue;
        require(node.operands[0], arm == 1, Place::middle, guarded, 0);
      }
      guarded = true;
    }
    std::ranges::sort(tests_, {},
                      [](LoopTest test) { return std::pair(test.place, test.condition); });
    return std::move(tests_);
  }

  std::vector<LoopTest> find_in(ValueId condition, bool wanted) {
    require(condition, wanted, Place::middle, false, 0);
    std::erase_if(tests_, [](const LoopTest& test) { return test.place == Place::next; });
    return std::move(tests_);
  }

 private:
  /// Whether the exit gives these values, for all the results that are used.
  bool gives(const Node& exit, std::span<const ValueId> values) const {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (exit.operands[i + 1] != values[i] && uses_.count(loop_.results[i]) > 0) return false;
    }
    return true;
  }

  /// Collects the tests that must pass for `value` to be `wanted`.
  void require(ValueId value, bool wanted, Place place, bool guarded, int depth) {
    constexpr int deepest = 12;
    if (++depth > deepest || !is_inside(function_, value, loop_)) return;
    const Node* node = function_.definition(value);
    if (node == nullptr) {
      if (place == Place::next || function_[value].region != loop_.regions[0]) return;
      return require(body_.yields[function_[value].position - 1], wanted, Place::next, true, depth);
    }
    // The last round still runs, so a test at the tail can go only if nothing else looks at it.
    if (place == Place::tail && uses_.count(value) > 1) place = Place::middle;

    const std::vector<ValueId>& operands = node->operands;
    const auto choice = [&](ValueId if_true, ValueId if_false) {
      const bool first = function_.integer(if_true) != std::int64_t{!wanted};
      const bool second = function_.integer(if_false) != std::int64_t{!wanted};
      if (first && second) return;
      require(operands[0], first, place, guarded, depth);
      require(first ? if_true : if_false, wanted, place, true, depth);
    };
    const auto add = [&](Op relation, ValueId left, ValueId right) {
      tests_.push_back({value, wanted, relation, left, right, place, guarded});
    };
    switch (node->op) {
      case Op::bit_not: return require(operands[0], !wanted, place, guarded, depth);
      case Op::bit_and:
      case Op::bit_or:
        if (wanted != (node->op == Op::bit_and)) return;
        for (const ValueId operand : operands) require(operand, wanted, place, guarded, depth);
        return;
      case Op::select: return choice(operands[1], operands[2]);
      case Op::branch:
        if (place == Place::tail && has_effect(function_, *node)) place = Place::middle;
        if (place == Place::tail && node->results.size() > 1) place = Place::middle;
        return choice(function_[node->regions[0]].yields[function_[value].position],
                      function_[node->regions[1]].yields[function_[value].position]);
      case Op::lt:
      case Op::le:
        if (wanted) return add(node->op, operands[0], operands[1]);
        return add(node->op == Op::lt ? Op::le : Op::lt, operands[1], operands[0]);
      case Op::eq:
      case Op::ne:
        if (wanted == (node->op == Op::ne)) add(Op::ne, operands[0], operands[1]);
        return;
      case Op::convert:
        if (wanted) add(Op::ne, operands[0], ValueId::none);
        return;
      default: return;
    }
  }

  const Function& function_;
  const analysis::Uses& uses_;
  const Node& loop_;
  const Region& body_;
  std::vector<LoopTest> tests_;
};

}  // namespace

std::vector<LoopTest> tests_of(const Function& function, const analysis::Uses& uses,
                               const Node& loop) {
  return TestFinder(function, uses, loop).find();
}

std::vector<LoopTest> tests_in(const Function& function, const analysis::Uses& uses,
                               const Node& loop, ValueId condition, bool wanted) {
  return TestFinder(function, uses, loop).find_in(condition, wanted);
}

}  // namespace cellwise::passes
