// The rewrites that make a step cheaper.
#include "passes/scalar.hpp"
#include "passes/support.hpp"

namespace cellwise::testing {
namespace {

using namespace ir;

const Node& only_loop(const Function& step) {
  EXPECT_EQ(count_of(step, Op::loop), 1);
  return *std::ranges::find(step.nodes, Op::loop, &Node::op);
}

TEST(Narrow, UsesTheNarrowestTypeThatIsExact) {
  const auto scaled = [](const char* factor) {
    return lowered(fmt::format("%r = mul %x, {}:whole", factor));
  };
  EXPECT_FALSE(has_type(scaled("1000"), Type::i64) || has_type(scaled("1000"), Type::whole));
  EXPECT_TRUE(has_type(scaled("1e12"), Type::i64));
  EXPECT_TRUE(has_type(scaled("1000000000000001"), Type::whole));
}

TEST(Narrow, FloorsAQuotientByIntegerDivision) {
  const auto quotient = [](const char* divisor) {
    return lowered(fmt::format(R"(
      %i = sub %x, 9:whole  %p = convert %i : f64  %q = convert {} : f64
      %real = div %p, %q  %down = floor %real  %r = convert %down : whole)",
                               divisor));
  };
  EXPECT_EQ(count_of(quotient("%n"), Op::floor), 0);
  EXPECT_EQ(count_of(quotient("%x"), Op::floor), 1);
}

TEST(Narrow, KeepsAHashInThirtyTwoBitsWhileItIsExact) {
  const auto hash = [](const char* factor) {
    return lowered(
        fmt::format("%v = read @b %x  %w = convert %v : whole  %m = mul %w, {}:whole "
                    "%s = add %m, %x  %r = wrap %s",
                    factor));
  };
  EXPECT_FALSE(has_type(hash("1664525"), Type::i64) || has_type(hash("1664525"), Type::whole));
  EXPECT_TRUE(has_type(hash("1103515245"), Type::whole));
}

TEST(Narrow, IndexesByAFlooredFloat32WithoutFloat64) {
  EXPECT_FALSE(has_type(lowered("%v = read @a %x  %f = floor %v  %i = convert %f : whole "
                                "%top = min %i, 7:whole  %r = read @b %top"),
                        Type::whole));
}

TEST(Narrow, KeepsTheNanOfARemainderByZero) {
  EXPECT_TRUE(has_type(lowered("%r = rem %n, %x"), Type::whole));
}

TEST(Simplify, JoinsAQuotientAndItsRemainder) {
  const auto joined = [](int factor) {
    return lowered(
        fmt::format("%q = div %cell, 7:i64  %m = rem %cell, 7:i64  %s = mul %q, {}:i64 "
                    "%r = add %s, %m",
                    factor));
  };
  EXPECT_EQ(count_of(joined(7), Op::div), 0);
  EXPECT_EQ(count_of(joined(8), Op::div), 1);
}

TEST(Simplify, MakesEqualAddressesOneLoad) {
  EXPECT_EQ(count_of(lowered("%p = add %x, 2:whole  %i = sub %p, 1:whole  %j = add %x, 1:whole "
                             "%u = read @a %i  %v = read @a %j  %r = mul %u, %v"),
                     Op::load),
            1);
}

TEST(Simplify, MultipliesOnlyByAnExactReciprocal) {
  EXPECT_EQ(count_of(lowered("%v = read @a %x  %r = div %v, 8:f32"), Op::div), 0);
  EXPECT_EQ(count_of(lowered("%v = read @a %x  %r = div %v, 10:f32"), Op::div), 1);
}

TEST(DivideByMultiplying, IsExactAtTheEndsOfTheRange) {
  for (const std::uint32_t divisor : {3U, 7U, 64U, 1000003U, 2147483647U}) {
    for (const std::uint32_t top : {0x7fffffffU, 0xffffffffU}) {
      const Function source = parse(fmt::format(R"(func {{
        @a = input 0 u32[?]  @q = output 1 u32[]  @r = output 2 u32[]
        %x = cell 0 : i64  %v = read @a %x  %w = min %v, {0}:u32
        %q = div %w, {1}:u32  %r = rem %w, {1}:u32  result @q %q  result @r %r }})",
                                                top, divisor));
      const std::uint32_t last = top / divisor * divisor;
      const Call call{{6}, {Data(std::vector{0U, divisor - 1, divisor, last - 1, last, top}, {6})}};
      const Function result = passes::divide_by_multiplying(source);
      EXPECT_EQ(count_of(result, Op::div) + count_of(result, Op::rem), 0);
      EXPECT_EQ(interpret(result, call), interpret(source, call));
    }
  }
}

