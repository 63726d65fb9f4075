#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "fake_gpu.hpp"
#include "fixtures.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/skeleton.hpp"

namespace cellwise::runtime {
namespace {

namespace fs = std::filesystem;

using GeneralCode = OnDevice;
INSTANTIATE_TEST_SUITE_P(, GeneralCode, testing::each_device(), testing::device_label);

Skeleton program_with(int stride, int offset, int unrolled = 4) {
  return Skeleton(ir::parse(R"(func grid=[7, 8] {
    @out = output 5 i32[999]
    %t = thread : i32
    %row = mul %t, )" + std::to_string(stride) +
                            R"(:i32
    %at = add %row, )" + std::to_string(offset) +
                            R"(:i32
    loop !unrolled )" + std::to_string(unrolled) +
                            R"(:i32 (%k) {
      %each = add %at, %k
      store @out true, 3:i32, %each
    }
  })"));
}

TEST(Skeleton, IgnoresConstantsButNotTheCountOfAnUnrolledLoop) {
  EXPECT_EQ(program_with(640, 3).text(), program_with(1024, 5).text());
  EXPECT_NE(program_with(640, 3, 4).text(), program_with(640, 3, 8).text());
}

TEST(Skeleton, LiftsOnlyTheUsesThatDifferedAndKeepsTheirAlignment) {
  const Skeleton last = program_with(-32, 3);
  const std::vector samples{program_with(640, 3).constants(), last.constants()};
  const Lifting lifting = Lifting::covering(samples);
  EXPECT_THAT(lifting.values(last.constants()), ElementsAre(static_cast<std::uint64_t>(-2)));
  EXPECT_THAT(ir::print(last.lifted(lifting)),
              AllOf(HasSubstr("argument 0"), HasSubstr("16:i32"), Not(HasSubstr("argument 1"))));
}

TEST_P(GeneralCode, IsRightForSizesItWasNotCompiledFor) {
  for (std::int64_t rows = 41; rows < 61; ++rows) {
    const std::int64_t columns = 3 * rows + 1;
    const Array matrix = array_of(ramp(rows * columns)).view({rows, columns}, {});
    ASSERT_EQ(read(call(transpose(), {columns, rows}, {matrix})),
              read(matrix.view({columns, rows}, {1, columns})));
  }
}

TEST(CodeCache, AStreamOfShapesSettlesOnAFewPrograms) {
  const Scene scene(&FakeGpu::make());
  const Since since;
  for (std::int64_t count = 1000; count < 1300; ++count) {
    ASSERT_EQ(read(times(array_of(ramp(count)), 1)), ramp(count));
  }
  EXPECT_LE(since(&Statistics::compiles), 12);
}

TEST(CodeCache, AStreamOfScalarsSettlesOnAFewPlans) {
  const Scene scene(&FakeGpu::make());
  const Array values = array_of(ramp(3000));
  const Since since;
  for (int by = 0; by < 2000; ++by) {
    ASSERT_THAT(read(call(shift(), {2}, {values}, {Scalar::of(by)})), ElementsAre(by, by + 1));
  }
  EXPECT_LE(since(&Statistics::plans), 4);
  EXPECT_THAT(error_of([&] { read(call(shift(), {2}, {values}, {Scalar::of(2999)})); }),
              HasSubstr("out-of-bounds"));
}

TEST(CodeCache, AnIdenticalKernelSharesEverything) {
  const Scene scene(&FakeGpu::make());
  const std::string text = ir::print(scale().function());
  const auto run = [&] {
    read(call(kernel_of("k", text), {1}, {array_of({1})}, {Scalar::of(1.F)}));
  };
  run();
  const Since since;
  run();
  EXPECT_EQ(since(&Statistics::plans) + since(&Statistics::compiles), 0);
}

class DiskCache : public ::testing::Test {
 protected:
  DiskCache() { set_cache_directory(folder / "cache"); }
  ~DiskCache() override { fs::remove_all(folder); }

  /// As a new process would, since a new device has nothing in memory.
  static std::int64_t compiles_for_a_call() {
    set_default_device(&FakeGpu::make());
    const Since since;
    EXPECT_THAT(read(times(array_of({1, 2}), 2)), ElementsAre(2, 4));
    return since(&Statistics::compiles);
  }

  std::vector<fs::path> files() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file()) found.push_back(entry);
    }
    return found;
  }

  Scene scene{nullptr};
  fs::path folder = fs::temp_directory_path() / ("cellwise-test-" + std::to_string(getpid()));
};

TEST_F(DiskCache, SavesTheCompileAndIsPrivate) {
  EXPECT_EQ(compiles_for_a_call(), 1);
  EXPECT_EQ(compiles_for_a_call(), 0);
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry;
  }
}

TEST_F(DiskCache, ReplacesAFileThatCannotBeTrusted) {
  compiles_for_a_call();
  const fs::path file = files().at(0);
  const std::function<void()> damages[] = {
      [&] { fs::resize_file(file, 0); }, [&] { fs::resize_file(file, fs::file_size(file) / 2); },
      [&] { std::fstream(file).seekp(100).write("damage", 6); },
      [&] { fs::permissions(file, fs::perms::others_write, fs::perm_options::add); }};
  for (const auto& damage : damages) {
    damage();
    EXPECT_EQ(compiles_for_a_call(), 1);
    EXPECT_EQ(compiles_for_a_call(), 0);
  }
}

TEST_F(DiskCache, CostsOnlyTimeWhereItCannotBeWritten) {
  fs::create_directories(folder);
  std::ofstream(folder / "cache") << "a file where the folder should be";
  EXPECT_EQ(compiles_for_a_call(), 1);
  EXPECT_EQ(compiles_for_a_call(), 1);
}

TEST_F(DiskCache, IsBoundedAndRemovesOnlyItsOwnFiles) {
  write_cached("key", "small");
  const fs::path own = files().at(0);
  std::ofstream(own.parent_path() / "notes.txt") << "not the cache's";
  for (int index = 100; index < 400; ++index) {
    const fs::path old =
        own.parent_path() / ("x" + std::to_string(index) + own.filename().string().substr(4));
    fs::copy_file(own, old);
    fs::last_write_time(old, fs::last_write_time(own) - std::chrono::hours(1));
  }
  write_cached("key", "newer");
  EXPECT_EQ(files().size(), 129);
  EXPECT_TRUE(fs::exists(own.parent_path() / "notes.txt"));
  EXPECT_EQ(read_cached("key"), "newer");
}

}  // namespace
}  // namespace cellwise::runtime
