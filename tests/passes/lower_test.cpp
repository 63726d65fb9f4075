// Boundary rules, bad values and notices.
#include "passes/support.hpp"

namespace cellwise::testing {
namespace {

using namespace ir;
using plan::Status;

/// The words of the plan's status buffer after a run, or none if it has no such buffer.
std::vector<std::int64_t> status_after(const Function& source, Call call = call_of()) {
  const plan::Plan plan = lowered_plan(source, call);
  if (plan.buffers.back().kind != plan::Buffer::Kind::status) return {};
  Data output(Type::f64, call.shape);
  std::vector<std::int64_t> words(Status::words);
  const std::vector<HostArray> arrays{{call.arrays[0].bytes.data()},
                                      {call.arrays[1].bytes.data()},
                                      {output.bytes.data()},
                                      {words.data()}};
  ir::interpret(plan.steps[0].function, cells_of(call.shape), arrays, call.scalars);
  return words;
}

std::optional<std::int64_t> failed_cell(std::string_view body) {
  const std::int64_t word = status_after(kernel(body, "boundary=error")).at(Status::failed_cell);
  return word == 0 ? std::nullopt : std::optional(INT64_MAX - word);
}

TEST(LowerAccesses, FollowsEachBoundaryRule) {
  for (const char* rule : {"zero", "clamp", "wrap", "mirror"}) {
    for (const char* index : {"%i = sub %x, 3:whole", "%i = mul %x, -7:whole",
                              "%v = read @a %x  %w = mul %v, 4.75:f32  %i = div %w, %v"}) {
      const Function source =
          kernel(fmt::format("{}  %r = read @b %i", index), fmt::format("boundary={}", rule));
      for (const int length : {0, 1, 30}) {
        EXPECT_EQ(count_of(lowered(source, call_of(40, 0, length)), Op::read), 0);
      }
    }
  }
}

TEST(LowerAccesses, LeavesNothingOfAProvenRead) {
  const Function source = kernel("%r = read @a %x", "boundary=error");
  EXPECT_EQ(masked_loads(lowered(source)), 0);
  EXPECT_TRUE(status_after(source).empty());
  EXPECT_FALSE(status_after(source, call_of(41)).empty());
}

TEST(LowerAccesses, NeverTouchesAnEmptyArray) {
  // -0.25 is below every size, but truncates to 0.
  EXPECT_EQ(count_of(lowered("%r = read @a -0.25:f32", call_of(1, 0, 0)), Op::load), 0);
}

TEST(LowerAccesses, NoticesAReadPastTheEdge) {
  const Function source =
      kernel("%j = read @b %x  %i = abs %j  %r = read @a %i", "boundary=zero warns");
  EXPECT_EQ(status_after(source).at(Status::read_past_edge), 0);
  EXPECT_EQ(status_after(source, call_of(8, 0, 8)).at(Status::read_past_edge), 1);
}

TEST(LowerChecks, ReportsTheFirstCellThatUsesABadValue) {
  EXPECT_EQ(failed_cell("%i = add %x, 5:whole  %r = read @a %i"), 35);
}

TEST(LowerChecks, LetsASelectDiscardABadValue) {
  const std::string reads = "%j = read @b %x  %v = read @a %j  %c = le 0:i32, %j ";
  EXPECT_EQ(failed_cell(reads + "%r = select %c, %v, 0:f32"), std::nullopt);
  EXPECT_NE(failed_cell(reads + "%r = select %c, 0:f32, %v"), std::nullopt);
}

TEST(LowerChecks, FollowsABadValueThroughALocalArray) {
  EXPECT_EQ(failed_cell(R"(
    %i = add %x, 9:whole  %v = read @b %i  %slot = rem %x, 4:whole
    write @t 0:i32, 1:i64  write @t %v, %slot  %r = read @t 1:i64)"),
            33);
}

TEST(LowerChecks, KeepsALoopPureAndRegroupable) {
  const Function source = kernel(R"(
    %r = loop 30:i64, 0:f32 (%k, %s) { %j = read @b %k  %v = read @a %j  %t = add %s, %v  yield %t }
      (%p, %q) { %both = add %p, %q  yield %both } { yield 0:f32 })",
                                 "boundary=error");
  const Function step = lowered_plan(source, call_of()).steps[0].function;
  const Node& loop = *std::ranges::find(step.nodes, Op::loop, &Node::op);
  EXPECT_TRUE(is_pure(step, loop));
  EXPECT_TRUE(loop.is_regroupable_loop());
  EXPECT_EQ(status_after(source).at(Status::failed_cell), INT64_MAX);
}

std::string doubling(std::string_view flag) {
  return fmt::format(R"(
    %r = loop !{} 9:i64, %x (%k, %v) {{
      %big = lt 99:whole, %v  exit %big, %v  %twice = add %v, %v  yield %twice
    }})",
                     flag);
}

TEST(LowerGuards, ReportsTheLineOfARunaway) {
  const Function source = kernel(doubling("guarded"));
  const Node& loop = *std::ranges::find(source.nodes, Op::loop, &Node::op);
  EXPECT_EQ(status_after(source).at(Status::runaway_line), loop.location.line + 1);
}

TEST(LowerGuards, EndsACappedLoopWithANotice) {
  lowered(doubling("capped"));
  EXPECT_EQ(status_after(kernel(doubling("capped"))), (std::vector<std::int64_t>{0, 0, 0, 1}));
}

TEST(Specialize, KeepsTheCoordinatesOfABox) {
  const Function source = kernel("%v = read @a %x  %w = convert %x : f32  %r = add %v, %w");
  plan::Signature signature = signature_of(source, call_of());
  signature.box = Box{{30, 0, 0}, {4, 1, 1}};
  const Data part = interpret(passes::lower(source, signature), source, call_of())[0];
  const Data whole = interpret(source, call_of())[0];
  for (int x = 28; x < 36; ++x) EXPECT_EQ(part[x] == whole[x], x >= 30 && x < 34) << x;
}

}  // namespace
}  // namespace cellwise::testing
