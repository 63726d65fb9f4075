#include "ir/text.hpp"

#include <gmock/gmock.h>

namespace cellwise::ir {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Text, PrintsWhatItParsed) {
  const std::string text = R"(func math=strict boundary=zero warns {
  @0 = input 0 f32[?, ?]
  @1 = target 1 i32[?]
  @2 = output 2 f64[2]
  @3 = local i32[]
  %0 = cell 1 : i64
  %1 = size @0 1 : i64
  write @3 -7:i32
  %2 = read @3
  %3, %4 = loop !ordered %1, 0:f32, inf:f32 (%5, %6, %7) {
    %8 = read @0 %0, %5
    %9 = add %6, %8
    %10 = lt 1e+30:f32, %9
    exit %10, %9, %8
    yield %9, %7
  } (%11, %12, %13, %14) {
    yield %11, %14
  } {
    yield -0:f32, nan:f32
  }
  %15 = lt 9.5:f32, %3
  %16 = branch %15 {
    write @1 add %2, %0
    yield %3
  } {
    yield %4
  }
  %17 = convert %16 : f64
  result @2 %17
  result @2 1 0.1:f64
}
)";
  EXPECT_EQ(print(parse(text)), text);
}

TEST(Text, NamesTheLineOfAMistake) {
  EXPECT_THAT([] { parse("func {\n%a = cell 0\n%b = add %a, %c\n}"); },
              ThrowsMessage<Error>(HasSubstr("ir:3: error[bad-argument]: expected a value")));
}

TEST(Verifier, RefusesBrokenFunctions) {
  const auto refuses = [](const std::string& body, const std::string& rule) {
    EXPECT_THAT([&] { parse("func { @a = input 0 f32[?, ?] %x = cell 0 " + body + " }"); },
                ThrowsMessage<Error>(HasSubstr(rule)));
  };
  refuses("%y = add %x, 1:i32", "operands' number or types");
  refuses("%y = sqrt %x", "does not apply to i64");
  refuses("%y = read @a %x, %x, %x", "one for each axis");
  refuses("store @a true, 1:f32, %x", "writes to an input");
  refuses("exit true", "outside any loop");
  refuses("loop %x (%k) { %y = neg %k } %z = neg %y", "not in scope");
  refuses("%s = loop %x, 0:f32 (%k, %t) { yield %k }", "yields the wrong types");
}

}  // namespace
}  // namespace cellwise::ir
