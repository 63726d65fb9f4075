// Work that cells share: along a row, between rows and columns, and in a scatter's bins.
#include <cmath>

#include "algorithms/cases.hpp"
#include "passes/pipeline.hpp"

namespace cellwise::testing {
namespace {

/// The shape of a softmax, with a function that is exact on whole numbers.
Expr soft_row(Cell& c) {
  const Expr top =
      c.fold(c.n(1), c.number(-50), [&](Expr k, Expr best) { return maximum(best, c.a(c.y, k)); });
  const auto weight = [&](Expr k) {
    return c.apply(ir::Op::round_even, {c.apply(ir::Op::exp2, {(c.a(c.y, k) - top) + 8})});
  };
  return weight(c.x) / c.sum(c.n(1), weight);
}

TEST_P(Algorithms, SharesTheLoopsOfARow) {
  expect("shared rows", {{19, 37}, {with(floats({19, 37}), 40, NAN)}, soft_row});
  const Case longer{{3, 203}, {floats({3, 203})}, soft_row};
  expect("shared rows", longer);
  expect_with_teams({{.size = 8, .per_group = 2, .axis = 1, .adjacent = true, .run = 4},
                     {.size = 16, .axis = 1, .adjacent = true, .run = 4, .batch = 4}},
                    longer);
}

TEST_P(Algorithms, SharesShortRowsThatWereWrittenOut) {
  expect("map, map", {{1700, 10}, {floats({1700, 10})}, soft_row});
}

TEST_P(Algorithms, GivesLongWorkBesideASharedLoopAllThreads) {
  const auto stir = [](Cell& c, Expr start) {
    return c.fold(c.index(200), start, [&](Expr, Expr v) { return (v ^ (v >> 3)) * 5; });
  };
  const std::vector<Data> data{integers({3, 90})};
  expect("reduction, map",
         {{3, 90}, data, [&](Cell& c) {
            return stir(c, c.a(c.y, c.x) + c.sum(c.n(1), [&](Expr k) { return c.a(c.y, k); }));
          }});
  expect("map, reduction", {{3}, data, [&](Cell& c) {
                              const Expr key = stir(c, c.x.to(Type::i32));
                              return c.sum(c.n(1), [&](Expr k) { return c.a(c.x, k) ^ key; });
                            }});
}

TEST_P(Algorithms, SharesUnderStrictMath) {
  expect("reduction, map, map", {{5, 90}, {floats({5, 90})}, soft_row, Math::strict});
}

TEST_P(Algorithms, SharesTheLoopOfAColumn) {
  expect("reduction, map", {{300, 3}, {floats({300, 3})}, [](Cell& c) {
                              return c.a(c.y, c.x) -
                                     c.sum(c.n(), [&](Expr k) { return c.a(k, c.x); });
                            }});
}

TEST_P(Algorithms, ReportsABadReadInASharedLoop) {
  const Case test{{9, 70}, {floats({9, 70})}, [](Cell& c) {
                    return c.sum(c.n(1) + 1, [&](Expr k) { return c.a(c.y, k); });
                  }};
  EXPECT_THROW(run(device(), test.source(), test.call()), Error);
}

TEST_P(Algorithms, FindsContractions) {
  const std::vector<Data> data{floats({17, 21}), floats({21, 19}, 2)};
  expect("contraction", {{17, 19}, data, [](Cell& c) {
                           return c.fold(c.n(1), c.number(INFINITY), [&](Expr k, Expr best) {
                             return minimum(best, c.a(c.y, k) + c.b(k, c.x));
                           });
                         }});
  expect("contraction", {{17 * 19}, data, [](Cell& c) {
                           return c.sum(
                               c.n(1), [&](Expr k) { return c.a(c.x / 19, k) * c.b(k, c.x % 19); });
                         }});
  expect("contraction", {{17, 2, 19}, data, [](Cell& c) {
                           return c.sum(c.n(1), [&](Expr k) {
                             return c.a(c.z, k) * (c.b(k, c.x) + c.y.to(Type::f32));
                           });
                         }});
  expect("contraction, contraction",
         {{17, 19}, data, [](Cell& c) {
            const Expr dot = c.sum(c.n(1), [&](Expr k) { return c.a(c.y, k) * c.b(k, c.x); });
            return dot + c.sum(c.n(1), [&](Expr k) {
              return c.apply(ir::Op::abs, {c.a(c.y, k) - c.b(k, c.x)});
            });
          }});
}

TEST_P(Algorithms, LeavesNearMissesOfAContraction) {
  const std::vector<Data> data{floats({21, 21}), floats({21, 21}, 2)};
  expect_left_alone("not fixed", {{21, 21}, data, [](Cell& c) {
                                    return c.sum(c.y + 1,
                                                 [&](Expr k) { return c.a(c.y, k) * c.b(k, c.x); });
                                  }});
  expect_left_alone("both row and column", {{21, 21},
                                            data,
                                            [](Cell& c) {
                                              return c.sum(c.n(), [&](Expr k) {
                                                return c.a(c.y, k) * c.b(k, c.x) * c.b(c.y, c.x);
                                              });
                                            },
                                            Math::strict});
}

TEST_P(Algorithms, TakesALoopOutOfItsBranch) {
  const auto product_where = [](const std::function<Expr(Cell&)>& condition) {
    return [=](Cell& c) {
      return c.branch(
          condition(c),
          [&] { return Exprs{c.sum(c.n(1), [&](Expr k) { return c.a(c.y, k) * c.b(k, c.x); })}; },
          [&] { return Exprs{c.number(7)}; })[0];
    };
  };
  const std::vector<Data> data{floats({17, 21}), floats({21, 19}, 2)};
  // Only the branch keeps the reads of `a` within it.
  expect("contraction", {{300, 19}, data, product_where([](Cell& c) { return c.y < c.n(); })});
  expect("map", {{17, 19}, data, product_where([](Cell& c) { return equal(c.x, c.y); })});
  expect("map", {{17, 19}, data, product_where([](Cell& c) { return c.a(c.y, c.x) > 14; })});
}

TEST_P(Algorithms, ComputesAHiddenLayerOnce) {
  expect("contraction, contraction",
         {{12, 20}, {floats({12, 20}), floats({20, 20}, 2)}, [](Cell& c) {
            return c.sum(c.n(1), [&](Expr j) {
              const Expr hidden = c.sum(c.n(1), [&](Expr k) { return c.a(c.y, k) * c.b(k, j); });
              return maximum(hidden, 0) * c.b(j, c.x);
            });
          }});
}

TEST_P(Algorithms, NeverRepeatsAnUpdateThatALoopDependsOn) {
  const ir::Function source = ir::parse(R"(
    func {
      @values = input 0 i32[?]
      @counts = target 1 i32[?]
      @out = output 2 i32[]
      %n = size @values 0 : i64
      %scale = loop 40:i64, 0:i32 (%i, %total) {
        write @counts add 1:i32, %i
        %v = read @values %i
        %more = add %total, %v
        yield %more
      }
      %sum = loop %n, 0:i32 (%k, %running) {
        %w = read @values %k
        %term = bit_xor %w, %scale
        %next = add %running, %term
        yield %next
      }
      result @out %sum
    })");
  const Call call{{5}, {integers({3000}), integers({40}, 2)}};
  EXPECT_EQ(run(device(), source, call), interpret(source, call));
}

TEST_P(Algorithms, LeavesALoopThatOnlyFillsALocalArray) {
  expect_left_alone("local array", {{200}, {floats({100})}, [](Cell& c) {
                                      const ir::MemoryId copy = c.local(Type::f32, {100});
                                      c.repeat(c.n(), [&](Expr k) { c.write(copy, {k}, c.a(k)); });
                                      return c.read(copy, {c.x * 7 % 100});
                                    }});
}

TEST_P(Algorithms, FillsPrivateBins) {
  const ir::Function source = ir::parse(R"(
    func {
      @values = input 0 i32[?]
      @counts = target 1 i32[?]
      @highest = target 2 f32[?]
      %x = cell 0 : i64
      %value = read @values %x
      %bin = add %value, 16:i32
      write @counts add 1:i32, %bin
      %place = convert %x : f32
      write @highest max %place, %bin
    })");
  const Call call{{20'011}, {integers({20'011}), integers({35}, 2), floats({35})}};
  const plan::Plan plan = passes::make_plan(passes::canonicalize(source),
                                            signature_of(source, call), device().capabilities());
  EXPECT_TRUE(std::holds_alternative<plan::Scatter>(plan.steps.at(0).pattern));
  EXPECT_EQ(run(device(), plan, source, call), interpret(source, call));
}

TEST_P(Algorithms, SharesALoopThatEachCellStartsWithItsOwnValue) {
  const Shape shape{70, 90};
  expect("shared rows", {shape, {floats(shape)}, [](Cell& c) {
                           return c.fold(c.n(1), c.a(c.y, c.x),
                                         [&](Expr k, Expr sum) { return sum + c.a(c.y, k); });
                         }});
}

}  // namespace
}  // namespace cellwise::testing
