// Each kernel is compared with the same code on plain numbers.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "support/api.hpp"

namespace {

using cw::Cell;
using cw::Float;
using cw::In;
using cw::Int;
using cw::testing::numbers;
using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

using Language = cw::testing::WithEachDevice;

template <class A, class B>
using SumOf = decltype(std::declval<A>() + std::declval<B>());
static_assert(std::same_as<SumOf<cw::UInt8, cw::UInt8>, Int>);
static_assert(std::same_as<SumOf<Int, unsigned>, cw::UInt>);
static_assert(std::same_as<SumOf<Int, long long>, cw::Index>);
static_assert(std::same_as<SumOf<cw::Index, float>, Float>);
static_assert(std::same_as<SumOf<cw::Index, double>, cw::Double>);
static_assert(std::same_as<SumOf<Float, double>, Float>);
static_assert(std::same_as<SumOf<Float, cw::Double>, cw::Double>);
static_assert(std::same_as<SumOf<cw::Int3, float>, cw::Float3>);

template <class Function>
auto tabulate(int count, const Function& function) {
  std::vector<decltype(function(0))> values;
  for (int i = 0; i < count; ++i) values.push_back(function(i));
  return values;
}

template <class A, class B>
auto mixed_integers(A a, B b) {
  auto x = a * b - (a ^ b) + (a >> 3) + (b << 2) + ~a / (b | 1) - a % (b | 1) + (-a & +b);
  x += (a < b) + (a >= 7) + (a == b) + !a;
  x *= 3;
  x ^= x >> 1;
  return x;
}

template <class A, class B>
void expect_integers_as_in_cpp() {
  const cw::Kernel kernel = [](Cell cell, In<A> a, In<B> b) {
    return mixed_integers(a(cell.x), b(cell.x));
  };
  const auto a = numbers<A>(99, 1, std::is_signed_v<A> ? -120 : 0, 120);
  const auto b = numbers<B>(99, 2, 0, 120);
  EXPECT_EQ(kernel({99}, a, b).to_vector(),
            tabulate(99, [&](int i) { return mixed_integers(a[i], b[i]); }));
}

TEST_P(Language, IntegersConvertAsInCpp) {
  expect_integers_as_in_cpp<std::int8_t, std::uint16_t>();
  expect_integers_as_in_cpp<std::uint8_t, std::int16_t>();
  expect_integers_as_in_cpp<std::int64_t, std::uint32_t>();
  expect_integers_as_in_cpp<std::uint64_t, std::uint8_t>();
}

TEST_P(Language, NarrowingWrapsOrSaturates) {
  const cw::Kernel kernel = [](Cell cell, In<float> a) {
    cw::UInt8 byte = 200;
    byte += cell.x * 50;
    return std::tuple{Int(a(cell.x)), byte, a(cell.x) > 0, Int(INT32_MAX) + Int(cell.x)};
  };
  const auto [whole, bytes, positive, wrapped] = kernel({4}, std::vector{-2.7F, 1e30F, NAN, 3.9F});
  EXPECT_THAT(whole.to_vector(), ElementsAre(-2, INT32_MAX, 0, 3));
  EXPECT_THAT(bytes.to_vector(), ElementsAre(200, 250, 44, 94));
  EXPECT_THAT(positive.to_vector(), ElementsAre(false, true, false, true));
  EXPECT_EQ(wrapped[1], INT32_MIN);
}

TEST_P(Language, FunctionsMatchTheStandardLibrary) {
  const auto functions = [](auto x) {
    using std::abs, std::atan2, std::exp, std::floor, std::fmod, std::hypot, std::log1p, std::pow,
        std::rint, std::round, std::sin, std::sqrt, std::tanh;
    using T = decltype(x);
    return std::tuple{cw::Vec<T, 4>{sqrt(abs(x)), exp(x), log1p(abs(x)), sin(x)},
                      cw::Vec<T, 4>{tanh(x), pow(abs(x), 1.5F), atan2(x, 2.F), hypot(x, 3.F)},
                      cw::Vec<T, 4>{round(x), rint(x), floor(x), fmod(x, 1.5F)}};
  };
  const cw::Kernel kernel = cw::bake([&](Cell cell, In<float> a) { return functions(a(cell.x)); });
  auto a = numbers<float>(61, 3, -40, 40, 0.125);
  a[0] = std::nextafter(0.5F, 0.F);
  const auto [first, second, exact] = kernel({61}, a);
  const std::array results{first.to_vector(), second.to_vector(), exact.to_vector()};
  for (int i = 0; i < 61; ++i) {
    const auto expected = functions(a[i]);
    for (int c = 0; c < 4; ++c) {
      EXPECT_FLOAT_EQ(results[0][i][c], std::get<0>(expected)[c]);
      EXPECT_FLOAT_EQ(results[1][i][c], std::get<1>(expected)[c]);
    }
    EXPECT_EQ(results[2][i], std::get<2>(expected));
  }
}

TEST_P(Language, MinAndMaxPassNanOn) {
  const cw::Kernel kernel = [](Cell, Float x) {
    return cw::Float3{min(x, 1), max(1, x), clamp(x, 0, 1)};
  };
  const auto result = kernel({1}, NAN).item();
  EXPECT_THAT((std::array{result.x, result.y, result.z}), Each(IsNan()));
}

TEST_P(Language, BitsAreCountedAndReinterpreted) {
  const cw::Kernel kernel = [](Cell, cw::UInt x) {
    return cw::Vec<cw::UInt, 4>{popcount(x), countl_zero(x), rotl(x, 12),
                                cw::bit_cast<unsigned>(Float(x))};
  };
  const unsigned x = 0x00f0'1234;
  EXPECT_EQ(kernel({1}, x).item(),
            (cw::Vec<unsigned, 4>{9, 8, std::rotl(x, 12), std::bit_cast<unsigned>(float{x})}));
}

TEST_P(Language, CellsKnowTheirPlace) {
  const cw::Kernel kernel = [](Cell cell) {
    return std::pair{(cell.z * cell.height() + cell.y) * cell.width() + cell.x,
                     cell.index() + cell.depth()};
  };
  const auto [place, shifted] = kernel({2, 3, 5});
  EXPECT_EQ(place.to_vector(), tabulate(30, [](std::int64_t i) { return i; }));
  EXPECT_EQ(shifted.to_vector(), tabulate(30, [](std::int64_t i) { return i + 2; }));
}

TEST_P(Language, OnlyOneArmOfAChainRuns) {
  const cw::Kernel kernel = [](Cell cell) {
    Int arm = 0, tests = 0;
    cw::if_(cell.x == 0, [&] { arm = 10; })
        .else_if(++tests + cell.x == 2, [&] { arm = 20; })
        .else_if(++tests + cell.x == 4, [&] { arm = 30; })
        .else_([&] { arm = 40; });
    return arm + tests;
  };
  EXPECT_THAT(kernel({4}).to_vector(), ElementsAre(10, 21, 32, 42));
}

TEST_P(Language, RangesStepEitherWay) {
  const cw::Kernel kernel = [](Cell cell, Int step) {
    cw::UInt hash = 1;
    for (auto k : cw::range(cell.y - 4, cell.x - 4, step)) hash = hash * 31 + k;
    for (auto k : cw::range(cell.x, -1, -1)) hash = hash * 31 + k;
    return hash;
  };
  for (const int step : {1, 3, -1, -2}) {
    EXPECT_EQ(kernel({9, 9}, step).to_vector(), tabulate(81, [&](int i) {
                unsigned hash = 1;
                const int end = i % 9 - 4;
                for (int k = i / 9 - 4; step > 0 ? k < end : k > end; k += step)
                  hash = hash * 31 + k;
                for (int k = i % 9; k >= 0; --k) hash = hash * 31 + k;
                return hash;
              }));
  }
  EXPECT_ERROR(kernel({9, 9}, 0).wait(), "the step of a range is 0 in cell");
}

TEST_P(Language, RangesReachTheEndsOfTheirType) {
  const cw::Kernel kernel = [](Cell cell, In<cw::Vec<std::int64_t, 3>> ranges) {
    Int rounds = 0;
    const auto range = ranges(cell.x);
    for ([[maybe_unused]] auto k : cw::range(range.x, range.y, range.z))
      cw::break_if(++rounds == 9);
    return rounds;
  };
  const cw::Array<cw::Vec<std::int64_t, 3>> ranges{{3, INT64_MAX, 2},
                                                   {-5, INT64_MAX, 1},
                                                   {INT64_MAX, INT64_MIN, 1},
                                                   {0, 5, INT64_MAX},
                                                   {INT64_MAX - 3, INT64_MAX, 2},
                                                   {INT64_MAX, INT64_MIN, INT64_MIN}};
  EXPECT_THAT(kernel({6}, ranges).to_vector(), ElementsAre(9, 9, 0, 1, 2, 2));
}

TEST_P(Language, EachCellLoopsAsLongAsItNeeds) {
  const cw::Kernel collatz = [](Cell cell) {
    cw::Index n = cell.x + 1;
    Int steps = 0;
    cw::while_([&] { return n != 1; },
               [&] {
                 n = select(n % 2 == 0, n / 2, 3 * n + 1);
                 ++steps;
               });
    return steps;
  };
  EXPECT_EQ(collatz({301}).to_vector(), tabulate(301, [](std::int64_t n) {
              int steps = 0;
              for (++n; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
              return steps;
            }));
}

TEST_P(Language, CellsBreakContinueAndFinishEarly) {
  const cw::Kernel kernel = [](Cell cell) {
    cw::finish_if(cell.x < 2, -1);
    Int sum = 0;
    for (auto i : cw::range(12)) {
      cw::if_(i > 2, [&] { cw::continue_if((i + cell.x) % 3 == 0); });
      for (auto j : cw::range(i)) {
        cw::break_if(j > 5);
        cw::if_(j > 1, [&] { cw::finish_if(i * j == cell.x, 1000 + sum); });
        sum += j;
      }
      sum += 1;
    }
    return sum;
  };
  EXPECT_EQ(kernel({67}).to_vector(), tabulate(67, [](int x) {
              if (x < 2) return -1;
              int sum = 0;
              for (int i = 0; i < 12; ++i) {
                if (i > 2 && (i + x) % 3 == 0) continue;
                for (int j = 0; j < i && j <= 5; ++j) {
                  if (j > 1 && i * j == x) return 1000 + sum;
                  sum += j;
                }
                sum += 1;
              }
              return sum;
            }));
}

void sort(cw::Local<int, 5>& values) {
  for (auto end : cw::range(4, 0, -1)) {
    for (auto i : cw::range(end)) {
      cw::if_(values[i] > values[i + 1], [&] { swap(values[i], values[i + 1]); });
    }
  }
}

TEST_P(Language, LocalArraysTakeTracedIndices) {
  const cw::Kernel kernel = [](Cell cell, In<int, 2> rows) {
    cw::Local<int, 5> values;
    cw::Local<int, 10, 10> counts;
    for (auto i : cw::range(5)) {
      values[i] = rows(cell.x, i);
      counts(values[i] / 10, values[i] % 10)++;
    }
    sort(values);
    return values[2] * 10 + counts(1, 7);
  };
  const auto rows = numbers<int>(37 * 5, 4, 14, 22);
  EXPECT_EQ(kernel({37}, cw::HostView(rows, {37, 5})).to_vector(), tabulate(37, [&](int x) {
              std::vector row(rows.begin() + x * 5, rows.begin() + x * 5 + 5);
              std::ranges::sort(row);
              return row[2] * 10 + static_cast<int>(std::ranges::count(row, 17));
            }));
}

TEST_P(Language, VectorsWorkByComponent) {
  using Point = cw::Vec<float, 3>;
  const cw::Kernel kernel = [](Cell cell, In<Point> points, cw::Float3 origin) {
    cw::Float3 sum;
    for (auto k : cw::range(cell.x + 1)) sum += points(k) - origin;
    return std::tuple{max(cross(sum, Point{0, 0, 1}) * 2, -5), length(sum)};
  };
  const auto [turned, lengths] = kernel({2}, std::vector<Point>{{4, 5, 1}, {0, 0, 7}}, {1, 1, 1});
  EXPECT_THAT(turned.to_vector(), ElementsAre(Point{8, -5, 0}, Point{6, -4, 0}));
  EXPECT_THAT(lengths.to_vector(), ElementsAre(5, 7));
}

TEST_P(Language, RandomNumbersDependOnSeedAndCellAlone) {
  const cw::Kernel kernel = [](Cell, cw::UInt64 seed) {
    cw::Random random(seed);
    return std::tuple{random.uniform(), random.uniform(), random.normal()};
  };
  const auto [first, second, normal] = kernel({20'000}, 7);
  EXPECT_EQ(first.to_vector(), std::get<0>(kernel.on("cpu")({100, 200}, 7)).to_vector());
  EXPECT_NE(first.to_vector(), second.to_vector());
  EXPECT_NE(first.to_vector(), std::get<0>(kernel({20'000}, 8)).to_vector());

  const auto u = first.to_vector(), z = normal.to_vector();
  EXPECT_GE(std::ranges::min(u), 0);
  EXPECT_LT(std::ranges::max(u), 1);
  EXPECT_NEAR(std::accumulate(u.begin(), u.end(), 0.0) / 20'000, 0.5, 0.01);
  EXPECT_NEAR(std::inner_product(z.begin(), z.end(), z.begin(), 0.0) / 20'000, 1, 0.05);
}

TEST_P(Language, TargetsAreUpdatedAsNewValues) {
  const cw::Kernel kernel = [](Cell cell, cw::Target<int> counts, In<int> keys,
                               cw::Target<float, 2> extremes) {
    const Int key = keys(cell.x);
    counts(key) += 1;
    extremes(key, 0).min(-Float(cell.x));
    extremes(key, 1).max(cell.x);
    return key * 2;
  };
  const cw::Array before(std::vector{10, 20, 30});
  const auto [doubled, counts, extremes] =
      kernel({4}, before, std::vector{2, 0, 2, 2}, cw::Array<float, 2>::zeros({3, 2}));
  EXPECT_THAT(doubled.to_vector(), ElementsAre(4, 0, 4, 4));
  EXPECT_THAT(counts.to_vector(), ElementsAre(11, 20, 33));
  EXPECT_THAT(extremes.to_vector(), ElementsAre(-1, 1, 0, 0, -3, 3));
  EXPECT_THAT(before.to_vector(), ElementsAre(10, 20, 30));
}

TEST_P(Language, BoundariesAnswerReadsPastAnEdge) {
  const cw::Kernel shifted = [](Cell cell, In<int> a) { return a(cell.x - 2); };
  const auto under = [&](cw::Boundary boundary) {
    return shifted.with({.boundary = boundary})({7}, std::vector{1, 2, 3}).to_vector();
  };
  EXPECT_THAT(under(cw::Boundary::zero), ElementsAre(0, 0, 1, 2, 3, 0, 0));
  EXPECT_THAT(under(cw::Boundary::clamp), ElementsAre(1, 1, 1, 2, 3, 3, 3));
  EXPECT_THAT(under(cw::Boundary::wrap), ElementsAre(2, 3, 1, 2, 3, 1, 2));
  EXPECT_THAT(under(cw::Boundary::mirror), ElementsAre(2, 1, 1, 2, 3, 3, 2));
}

TEST_P(Language, AnErrorThatIsNotChosenIsDiscarded) {
  const cw::Kernel kernel = [](Cell cell, In<int> a) {
    const auto inside = cell.x < a.size();
    return select(inside && a(cell.x) != 0, 12 / a(cell.x), -1) + (!inside || a(cell.x) == 4);
  };
  EXPECT_THAT(kernel({5}, std::vector{3, 0, 4}).to_vector(), ElementsAre(4, -1, 4, 0, 0));
}

INSTANTIATE_TEST_SUITE_P(, Language, cw::testing::each_device(), cw::testing::device_label);

}  // namespace