TEST(DivideByMultiplying, LeavesADividendThatMayBeNegative) {
  const Function source = kernel("%v = read @b %x  %r = div %v, 7:i32");
  EXPECT_EQ(count_of(passes::divide_by_multiplying(source), Op::div), 1);
}

/// A loop whose `round` computes %next from the index %k, the sum %s and the element %v.
std::string summing(int count, std::string_view round) {
  return fmt::format("%r = loop {}:i64, 0:f32 (%k, %s) {{ %v = read @a %k  {}  yield %next }}",
                     count, round);
}

TEST(Unroll, WritesOutOnlyShortLoops) {
  EXPECT_EQ(count_of(lowered(summing(7, "%next = add %s, %v")), Op::load), 7);
  EXPECT_EQ(count_of(lowered(summing(17, "%next = add %s, %v")), Op::load), 1);
}

TEST(Unroll, WritesOutALoopThatSpellsTwoShortOnes) {
  const auto loops = [](int rounds, const char* cut) {
    const std::string round =
        fmt::format("%i = {}  %f = convert %i : f32  %t = mul %v, %f  %next = add %s, %t", cut);
    return count_of(lowered(summing(rounds, round)), Op::loop);
  };
  EXPECT_EQ(loops(25, "div %k, 5:i64"), 0);
  EXPECT_EQ(loops(25, "rem %k, 5:i64"), 0);
  EXPECT_EQ(loops(25, "rem %cell, 5:i64"), 1);
  EXPECT_EQ(loops(36, "rem %k, 2:i64"), 1);
}

TEST(Unroll, FoldsFunctionsOfTheIndexButNotOfAScalar) {
  const auto functions = [](const char* value) {
    const std::string round = fmt::format(
        "%i = convert %k : whole  %j = sub %i, {}  %f = convert %j : f32  %w = exp %f  %next = max "
        "%s, %w",
        value);
    return count_of(lowered(summing(5, round)), Op::exp);
  };
  EXPECT_EQ(functions("2:whole"), 0);
  EXPECT_EQ(functions("%n"), 5);
}

TEST(Unroll, LeavesAShortProductWhoseOperandIsTransposed) {
  const auto loops = [](const char* indices) {
    const Function source = parse(fmt::format(R"(func {{
      @a = input 0 f32[?, ?]  @out = output 1 f32[]  %x = cell 0 : i64  %y = cell 1 : i64
      %r = loop 8:i64, 0:f32 (%k, %s) {{
        %u = read @a %y, %k  %v = read @a {}  %t = fma %u, %v, %s  yield %t
      }}
      result @out %r }})",
                                              indices));
    return count_of(lowered(source, {{20, 20}, {Data::random(Type::f32, {20, 20}, 1)}}), Op::loop);
  };
  EXPECT_EQ(loops("%x, %k"), 1);
  EXPECT_EQ(loops("%k, %x"), 0);
}

TEST(Unroll, LetsALocalArrayBecomeValues) {
  const Function step = lowered(R"(
    loop 4:i64 (%k) { %i = add %cell, %k  %v = read @b %i  write @t %v, %k }
    %r = read @t 3:i64)");
  EXPECT_EQ(count_of(step, Op::store), 1);
}

