#include "analysis/variation.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "ir/text.hpp"

namespace cellwise::analysis {
namespace {

using namespace ir;

/// Of the operand of `opaque`: the axes, then k for the outermost loop's index and c for its state.
std::string varies(std::string_view body) {
  const Function function = parse(fmt::format(R"(func domain=[9, 9, 1] {{
    @a = input 0 i32[9]  @t = local i32[4]
    %x = cell 0 : i32  %y = cell 1 : i32  %low = lt %x, 5:i32
    {} }})",
                                              body));
  const Variation variation(function);
  const ValueId value = std::ranges::find(function.nodes, Op::opaque, &Node::op)->operands[0];
  std::string text = variation[value].with_axis(0) ? "x" : "";
  if (variation[value].with_axis(1)) text += "y";
  for (const NodeId id : function.body().nodes) {
    if (function[id].op != Op::loop) continue;
    if (variation.with_index(value, function[id])) text += "k";
    if (variation.with_carried(value, function[id])) text += "c";
  }
  return text;
}

TEST(Variation, FollowsOperandsAndAddresses) {
  EXPECT_EQ(varies("%v = load @a true, %y  %p = opaque %v"), "y");
  EXPECT_EQ(varies("loop 9:i32 (%k) { %v = load @a %low, %k  %p = opaque %v }"), "xk");
}

TEST(Variation, GivesAConditionToABranchsResultsAlone) {
  EXPECT_EQ(varies("branch %low { %v = add %y, 1:i32  %p = opaque %v } {}"), "y");
  EXPECT_EQ(varies("%r = branch %low { yield %y } { yield 0:i32 }  %p = opaque %r"), "xy");
}

TEST(Variation, CarriesFromOneRoundToTheNext) {
  EXPECT_EQ(
      varies("%r, %s = loop 9:i32, 0:i32, 0:i32 (%k, %a, %b) { %p = opaque %a  yield %b, %y }"),
      "yc");
}

TEST(Variation, GivesCountsAndExitsToALoopsResults) {
  EXPECT_EQ(varies("%r = loop %y, 0:i32 (%k, %a) { yield %k }  %p = opaque %r"), "y");
  EXPECT_EQ(varies("%r = loop 9:i32, 0:i32 (%k, %a) { branch %low { exit true, %a } {}  yield %k } "
                   "%p = opaque %r"),
            "x");
}

TEST(Variation, PassesThroughLocalMemory) {
  EXPECT_EQ(varies("branch %low { store @t true, 1:i32, 0:i32 } {} "
                   "%v = load @t true, 0:i32  %p = opaque %v"),
            "x");
}

}  // namespace
}  // namespace cellwise::analysis
