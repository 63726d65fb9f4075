// What is read once, at the start of a process, and what happens at its end.
#include <cstdlib>
#include <iostream>

#include "fixtures.hpp"

namespace cellwise::runtime {
namespace {

using ::testing::ExitedWithCode;

class NewProcess : public ::testing::Test {
 protected:
  NewProcess() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  /// Prints what `action` gives or throws, with the variable set.
  [[noreturn]] static void print_with(const char* name, const char* value,
                                      const std::function<std::string()>& action) {
    setenv(name, value, 1);
    std::cerr << error_of([&] { std::cerr << '[' << action() << ']'; });
    std::exit(0);
  }
};

TEST_F(NewProcess, ReadsAMemoryLimitWithAnyCommonUnit) {
  const auto limit = [] { return std::to_string(memory_limit()); };
  for (const auto& entry : {std::pair("4096", "[4096]"), std::pair("1.5G", "[1610612736]"),
                            std::pair("512 MiB", "[536870912]"), std::pair("2kb", "[2048]"),
                            std::pair("lots", "CELLWISE_MEMORY_LIMIT is `lots`"),
                            std::pair("-1M", "CELLWISE_MEMORY_LIMIT is `-1M`")}) {
    EXPECT_EXIT(print_with("CELLWISE_MEMORY_LIMIT", entry.first, limit), ExitedWithCode(0),
                HasSubstr(entry.second));
  }
}

TEST_F(NewProcess, NamesAVariableThatIsWrong) {
  const auto run = [] { return std::to_string(read(times(array_of({1}), 2))[0]); };
  EXPECT_EXIT(print_with("CELLWISE_FUSION", "maybe", run), ExitedWithCode(0),
              HasSubstr("CELLWISE_FUSION is `maybe`"));
  EXPECT_EXIT(print_with("CELLWISE_DEVICE", "cuda:99", run), ExitedWithCode(0),
              AllOf(HasSubstr("`cuda:99` is not present"), HasSubstr("CELLWISE_DEVICE")));
}

using Exit = OnDevice;
INSTANTIATE_TEST_SUITE_P(, Exit, testing::each_device(), testing::device_label);

TEST_P(Exit, IsCleanWithWorkQueuedAndArraysAlive) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave = [] {
    static Array queued;
    static Array pending;
    queued = times(array_of(ramp(1 << 20)), 2);
    queued.start();
    pending = shifted(queued, 1);
    std::exit(0);
  };
  EXPECT_EXIT(leave(), ExitedWithCode(0), "");
}

}  // namespace
}  // namespace cellwise::runtime