TEST(FlattenBranches, MasksOnlyALoadThatCouldBeOutside) {
  const auto guarded = [](const char* index) {
    return lowered(fmt::format(R"(
      %c = lt 3:whole, %x  %i = sub %x, 3:whole
      %r = branch %c {{ %v = read @a {}  yield %v }} {{ yield 1:f32 }})",
                               index));
  };
  EXPECT_EQ(count_of(guarded("%i"), Op::branch), 0);
  EXPECT_EQ(masked_loads(guarded("%i")), 1);
  EXPECT_EQ(masked_loads(guarded("%x")), 0);
}

TEST(FlattenBranches, LeavesACostlyArm) {
  EXPECT_EQ(count_of(lowered(R"(
    %v = read @a %x  %c = lt 3:f32, %v
    %r = branch %c { %e = exp %v  %s = sin %e  %l = log %s  yield %l } { yield %v })"),
                     Op::branch),
            1);
}

TEST(Hoist, MovesALoadOnlyIfThatIsSafe) {
  const auto is_hoisted = [](const char* index) {
    const Function step = lowered(fmt::format(R"(
      %r = loop %cell, 0:f32 (%k, %s) {{
        %i = sub %cell, 1:i64  %v = read @a {}  %next = add %s, %v  yield %next
      }})",
                                              index));
    return std::ranges::find(step.nodes, Op::load, &Node::op)->parent == RegionId::body;
  };
  EXPECT_TRUE(is_hoisted("%cell"));
  EXPECT_FALSE(is_hoisted("%i"));
}

TEST(CloseInductions, ReplacesAFixedStepButNotAGrowingOne) {
  const auto carried = [](const char* step) {
    const Function result = lowered(fmt::format(R"(
      %p, %r = loop 20:i32, 1:i32, 0:f32 (%k, %at, %s) {{
        %v = read @a %at  %s2 = add %s, %v  %at2 = add %at, {}  yield %at2, %s2
      }})",
                                                step));
    return only_loop(result).results.size();
  };
  EXPECT_EQ(carried("2:i32"), 1U);
  EXPECT_EQ(carried("%k"), 2U);
}

TEST(TightenLoops, MovesAnExitIntoTheCount) {
  const auto exits = [](const char* test) {
    return count_of(
        lowered(summing(40, fmt::format("%c = {}  exit %c, %s  %next = add %s, %v", test))),
        Op::exit);
  };
  EXPECT_EQ(exits("lt %cell, %k"), 0);
  EXPECT_EQ(exits("lt %k, %cell"), 1);
}

TEST(TightenLoops, MovesAGuardIntoTheCountOfAScan) {
  const auto selects = [](const char* test, const char* term) {
    return count_of(
        lowered(summing(40, fmt::format("%own = read @a %x  %t = max %v, {}  %sum = add %s, %t "
                                        "%c = {}  %next = select %c, %sum, %s",
                                        term, test))),
        Op::select);
  };
  EXPECT_EQ(selects("le %k, %cell", "0:f32"), 0);
  EXPECT_EQ(selects("lt %cell, %k", "0:f32"), 0);
  EXPECT_EQ(selects("le %k, %cell", "%own"), 1);
}

TEST(Tidy, KeepsWhatAProgramsThreadsShare) {
  const Function tidied = passes::tidy(parse(R"(func grid=[4, 32] {
    @out = output 0 i32[128]  @tile = shared i32[32]
    %g = group : i64  %t = thread : i64  %base = mul %g, 32:i64  %i = add %base, %t
    %lane = rem %i, 32:i64  %own = convert %i : i32
    store @tile true, %own, %lane
    barrier
    %other = sub 31:i64, %lane  %v = load @tile true, %other  %in = lt %i, 128:i64
    store @out %in, %v, %i
  })"));
  verify(tidied);
  EXPECT_FALSE(has_type(tidied, Type::i64));
  EXPECT_EQ(count_of(tidied, Op::rem) + count_of(tidied, Op::bit_and) + count_of(tidied, Op::lt),
            0);
  EXPECT_EQ(count_of(tidied, Op::store), 2);
  EXPECT_EQ(count_of(tidied, Op::barrier), 1);
}

}  // namespace
}  // namespace cellwise::testing
