// What cutting and fusion must keep of a plan, where no result would show the loss.
#include <gtest/gtest.h>

#include "analysis/stencil.hpp"
#include "ir/text.hpp"
#include "passes/algorithms.hpp"
#include "passes/cut.hpp"
#include "passes/fusion.hpp"
#include "schedule/schedule.hpp"

namespace cellwise::passes {
namespace {

using Kind = plan::Buffer::Kind;

plan::Plan plan_of(const std::string& step) {
  const plan::Buffer line{Kind::external, Type::f32, {4096}};
  plan::Plan plan{.buffers = {line, line}};
  plan.steps.push_back({ir::parse(R"(func domain=[4096, 1, 1] {
    @a = input 0 f32[4096]
    @out = output 1 f32[4096]
    %x = cell 0 : i64
    )" + step + "  store @out true, %r, %x }"),
                        plan::Map{}});
  return plan;
}

TEST(Cutter, LeavesAScanInEachPiece) {
  for (const char* loop : {
           "%r = loop %x, 0:f32 (%k, %s) { %v = load @a true, %k  %t = add %s, %v  yield %t }",
           "%r = loop 4096:i64, 0:f32 (%k, %s) { %v = load @a true, %k  %t = add %s, %v"
           "  %in = lt %k, %x  %u = select %in, %t, %s  yield %u }",
       }) {
    const Cutter cutter(plan_of(loop), 0);
    const Piece piece{{1024, 0, 0, 0}, {1024, 1, 1, 1}};
    plan::Plan plan = cutter.plan(piece, cutter.windows(piece, {}));
    find_algorithms(plan, {});
    EXPECT_TRUE(std::holds_alternative<plan::Scan>(plan.steps.back().pattern)) << loop;
  }
}

TEST(Fuse, GivesFastMathOnlyToCodeThatAskedForIt) {
  for (const char* consumer :
       {"%r = load @a true, %x", "%y = sub 4095:i64, %x  %r = load @a true, %y"}) {
    for (const int fast : {0, 1}) {
      const plan::Buffer line{Kind::external, Type::f32, {4096}};
      plan::Plan chain{.buffers = {line, {Kind::scratch, Type::f32, {4096}}, line}};
      append_call(chain, plan_of("%v = load @a true, %x  %r = add %v, %v"), std::array{0, 1}, {});
      append_call(chain, plan_of(consumer), std::array{1, 2}, {});
      chain.steps[fast].function.math = Math::fast;
      fuse(chain, {});
      ASSERT_EQ(chain.steps.size(), 1U);
      EXPECT_EQ(chain.steps[0].function.math, Math::standard);
    }
  }
}

TEST(Stencil, NeedsNoMaskOnAReadThatASelectDiscards) {
  const auto needs_mask = [](const std::string& edge) {
    const plan::Plan plan = plan_of(
        "%i = sub %x, 1:i64  %in = le 0:i64, %i  %v = load @a %in, %i  %w = add %v, 1:f32"
        "  %edge = eq %x, " +
        edge + "  %r = select %edge, 0:f32, %w");
    const auto stencil = analysis::stencil_of(plan.steps[0].function, std::array{0});
    return std::get<analysis::Stencil>(stencil).taps.begin()->second.needs_mask;
  };
  EXPECT_FALSE(needs_mask("0:i64"));
  EXPECT_TRUE(needs_mask("4095:i64"));
}

TEST(SweepBands, TakeSeveralCyclesInAPassOnAnyNumberOfCores) {
  const plan::Buffer grid{Kind::external, Type::f32, {400, 3000}};
  plan::Plan plan{.buffers = {grid, grid}};
  plan.steps.push_back({ir::parse(R"(func domain=[3000, 400, 1] {
         @a = input 0 f32[400, 3000]  @out = output 1 f32[400, 3000]
         %x = cell 0 : i64  %y = cell 1 : i64  %above = sub %y, 1:i64  %in = le 0:i64, %above
         %r = load @a %in, %above, %x  store @out true, %r, %y, %x })"),
                        plan::Sweeps{.inputs = {0}, .outputs = {1}, .count = 24, .period = 2}});
  for (const int cores : {1, 4, 16, 128}) {
    const plan::Capabilities cpu{.cores = cores, .l1_bytes = 1 << 15, .l2_bytes = 1 << 21};
    EXPECT_LE(schedule::make_schedule(plan, cpu).programs.size(), 6U) << cores;
  }
}

}  // namespace
}  // namespace cellwise::passes
