// Arrays, calls and chains, as a user meets them.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <thread>

#include "runtime/kernel.hpp"
#include "runtime/statistics.hpp"
#include "support/api.hpp"
#include "support/ir.hpp"

namespace {

using cw::Array;
using cw::Cell;
using cw::Float;
using cw::In;
using cw::testing::numbers;
using testing::ElementsAre;
using testing::HasSubstr;

using Calls = cw::testing::WithEachDevice;

auto multiply() {
  return cw::Kernel([](Cell cell, In<float, 2> a, In<float, 2> b) {
    Float sum = 0;
    for (auto k : cw::range(a.cols())) sum += a(cell.y, k) * b(k, cell.x);
    return sum;
  });
}

auto scale() {
  return cw::Kernel([](Cell cell, In<float> a, Float factor) { return a(cell.x) * factor; });
}

TEST_P(Calls, AProductAgreesWithTheInterpreterAtEverySize) {
  const auto kernel = multiply();
  for (const auto [m, k, n] :
       {std::array{0, 3, 2}, {2, 0, 3}, {1, 1, 1}, {7, 13, 5}, {131, 67, 129}}) {
    const auto a = numbers<float>(m * k, 1), b = numbers<float>(k * n, 2);
    const auto product = kernel({m, n}, Array(a, {m, k}), Array(b, {k, n})).to_vector();
    const auto expected = cw::testing::interpret(kernel.erased().get().function(),
                                                 {{m, n}, {{a, {m, k}}, {b, {k, n}}}});
    EXPECT_EQ(cw::testing::Data(product, {m, n}), expected.front());
  }
}

TEST_P(Calls, StrictMathGivesTheBitsOfTheWrittenLoop) {
  const auto a = numbers<float>(9 * 301, 1, -999, 999, 0.001);
  const auto product = multiply().with({.math = cw::Math::strict});
  const Array matrix(a, {9, 301});
  const auto result = product({9, 9}, matrix, matrix.transposed()).to_vector();
  for (int i = 0; i < 81; ++i) {
    float sum = 0;
    for (int k = 0; k < 301; ++k) sum += a[i / 9 * 301 + k] * a[i % 9 * 301 + k];
    EXPECT_EQ(result[i], sum);
  }
}

TEST_P(Calls, ViewsAreReadAndPassedLikeArrays) {
  const cw::Kernel copy = [](Cell cell, In<int, 2> a) { return a(cell.y, cell.x); };
  const auto elements = [&](const Array<int, 2>& view) {
    EXPECT_EQ(copy(view.shape(), view).to_vector(), view.to_vector());
    return view.to_vector();
  };
  const Array a(std::vector{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, {3, 4}, cw::Device(&device()));
  EXPECT_THAT(elements(a.slice(0, 1, 3).slice(1, 1, 4, 2)), ElementsAre(5, 7, 9, 11));
  EXPECT_THAT(elements(a.slice(1, 0, 2).transposed()), ElementsAre(0, 4, 8, 1, 5, 9));
  EXPECT_THAT(elements(a.reversed(0).slice(1, 3, 0, -2)), ElementsAre(11, 9, 7, 5, 3, 1));
  EXPECT_THAT(elements(a[1].strided({2, 3}, {0, 1}, 1)), ElementsAre(5, 6, 7, 5, 6, 7));
  EXPECT_THAT(elements(a.slice(1, 2, 4).reshaped({2, 3})), ElementsAre(2, 3, 6, 7, 10, 11));
  EXPECT_THAT(elements(a.reshaped({2, 3, 2}).permuted({2, 0, 1})[1]),
              ElementsAre(1, 3, 5, 7, 9, 11));
  EXPECT_THAT(elements(a.slice(0, 3, 3)), ElementsAre());
  EXPECT_EQ(a[2][1], 9);
}

TEST_P(Calls, InputsMayHaveFourAxesOfVectors) {
  using Pair = cw::Vec<std::int16_t, 2>;
  const cw::Kernel kernel = [](Cell cell, In<Pair, 4> a) { return a(1, 0, cell.x, 1); };
  std::vector<Pair> pairs;
  for (std::int16_t i = 0; i < 12; ++i) pairs.push_back({i, static_cast<std::int16_t>(-i)});
  EXPECT_THAT(kernel({3}, Array(pairs, {2, 1, 3, 2})).to_vector(),
              ElementsAre(Pair{7, -7}, Pair{9, -9}, Pair{11, -11}));
}

TEST_P(Calls, ACallSeesItsArgumentsAsTheyWere) {
  std::vector<float> host(100'001, 1);
  const Array copied(host);
  const auto direct = scale()({host.size()}, host, 2), late = scale()(copied.shape(), copied, 3);
  std::ranges::fill(host, 9);
  EXPECT_EQ(direct[100'000], 2);
  EXPECT_EQ(late[100'000], 3);
}

TEST_P(Calls, ResultsMayGoStraightToTheHostEvenOverAnInput) {
  const cw::Kernel reverse = [](Cell cell, In<int> a) { return a(a.size() - 1 - cell.x); };
  auto values = numbers<int>(1001, 1);
  const std::vector expected(values.rbegin(), values.rend());
  reverse.run_into(values, {1001}, values);
  EXPECT_EQ(values, expected);

  const cw::Kernel both = [](Cell cell, cw::Target<int> total) {
    total(0).add(cell.x);
    return cw::Float2{cell.x, 1};
  };
  std::array<cw::Vec<float, 2>, 4> points;
  std::array total{100};
  both.run_into({points, total}, {4}, total);
  EXPECT_EQ(points[3].x, 3);
  EXPECT_EQ(total[0], 106);
  EXPECT_ERROR(both.run_into({points, total}, {5}, total), "bad-shape");
}

TEST_P(Calls, AnErrorBelongsToItsResultAlone) {
  const cw::Kernel next([](Cell cell, In<float> a) { return a(cell.x + 1); }, {.name = "next"});
  const int line = __LINE__ - 1;
  const Array a(std::vector<float>{1, 2, 3});
  const auto bad = next({3}, a), derived = scale()({3}, bad, 2), good = next({2}, a);
  const std::string error = cw::testing::error_of([&] { derived.wait(); });
  EXPECT_THAT(error,
              HasSubstr("calls_test.cpp:" + std::to_string(line) + ": error[out-of-bounds]"));
  EXPECT_THAT(error, HasSubstr("cell x=2 of next"));
  EXPECT_THAT(error, HasSubstr("array argument 1 at [3]"));
  EXPECT_ERROR(bad.to_vector(), "out-of-bounds");
  EXPECT_THAT(good.to_vector(), ElementsAre(2, 3));
}

TEST_P(Calls, CellsReportDivisionByZeroAndStrayUpdates) {
  const cw::Kernel divide = [](Cell cell, cw::Int n) { return n % (cell.x - 5); };
  const std::string line = std::to_string(__LINE__ - 1);
  EXPECT_THAT(divide({3}, 7).to_vector(), ElementsAre(2, 3, 1));
  EXPECT_ERROR(divide({9}, 7).wait(), "division by zero in cell x=5");
  EXPECT_ERROR(divide({9}, 7).wait(), "calls_test.cpp:" + line + ": error");

  const cw::Kernel count = [](Cell cell, cw::Target<int> counts) { counts(cell.x).add(1); };
  EXPECT_ERROR(count({4}, Array<int>::zeros(3)).wait(), "out-of-bounds");
}

TEST_P(Calls, IteratesAFixedNumberOfRounds) {
  const Array<float> start{1, 3};
  const auto twice = [kernel = scale()](const Array<float>& x) { return kernel({2}, x, 2); };
  const auto [state, rounds, converged] = cw::iterate(start, 10, twice);
  EXPECT_THAT(state.to_vector(), ElementsAre(1024, 3072));
  EXPECT_EQ(rounds, 10);
  EXPECT_FALSE(converged);
  EXPECT_THAT(cw::iterate(start, 0, twice).state.to_vector(), ElementsAre(1, 3));
}

TEST_P(Calls, IteratesUntilAConditionHolds) {
  const cw::Kernel is_past = [](Cell, In<float> x, Float limit) { return x(0) > limit; };
  const auto round = [&, kernel = scale()](const Array<float>& up, const Array<float>& down) {
    const auto next = kernel({1}, up, 2);
    return cw::until(std::tuple{next, kernel({1}, down, 0.5)}, is_past({1}, next, 100));
  };
  const Array<float> one{1};
  const auto result = cw::iterate(std::tuple{one, one}, 1000, round);
  EXPECT_TRUE(result.converged);
  EXPECT_EQ(result.rounds, 7);
  EXPECT_EQ(std::get<0>(result.state).item(), 128);
  EXPECT_EQ(std::get<1>(result.state).item(), 1.F / 128);
  EXPECT_FALSE(cw::iterate(std::tuple{one, one}, 6, round).converged);
}

TEST_P(Calls, ExplainsACallAndAChain) {
  const auto a = Array<float, 2>::zeros({256, 256});
  const std::string plan = multiply().explain({256, 256}, a, a);
  EXPECT_THAT(plan, HasSubstr(device().name()));
  EXPECT_THAT(plan, HasSubstr("contraction"));
  EXPECT_THAT(plan, HasSubstr("calls_test.cpp:28"));
  EXPECT_GT(multiply().code({256, 256}, a, a).size(), plan.size());

  const auto named = scale().with({.name = "my scale"});
  EXPECT_THAT(cw::explain(named({65'536}, a.reshaped({65'536}), 2)), HasSubstr("my scale"));
}

TEST_P(Calls, TheFusionSwitchChangesLaunchesAndNotResults) {
  const auto kernel = scale();
  const Array a(numbers<float>(1001, 1, -999, 999, 0.001));
  const auto under = [&](cw::Fusion fusion) {
    cw::set_fusion(fusion);
    const std::int64_t before = cw::runtime::statistics().launches;
    const auto values = kernel({1001}, kernel({1001}, a, 0.3), 0.7).to_vector();
    cw::set_fusion(cw::Fusion::automatic);
    return std::pair{values, cw::runtime::statistics().launches - before};
  };
  const auto [apart, launches_apart] = under(cw::Fusion::off);
  const auto [fused, launches_fused] = under(cw::Fusion::always);
  EXPECT_EQ(apart, fused);
  EXPECT_LT(launches_fused, launches_apart);
}

TEST_P(Calls, LongWorkCanBeCancelled) {
  const auto kernel = scale();
  const Array ones(std::vector<float>(100'000, 1));
  const auto flip = [&](const Array<float>& x) { return kernel(x.shape(), x, -1); };
  {
    const cw::Progress progress([](double share) { return share == 0; });
    EXPECT_ERROR(cw::iterate(ones, 100'000, flip).state.wait(), "cancelled");
  }
  EXPECT_EQ(cw::iterate(ones, 3, flip).state[7], -1);
}

TEST_P(Calls, AProfileNamesItsKernels) {
  const std::string path = testing::TempDir() + "cellwise-profile-" + GetParam() + ".json";
  cw::start_profile(path);
  scale().with({.name = "profiled"})({3}, Array<float>{1, 2, 3}, 2).wait();
  cw::stop_profile();
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  std::remove(path.c_str());
  EXPECT_THAT(text.str(), HasSubstr("profiled"));
}

TEST_P(Calls, ThreadsShareAKernel) {
  const auto kernel = scale();
  const Array ones(std::vector<float>(33, 1));
  std::vector<std::jthread> threads;
  for (int factor = 1; factor <= 4; ++factor) {
    threads.emplace_back([&, factor] {
      for (int i = 0; i < 50; ++i) EXPECT_EQ(kernel({33}, ones, factor * i)[32], factor * i);
    });
  }
}

TEST_P(Calls, BadInputIsRefusedAndHarmsNothing) {
  const std::vector<float> six(6, 1);
  const Array a(six, {2, 3});
  EXPECT_ERROR(Array(six, {2, 4}), "has 8 numbers, but the host memory has 6");
  EXPECT_ERROR(Array(six, {-2, -3}), "bad-shape");
  EXPECT_ERROR((void)scale()({-1}, six, 1), "bad-shape");
  EXPECT_ERROR((void)scale()({6}, Array<float>(), 1), "holds nothing");
  EXPECT_ERROR((void)multiply()({1L << 40, 1L << 40}, a, a), "error[");
  EXPECT_ERROR(Array<float>::zeros(1L << 50).wait(), "out-of-memory");
  EXPECT_ERROR(multiply()({2, 3}, a, a).wait(), "out-of-bounds");
  EXPECT_ERROR(a.slice(1, 0, 4), "out-of-bounds");
  EXPECT_ERROR(a.slice(2, 0, 1), "no axis 2");
  EXPECT_ERROR(a[0].strided({4}, {1}), "out-of-bounds");
  EXPECT_ERROR(a.strided({5}, {1L << 62}), "error[");
  EXPECT_ERROR(a[2], "out-of-bounds");
  EXPECT_ERROR(a.permuted({1, 1}), "each axis once");
  EXPECT_ERROR(a.reshaped({4}), "bad-shape");
  EXPECT_ERROR(a.item(), "bad-shape");
  EXPECT_EQ(a.to_vector(), six);
}

TEST_P(Calls, AnErrorInALoopsStateSparesTheRestOfIt) {
  const cw::Kernel step = [](Cell, In<int> a) { return a(0) + 1; };
  const cw::Kernel look_up = [](Cell, In<int> table, In<int> place) { return table(place(0)); };
  const cw::Kernel is_nine = [](Cell, In<int> a) { return a(0) == 9; };
  const Array<int> zero{0}, table{5, 6, 7};
  const auto round = [&](const Array<int>& place, const Array<int>& found) {
    const auto next = step({1}, place);
    return cw::until(std::tuple{next, look_up({1}, table, found)}, is_nine({1}, next));
  };
  const auto result = cw::iterate(std::tuple{zero, zero}, 20, round);
  EXPECT_EQ(result.rounds, 9);
  EXPECT_EQ(std::get<0>(result.state).item(), 9);
  EXPECT_ERROR(std::get<1>(result.state).wait(), "out-of-bounds");
}

INSTANTIATE_TEST_SUITE_P(, Calls, cw::testing::each_device(), cw::testing::device_label);

TEST(Devices, AreListedAndFoundByName) {
  const auto devices = cw::Device::all();
  EXPECT_THAT(devices, testing::Contains(cw::Device("cpu")));
  EXPECT_THAT(devices, testing::Contains(cw::Device::best()));
  for (const cw::Device device : devices) EXPECT_EQ(cw::Device(device.name()), device);
  EXPECT_ERROR(cw::Device("cuda:99"), "no-device");
  EXPECT_ERROR(cw::Device("abacus"), "abacus");
}

TEST(Loops, OneThatNeverEndsIsStoppedAtItsLine) {
  const cw::Kernel stuck = [](Cell, cw::UInt n) {
    cw::while_([&] { return n != 1; }, [&] { n = n * n + 2; });
    return n;
  };
  const std::string line = std::to_string(__LINE__ - 3);
  EXPECT_ERROR(stuck.on("cpu")({1}, 2).wait(), "calls_test.cpp:" + line + ": error[runaway-loop]");
}

}  // namespace
