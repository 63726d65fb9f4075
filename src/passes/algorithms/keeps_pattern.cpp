#include <algorithm>

#include "analysis/contraction.hpp"
#include "analysis/loops.hpp"
#include "passes/algorithms.hpp"

namespace cellwise::passes {
namespace {

using ir::Function;
using ir::Node;

bool same_contraction(const Function& before, const Function& after) {
  const auto first = analysis::contraction_form(before), second = analysis::contraction_form(after);
  return first && second && first->depth == second->depth &&
         first->is_product == second->is_product &&
         before[first->loop].is_regroupable_loop() == after[second->loop].is_regroupable_loop();
}

bool same_shared_loops(const Function& before, const Function& after) {
  return std::ranges::equal(analysis::regroupable_loops(before), analysis::regroupable_loops(after),
                            [&](const Node* first, const Node* second) {
                              return before.integer(first->operands[0]) ==
                                         after.integer(second->operands[0]) &&
                                     analysis::is_plain_loop(after, *second);
                            });
}

bool same_rows(const Function& before, const Function& after) {
  const analysis::Loops loops(after);
  return same_shared_loops(before, after) &&
         std::ranges::none_of(analysis::regroupable_loops(after), [&](const Node* loop) {
           return loops.varies(inputs_of(after, *loop)).with_axis(0);
         });
}

bool same_scan(const Function& before, const Function& after, int axis) {
  const analysis::Loops old_loops(before), new_loops(after);
  const Node *first = old_loops.prefix_loop(axis), *second = new_loops.prefix_loop(axis);
  return first != nullptr && second != nullptr &&
         first->is_regroupable_loop() == second->is_regroupable_loop() &&
         old_loops.prefix_count(*first) == new_loops.prefix_count(*second);
}

}  // namespace

bool keeps_pattern(const plan::Step& before, const Function& after) {
  const plan::Pattern& pattern = before.pattern;
  if (std::holds_alternative<plan::Contraction>(pattern)) {
    return same_contraction(before.function, after);
  }
  if (std::holds_alternative<plan::Reduction>(pattern)) {
    return same_shared_loops(before.function, after);
  }
  if (std::holds_alternative<plan::Rows>(pattern)) return same_rows(before.function, after);
  const auto* scan = std::get_if<plan::Scan>(&pattern);
  return scan == nullptr || same_scan(before.function, after, scan->axis);
}

}  // namespace cellwise::passes
