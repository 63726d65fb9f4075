// What only C++ callers can reach. node/test/language tests the language itself.
#include "javascript/lower.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "ir/text.hpp"
#include "ir/verifier.hpp"

namespace cellwise::javascript {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// The program `(a, b) => body`.
std::string arrow(std::string_view body) {
  return fmt::format(R"({{"kernel": {{"ast": {{"type": "ArrowFunctionExpression", "body": {},
      "params": [{{"type": "Identifier", "name": "a"}}, {{"type": "Identifier", "name": "b"}}]}}}}}})",
                     body);
}

const std::string product = arrow(R"({"type": "BinaryExpression", "operator": "*",
    "left": {"type": "Identifier", "name": "a"}, "right": {"type": "Identifier", "name": "b"}})");

TEST(Lower, SlotsFollowTheVariantWhetherUsedOrNot) {
  const Lowered lowered = lower({product, R"({
      "arguments": [{"kind": "whole"}, {"kind": "fraction"}],
      "constants": [{"name": "c", "kind": "array", "type": "u8", "rank": 2},
                    {"name": "d", "kind": "whole", "value": 3}, {"name": "e", "kind": "boolean"}]})"});
  EXPECT_THAT(lowered.scalars, ElementsAre(Type::whole, Type::f32, Type::boolean));
  EXPECT_EQ(lowered.return_type, "Number");
  EXPECT_EQ(ir::print(lowered.function), ir::print(ir::parse(R"(func boundary=zero warns {
      @c = input 0 u8[?, ?]
      @out = output 1 f32[]
      %a = argument 0 : whole
      %b = argument 1 : f32
      %e = argument 2 : bool
      %f = convert %a : f32
      %p = mul %f, %b
      result @out %p
    })")));
}

TEST(Lower, RefusesADamagedRequest) {
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  for (const std::string& program :
       {std::string(), std::string("{}"), product.substr(0, 90), arrow("null"), arrow("7"),
        arrow(deep), arrow(R"({"type": "IfStatement"})"), arrow(R"({"type": "BreakStatement"})"),
        arrow(R"({"type": "Identifier", "name": [], "start": 1e99})")}) {
    EXPECT_THROW(lower({program, "{}"}), Error) << program.substr(0, 200);
  }
  for (const char* variant : {"[]", R"({"arguments": [7]})", R"({"boundary": "edge"})",
                              R"({"arguments": [{"kind": "array", "type": "f32", "rank": 9}]})"}) {
    EXPECT_THROW(lower({product, variant}), Error) << variant;
  }
}

TEST(BinaryOperator, GivesTheTypeOfItsOperands) {
  const BinaryOperator multiply({product, "{}"});
  ir::Builder builder;
  const auto apply = [&](auto left, auto right) {
    return multiply(builder.constant(Scalar::of(left)), builder.constant(Scalar::of(right)))
        .constant();
  };
  EXPECT_EQ(apply(1.5F, 3.0F), Scalar::of(4.5F));
  EXPECT_EQ(apply(0.1, 3.0), Scalar::of(0.1 * 3.0));
  EXPECT_EQ(apply(65536, 65537), Scalar::of(65536));
  ir::verify(builder.finish());
}

TEST(BinaryOperator, CannotDependOnTheCell) {
  const std::string random = arrow(R"({"type": "CallExpression", "callee": {
      "type": "MemberExpression", "object": {"type": "Identifier", "name": "Math"},
      "property": {"type": "Identifier", "name": "random"}}})");
  ir::Builder builder;
  const ir::Expr operand = builder.argument(0, Type::f32);
  EXPECT_THAT([&] { BinaryOperator({random, "{}"})(operand, operand); },
              ThrowsMessage<Error>(HasSubstr("only its two operands")));
}

}  // namespace
}  // namespace cellwise::javascript
