#include <gmock/gmock.h>

#include <numeric>

#include "ir/evaluate.hpp"
#include "ir/random.hpp"
#include "support/ir.hpp"

namespace cellwise::ir {
namespace {

using testing::Data;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::vector<double> shifted(const std::string& settings, const std::string& ending) {
  const Function function = parse("func " + settings + R"( {
    @a = input 0 f32[?]  @out = output 1 f32[]
    %x = cell 0  %i = sub %x, 2:i64  %v = read @a %i )" +
                                  ending + "}");
  const Data values(std::vector<float>{1, 2, 3}, {3});
  return testing::interpret(function, {{7}, {values}})[0].values();
}

TEST(Interpreter, AnswersReadsPastAnEdgeByTheRule) {
  EXPECT_THAT(shifted("boundary=zero", "result @out %v"), ElementsAre(0, 0, 1, 2, 3, 0, 0));
  EXPECT_THAT(shifted("boundary=clamp", "result @out %v"), ElementsAre(1, 1, 1, 2, 3, 3, 3));
  EXPECT_THAT(shifted("boundary=wrap", "result @out %v"), ElementsAre(2, 3, 1, 2, 3, 1, 2));
  EXPECT_THAT(shifted("boundary=mirror", "result @out %v"), ElementsAre(2, 1, 1, 2, 3, 3, 2));
}

TEST(Interpreter, RaisesABadValueOnlyWhereItIsUsed) {
  EXPECT_THAT([] { shifted("", "%w = mul %v, 0:f32  result @out %w"); },
              ThrowsMessage<Error>(HasSubstr("cell x=0 read a at [-2], outside its shape [3]")));
  EXPECT_THAT(shifted("", "%c = eq %x, 3:i64  %w = select %c, %v, 9:f32  result @out %w"),
              ElementsAre(9, 9, 9, 2, 9, 9, 9));
}

TEST(Evaluate, IsTotal) {
  const auto of = [](Op op, auto a, auto b) {
    return evaluate(op, type_of<decltype(a)>(), std::array{Scalar::of(a), Scalar::of(b)});
  };
  EXPECT_EQ(of(Op::div, 7, 0), Scalar::of(0));
  EXPECT_EQ(of(Op::div, INT64_MIN, std::int64_t{-1}), Scalar::of(INT64_MIN));
  EXPECT_EQ(of(Op::add, INT32_MAX, 1), Scalar::of(INT32_MIN));
  EXPECT_EQ(of(Op::shr, -8, 33), Scalar::of(-4));
  EXPECT_EQ(of(Op::mul_high, -2, 3), Scalar::of(-1));
  EXPECT_EQ(Scalar::of(1e30).to(Type::i16), Scalar::of(std::int16_t{32767}));
  EXPECT_EQ(Scalar::of(-1.5).to(Type::u64), Scalar::of(std::uint64_t{0}));
  EXPECT_EQ(evaluate(Op::wrap, Type::i32, std::array{Scalar::of(0x1p32 + 5.9)}), Scalar::of(5));
}

TEST(Random, IsUniformAndUncorrelated) {
  Builder b;
  const MemoryId out = b.declare({.role = Role::output, .slot = 0, .shape = {2}});
  for (const int draw : {0, 1}) {
    const Expr bits = random_bits(b.argument(0, Type::u64), b.constant(Type::u32, draw));
    b.result(out, random_fraction(bits, Type::f32), draw);
  }
  const auto values =
      testing::interpret(b.finish(), {{16384}, {}, {Scalar::of(std::uint64_t{1})}})[0].values();
  std::array<int, 64> pairs{};
  for (std::size_t i = 1; i < values.size(); ++i)
    ++pairs.at(int(values[i - 1] * 8) * 8 + int(values[i] * 8));
  const double chi_square = std::accumulate(pairs.begin(), pairs.end(), 0.0, [](double sum, int n) {
    return sum + (n - 512.0) * (n - 512.0) / 512;
  });
  EXPECT_LT(chi_square, 110);
}

}  // namespace
}  // namespace cellwise::ir
