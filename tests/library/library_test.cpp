#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "support/api.hpp"

namespace {

using cw::Array;
using cw::testing::numbers;
using testing::ElementsAre;
using testing::IsNan;

using Library = cw::testing::WithEachDevice;

// These tests spend their time compiling. PoCL would compile each program again for its group size,
// which the tests of the schedules cover.
[[maybe_unused]] const int pocl_setting = setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);

constexpr std::array sizes{1, 37, 200'003};

/// Applies `function` to each line along an axis. It gives one number, or a line of them.
template <class Result, class T, class Function>
std::vector<Result> along(const std::vector<T>& values, const std::vector<int>& shape, int axis,
                          const Function& function) {
  const int length = shape[axis];
  const int inner = std::accumulate(shape.begin() + axis + 1, shape.end(), 1, std::multiplies());
  const int lines = static_cast<int>(values.size()) / length;
  std::vector<Result> results;
  for (int i = 0; i < lines; ++i) {
    std::vector<T> line;
    for (int k = 0; k < length; ++k)
      line.push_back(values[(i / inner * length + k) * inner + i % inner]);
    const std::vector<Result> given = function(line);
    results.resize(lines * given.size());
    for (std::size_t k = 0; k < given.size(); ++k) {
      results[(i / inner * given.size() + k) * inner + i % inner] = given[k];
    }
  }
  return results;
}

template <class Result, class T>
std::vector<Result> running_sums(const std::vector<T>& line) {
  std::vector<Result> sums(line.begin(), line.end());
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  return sums;
}

TEST_P(Library, ReducesAWholeArray) {
  for (const int n : sizes) {
    const auto values = numbers<float>(n, n, -50, 50);
    const Array array(values);
    EXPECT_EQ(cw::sum(array).item(), std::accumulate(values.begin(), values.end(), 0.0));
    EXPECT_EQ(cw::min(array).item(), std::ranges::min(values));
    EXPECT_EQ(cw::argmax(array).item(), std::ranges::max_element(values) - values.begin());
  }
  EXPECT_EQ(cw::sum(Array<float, 2>::zeros({3, 0})).item(), 0);
}

TEST_P(Library, ReducesAlongEachAxis) {
  const auto values = numbers<std::int16_t>(5 * 301 * 19, 1, -30'000, 30'000);
  const Array array(values, {5, 301, 19});
  for (const int axis : {0, 1, 2}) {
    EXPECT_EQ(cw::sum(array, axis).to_vector(),
              along<std::int64_t>(values, {5, 301, 19}, axis, [](const auto& line) {
                return std::vector{running_sums<std::int64_t>(line).back()};
              }));
    EXPECT_EQ(cw::argmin(array, axis - 3).to_vector(),
              along<std::int64_t>(values, {5, 301, 19}, axis, [](const auto& line) {
                return std::vector{std::ranges::min_element(line) - line.begin()};
              }));
  }
  EXPECT_EQ(cw::max(array.transposed()).item(), std::ranges::max(values));
}

TEST_P(Library, AFloatSumIsAsAccurateAsTheWrittenLoop) {
  const auto values = numbers<float>(1'000'003, 1, 0, 9999, 1e-4);
  const double exact = std::accumulate(values.begin(), values.end(), 0.0);
  const float written = std::accumulate(values.begin(), values.end(), 0.F);
  EXPECT_NEAR(cw::sum(Array(values)).item(), exact,
              2 * std::abs(written - exact) + exact * 0x1p-21);
}

TEST_P(Library, ExtremesPassNanAndInfinities) {
  std::vector<float> values(200'003, -INFINITY);
  EXPECT_EQ(cw::max(Array(values)).item(), -INFINITY);
  EXPECT_EQ(cw::argmax(Array(values)).item(), 0);
  values[7] = INFINITY;
  values[150'000] = values[199'000] = NAN;
  EXPECT_THAT(cw::min(Array(values)).item(), IsNan());
  EXPECT_EQ(cw::argmax(Array(values)).item(), 150'000);
}

/// Composes the maps x -> a * x + b modulo 2^16, held as a << 16 | b. It does not commute.
const auto compose = [](auto first, auto second) {
  const auto a = (first >> 16) * (second >> 16), b = first * (second >> 16) + second;
  return a << 16 | (b & 0xffff);
};

TEST_P(Library, AUsersOperatorIsAppliedInOrder) {
  for (const int n : {0, 37, 200'003}) {
    auto maps = numbers<unsigned>(n, n, 0, 1 << 30);
    for (unsigned& map : maps) map |= 1 << 16;
    std::vector<unsigned> expected(n);
    std::partial_sum(maps.begin(), maps.end(), expected.begin(), compose);
    EXPECT_EQ(cw::scan(Array(maps), 1 << 16, compose).to_vector(), expected);
    EXPECT_EQ(cw::reduce(Array(maps), 1 << 16, compose).item(), n > 0 ? expected.back() : 1 << 16);
  }
}

TEST_P(Library, AUsersOperatorMayBranch) {
  const auto latest = [](cw::Int earlier, const cw::Int& later) {
    cw::if_(later != 0, [&] { earlier = later; });
    return earlier;
  };
  const auto values = numbers<int>(3001 * 5, 1, -20, 20, 0.06);
  const auto filled = [](std::vector<int> line) {
    for (std::size_t i = 1; i < line.size(); ++i) line[i] = line[i] != 0 ? line[i] : line[i - 1];
    return line;
  };
  const Array array(values, {3001, 5});
  const auto expected = along<int>(values, {3001, 5}, 0, filled);
  EXPECT_EQ(cw::scan(array, 0, latest, 0).to_vector(), expected);
  EXPECT_EQ(cw::reduce(array, 0, latest, 0).to_vector(),
            std::vector(expected.end() - 5, expected.end()));
}

TEST_P(Library, SumsRunAlongEachAxis) {
  const auto values = numbers<std::uint8_t>(3 * 129 * 2 * 67, 1, 0, 255);
  const Array array(values, {3, 129, 2, 67});
  for (const int axis : {0, 1, 3}) {
    EXPECT_EQ(cw::cumsum(array, axis).to_vector(),
              along<std::uint64_t>(values, {3, 129, 2, 67}, axis,
                                   running_sums<std::uint64_t, std::uint8_t>));
  }
  EXPECT_THAT(cw::cumsum(Array<float>::zeros(0)).to_vector(), ElementsAre());
}

TEST_P(Library, SoftmaxSurvivesLargeValues) {
  auto values = numbers<float>(33 * 517, 1, 8000, 8080, 0.125);
  values[1] = -INFINITY;
  for (const int axis : {0, 1}) {
    const auto expected = along<double>(values, {33, 517}, axis, [](const auto& line) {
      std::vector<double> weights;
      for (const float x : line) weights.push_back(std::exp(x - 1000.0));
      const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
      for (double& weight : weights) weight /= total;
      return weights;
    });
    const auto result = cw::softmax(Array(values, {33, 517}), axis).to_vector();
    for (std::size_t i = 0; i < result.size(); ++i) {
      ASSERT_NEAR(result[i], expected[i], expected[i] * 2e-6) << i;
    }
  }
}

TEST_P(Library, MultipliesBatchesMatricesAndVectors) {
  const auto left = numbers<int>(3 * 17 * 40, 1), right = numbers<int>(3 * 40 * 21, 2);
  std::vector<int> expected(3 * 17 * 21);
  for (int i = 0; i < 3 * 17 * 21; ++i) {
    for (int k = 0; k < 40; ++k) {
      expected[i] += left[i / 21 * 40 + k] * right[(i / (17 * 21) * 40 + k) * 21 + i % 21];
    }
  }
  const Array a(left, {3, 17, 40}), b(right, {3, 40, 21}), c(expected, {3, 17, 21});
  EXPECT_EQ(cw::matmul(a, b).to_vector(), expected);
  EXPECT_EQ(cw::matmul(a, b[1])[1].to_vector(), c[1].to_vector());
  EXPECT_EQ(cw::matmul(a[2][5], b)[2].to_vector(), c[2][5].to_vector());
  EXPECT_EQ(cw::matmul(a[2], b[2].transposed()[4]).to_vector(), c[2].transposed()[4].to_vector());
  EXPECT_EQ(cw::matmul(a[0][0], b[0].transposed()[0]).item(), expected[0]);
}

TEST_P(Library, Transposes) {
  const auto values = numbers<double>(2 * 67 * 131, 1, 0, 1 << 20);
  const auto result = cw::transpose(Array(values, {2, 67, 131})).to_vector();
  for (int i = 0; i < 2 * 67 * 131; ++i) {
    ASSERT_EQ(result[(i / (67 * 131) * 131 + i % 131) * 67 + i / 131 % 67], values[i]);
  }
}

TEST_P(Library, CastsBySaturating) {
  EXPECT_THAT(cw::cast<std::uint8_t>(Array<float>{-3, 7.9F, 300, NAN}).to_vector(),
              ElementsAre(0, 7, 255, 0));
}

TEST_P(Library, CountsIntoBins) {
  for (const int n : {0, 200'003}) {
    const auto values = numbers<int>(n, 1, -3, 12);
    std::vector<std::int64_t> expected;
    for (int bin = 0; bin < 10; ++bin) expected.push_back(std::ranges::count(values, bin));
    EXPECT_EQ(cw::histogram(Array(values), 10).to_vector(), expected);
  }
  const Array edges(std::vector<float>{-1, -1.01F, 0, 0.49F, 0.5F, 0.999F, 1, NAN, INFINITY});
  EXPECT_THAT(cw::histogram(edges, 4, -1, 1).to_vector(), ElementsAre(1, 0, 2, 2));
}

TEST_P(Library, CompactsInOrder) {
  for (const int n : {0, 37, 200'003}) {
    const auto values = numbers<float>(n, 1, 0, 1 << 20);
    const auto keep = numbers<std::int8_t>(n, 2, -1, 1);
    std::vector<float> expected;
    for (int i = 0; i < n; ++i) {
      if (keep[i] != 0) expected.push_back(values[i]);
    }
    EXPECT_EQ(cw::compact(Array(values), Array(keep)).to_vector(), expected);
  }
  std::vector<std::int8_t> sparse(200'003);
  std::vector<int> places(sparse.size());
  std::iota(places.begin(), places.end(), 0);
  for (const int place : {31, 32, 100'000, 200'002}) sparse[place] = 1;
  EXPECT_THAT(cw::compact(Array(places), Array(sparse)).to_vector(),
              ElementsAre(31, 32, 100'000, 200'002));

  const Array ones(std::vector<float>(37, 1));
  EXPECT_EQ(cw::compact(ones, Array<std::int8_t>::zeros(37)).size(), 0);
}

INSTANTIATE_TEST_SUITE_P(, Library, cw::testing::each_device(), cw::testing::device_label);

TEST(LibraryArguments, AreChecked) {
  const auto a = Array<float, 2>::zeros({2, 3});
  EXPECT_ERROR(cw::sum(a, 2), "no axis 2");
  EXPECT_ERROR(cw::max(a.slice(0, 0, 0), 0), "no max of no elements");
  EXPECT_ERROR(cw::matmul(a, a), "cannot multiply the shapes [2, 3] and [2, 3]");
  EXPECT_ERROR(cw::histogram(a, 0, 0, 1), "at least one bin");
  EXPECT_ERROR(cw::histogram(a, 4, 0, NAN), "finite bounds");
  EXPECT_ERROR(cw::compact(a, a.transposed()), "a flag for each element");
}

}  // namespace
