#include "analysis/footprint.hpp"

#include <gtest/gtest.h>

#include "ir/text.hpp"

namespace cellwise::analysis {
namespace {

const char* const shifted_rows = R"(
  func domain=[8, 4, 1] {
    @a = input 0 f32[100, 50]
    @b = input 1 f32[100, 50]
    @unread = input 2 f32[7]
    @out = output 3 f32[4, 8]
    %x = cell 0 : i64
    %y = cell 1 : i64
    %shift = argument 0 : i64
    %row = add %y, %shift
    %inside = lt %row, 100:i64
    %left = load @a %inside, %row, %x
    %start = mul %row, 50:i64
    %right = load @b %inside, %start
    %sum = add %left, %right
    %always = le 0:i64, %x
    store @out %always, %sum, %y, %x
  })";

TEST(Footprint, FollowsScalarsAndKeepsFlatAccessesFlat) {
  const auto windows = footprint(ir::parse(shifted_rows), std::array{Scalar::of(std::int64_t{10})});
  EXPECT_EQ(windows[0], (Window{{10, 0}, {4, 8}}));
  EXPECT_EQ(windows[1], (Window{{500}, {151}}));
  EXPECT_FALSE(windows[2].has_value());
  EXPECT_EQ(windows[3], (Window{{0, 0}, {4, 8}}));
}

TEST(Footprint, LeavesOutWhatMasksRuleOut) {
  const ir::Function step = ir::parse(shifted_rows);
  EXPECT_EQ(footprint(step, std::array{Scalar::of(std::int64_t{98})})[0],
            (Window{{98, 0}, {2, 8}}));
  EXPECT_FALSE(footprint(step, std::array{Scalar::of(std::int64_t{100})})[0].has_value());
}

}  // namespace
}  // namespace cellwise::analysis
