#include <gtest/gtest.h>

#include "ir/inliner.hpp"
#include "ir/text.hpp"
#include "ir/verifier.hpp"

namespace cellwise::ir {
namespace {

TEST(Builder, ReusesEqualNodesThatAreInScope) {
  Builder b;
  const Expr x = b.cell(0);
  const Expr y = b.cell(1);
  EXPECT_EQ((x + y).id, (y + x).id);
  Expr inner;
  b.when(x < y, [&] { inner = x * y; });
  EXPECT_NE((x * y).id, inner.id);
}

TEST(Builder, FoldsOnlyWhatHoldsForEveryInput) {
  Builder b;
  const Expr real = b.argument(0, Type::f32);
  const Expr count = b.argument(1, Type::i32);
  EXPECT_EQ((b.index(6) * 7).integer(), 42);
  EXPECT_EQ((real * 1).id, real.id);
  EXPECT_NE((real + 0).id, real.id);
  EXPECT_FALSE((real * 0).constant());
  EXPECT_FALSE(equal(real, real).constant());
  EXPECT_EQ(count.to(Type::whole).to(Type::i32).id, count.id);
  EXPECT_NE(count.to(Type::f32).to(Type::i32).id, count.id);
  EXPECT_NE(count.to(Type::f64).to(Type::u8).id, count.to(Type::u8).id);
}

TEST(Inliner, EmitsOnlyWhatIsAskedFor) {
  const Function step = parse(R"(func domain=[8, 1, 1] {
    @a = input 0 f32[8]  @out = output 1 f32[8]
    %x = cell 0
    %s = loop 8:i64, 0:f32 (%k, %acc) { %v = load @a true, %k  %t = add %acc, %v  yield %t }
    %own = load @a true, %x
    %r = div %own, %s
    store @out true, %r, %x
  })");
  const Node& loop = *std::find_if(step.nodes.begin(), step.nodes.end(),
                                   [](const Node& node) { return node.op == Op::loop; });
  Builder b = Builder::like(step);
  Inliner inliner(step, b);
  const Exprs first = inliner.call(loop.regions[0], {b.index(2), b.argument(0, Type::f32)});
  const Exprs second = inliner.call(loop.regions[0], {b.index(3), first[0]});
  inliner.bind(loop.results, second).bind_cell(0, b.index(5)).emit_effects();
  verify(b.function());
  EXPECT_EQ(print(b.finish()), print(parse(R"(func domain=[8, 1, 1] {
    @a = input 0 f32[8]  @out = output 1 f32[8]
    %start = argument 0 : f32
    %u = load @a true, 2:i64  %s = add %start, %u
    %v = load @a true, 3:i64  %t = add %s, %v
    %own = load @a true, 5:i64  %r = div %own, %t
    store @out true, %r, 5:i64
  })")));
}

}  // namespace
}  // namespace cellwise::ir
