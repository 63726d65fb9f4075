// What tracing could get silently wrong. The traps that do not compile are in tests/misuse.
#include <optional>
#include <utility>

#include "support/api.hpp"

namespace {

using cw::Cell;
using cw::Float;
using cw::Int;
using cw::testing::error_of;
using testing::ElementsAre;
using testing::HasSubstr;

template <class Function>
std::string refusal(Function function) {
  return error_of([&] { cw::Kernel kernel = function; });
}

std::string at_line(int line, const std::string& code) {
  return "traps_test.cpp:" + std::to_string(line) + ": error[" + code + "]";
}

TEST(Traps, NativeBreakIsRefusedAtItsLoop) {
  const std::string error = refusal([](Cell, Int n) {
    Int sum = 0;
    for (auto k : cw::range(n)) {
      sum += k;
      break;
    }
    return sum;
  });
  EXPECT_THAT(error, HasSubstr(at_line(__LINE__ - 6, "native-exit")));
  EXPECT_THAT(error, HasSubstr("cw::break_if"));
}

TEST(Traps, NativeReturnIsRefused) {
  EXPECT_THAT(refusal([](Cell, Int n) -> Int {
                for (auto k : cw::range(n)) return k;
                return 0;
              }),
              HasSubstr("native-exit"));
}

TEST(Traps, LeavingAnUnrolledLoopIsRefused) {
  EXPECT_THAT(refusal([](Cell, Int n) {
                for (int i = 0; i < 3; ++i) cw::break_if(n == i);
                return n;
              }),
              HasSubstr("no traced loop"));
}

TEST(Traps, AUsersExceptionPassesThroughAndRecordingGoesOn) {
  const auto throws = [](Cell, Int n) {
    for ([[maybe_unused]] auto k : cw::range(n)) throw std::logic_error("mine");
    return n;
  };
  EXPECT_THROW(cw::Kernel{throws}, std::logic_error);
  EXPECT_EQ(refusal([](Cell, Int n) { return n; }), "no error");
}

TEST(Traps, CopiesMovesAndSwapsAreThoseOfPlainNumbers) {
  const cw::Kernel kernel = [](Cell cell) {
    Int a = 0, b = 1;
    const Int first = a;
    for ([[maybe_unused]] auto k : cw::range(cell.x)) {
      std::swap(a, b);
      b += a;
    }
    Int moved = std::move(a);  // NOLINT(performance-move-const-arg)
    a = -1;
    std::vector<Int> grown;
    for (int i = 0; i < 5; ++i) grown.push_back(moved++);
    return first + grown.front();
  };
  EXPECT_THAT(kernel({7}).to_vector(), ElementsAre(0, 1, 1, 2, 3, 5, 8));
}

TEST(Traps, AValueCannotOutliveItsBody) {
  const std::string error = refusal([](Cell, Int n) {
    std::optional<Int> last;
    for (auto k : cw::range(n)) last.emplace(k);
    return *last;
  });
  EXPECT_THAT(error, HasSubstr(at_line(__LINE__ - 3, "escaped-value")));
  EXPECT_THAT(refusal([](Cell, Int n) {
                std::optional<Int> kept;
                cw::if_(n > 0, [&] { kept.emplace(1); }).else_([&] { n = *kept; });
                return n;
              }),
              HasSubstr("escaped-value"));
}

TEST(Traps, AValueCannotOutliveItsRound) {
  EXPECT_THAT(refusal([](Cell, Int n) {
                std::optional<Int> first;
                for (auto k : cw::range(9)) {
                  const Int value = k;
                  if (!first) first.emplace(value);
                  n += *first;
                }
                return n;
              }),
              HasSubstr("escaped-value"));
}

TEST(Traps, AValueCannotOutliveItsKernel) {
  EXPECT_THAT(refusal([](Cell, Int n) {
                static const Int kept = n;
                return n + kept;
              }),
              testing::AnyOf(HasSubstr("escaped-value"), HasSubstr("host-side-effect")));
  EXPECT_ERROR(Float stray = 1; stray += 1, "outside-kernel");
}

TEST(Traps, AHostVariableCannotCountRounds) {
  const std::string error = refusal([](Cell, Int n) {
    int rounds = 0;
    for (auto k : cw::range(n)) n += k * rounds++;
    return n;
  });
  EXPECT_THAT(error, HasSubstr(at_line(__LINE__ - 3, "host-side-effect")));
}

TEST(Traps, AHostVariableCannotTellThatALoopRan) {
  EXPECT_THAT(refusal([](Cell, Int n) {
                bool ran = false;
                for ([[maybe_unused]] auto k : cw::range(n)) ran = true;
                return Int(ran);
              }),
              HasSubstr("changed in this traced loop"));
}

TEST(Traps, AHostVariableCannotTellThatABranchRan) {
  const std::string error = refusal([](Cell, Int n) {
    Int sum = 0;
    for (auto k : cw::range(n)) {
      int sign = 1;
      cw::if_(k > 3, [&] { sign = -1; });
      cw::if_(k < 9, [&] { sum += sign; });
    }
    return sum;
  });
  EXPECT_THAT(error, HasSubstr(at_line(__LINE__ - 5, "host-side-effect")));
}

TEST(Traps, BodiesThatSetTheSameHostFlagDoNotHideEachOther) {
  EXPECT_THAT(refusal([](Cell, Int n) {
                Int count = 0;
                for (auto k : cw::range(n)) {
                  bool found = false;
                  for (int i = 0; i < 3; ++i) cw::if_(k == i, [&] { found = true; });
                  count += found;
                }
                return count;
              }),
              HasSubstr("changed in this traced branch"));
}

TEST(Traps, AHostCounterThatShowsLateIsNoticed) {
  EXPECT_THAT(refusal([](Cell, Int n) {
                int count = 0;
                for (auto k : cw::range(n)) n += k * (count++ / 100);
                return n;
              }),
              HasSubstr("changed in this traced loop"));
  // No round of this loop sees a change.
  EXPECT_EQ(refusal([](Cell, Int n) {
              int count = 0;
              for (auto k : cw::range(1, 8, 2)) n += k * (count++ / 4);
              return n;
            }),
            "no error");
}

TEST(Traps, AnElseMustBeInTheStatementOfItsIf) {
  const std::string error = refusal([](Cell, Int n) {
    auto branch = cw::if_(n < 0, [&] { n = 0; });
    n += 1;
    std::move(branch).else_([&] { n *= 2; });
    return n;
  });
  EXPECT_THAT(error, HasSubstr(at_line(__LINE__ - 3, "escaped-value")));
}

TEST(Traps, TheRoundOfALoopCannotChangeHostValues) {
  using Numbers = cw::Array<int>;
  const cw::Kernel add = [](Cell, cw::In<int> a, cw::In<int> b, Int c) { return a(0) + b(0) + c; };
  const Numbers zero{0}, data{1, 2, 3};
  const auto refused = [&](const std::function<Numbers(const Numbers&, int)>& round) {
    int time = 0;
    return error_of([&] { (void)cw::iterate(zero, 3, [&](auto& x) { return round(x, time++); }); });
  };
  const auto changes = HasSubstr(at_line(__LINE__ - 2, "host-side-effect"));
  EXPECT_THAT(refused([&](auto& x, int t) { return add({1}, x, zero, t); }), changes);
  EXPECT_THAT(refused([&](auto& x, int t) { return add({1}, x, Numbers{t}, 0); }), changes);
  EXPECT_THAT(refused([&](auto& x, int t) { return add({1}, x, data.slice(0, t, t + 1), 0); }),
              changes);
  const std::vector batches{Numbers{1}, Numbers{2}};
  EXPECT_THAT(refused([&](auto& x, int t) { return add({1}, x, cw::max(batches.at(t)), 0); }),
              changes);
  EXPECT_EQ(refused([&](auto& x, int) { return add({1}, x, Numbers{1}, 0); }), "no error");

  // How an inner loop ended is not known until the outer one runs.
  const auto inner = [&](const Numbers& x) {
    return cw::iterate(x, 5, [&](auto& y) { return cw::until(add({1}, y, zero, 1), y); });
  };
  EXPECT_THAT(refused([&](auto& x, int) { return add({1}, x, zero, inner(x).converged); }),
              changes);
  EXPECT_EQ(refused([&](auto& x, int) { return inner(x).state; }), "no error");
}

TEST(Traps, ACompoundDivisionByZeroNamesItsLine) {
  const cw::Kernel kernel = [](Cell, Int n, cw::Index divisor) {
    cw::Local<int, 1> kept;
    kept[0] = n;
    kept[0] /= divisor;
    n %= kept[0];
    return n;
  };
  EXPECT_ERROR(kernel({1}, 7, 0).wait(), at_line(__LINE__ - 4, "division-by-zero"));
  EXPECT_ERROR(kernel({1}, 7, 8).wait(), at_line(__LINE__ - 4, "division-by-zero"));
  EXPECT_EQ(kernel({1}, 7, 2).item(), 1);
}

TEST(Traps, HostPointersCannotBeSwappedInALoop) {
  EXPECT_THAT(refusal([](Cell, Int n) {
                Int a = 1, b = 2;
                Int *from = &a, *to = &b;
                for (auto k : cw::range(n)) {
                  *to = *from + k;
                  std::swap(from, to);
                }
                return *from;
              }),
              HasSubstr("host-side-effect"));
}

TEST(Traps, HostVariablesWithinOneRoundAreFine) {
  const cw::Kernel kernel = [](Cell cell) {
    Int sum = 0;
    for (auto k : cw::range(cell.x)) {
      int weight = 1;
      for (int i = 0; i < 40; ++i) cw::if_(k == i, [&, now = weight++] { sum += now; });
    }
    return sum;
  };
  EXPECT_THAT(kernel({4}).to_vector(), ElementsAre(0, 1, 3, 6));
}

TEST(Traps, BakedValuesAreThoseWhenTheKernelWasMade) {
  int step = 2;
  const cw::Kernel kernel = cw::bake([&](Cell cell) { return cell.x * step; });
  step = 5;
  EXPECT_THAT(kernel({3}).to_vector(), ElementsAre(0, 2, 4));
}

int global_step = 2;

TEST(Traps, AGlobalThatChangesIsNoticed) {
  const cw::Kernel kernel = [](Cell cell) { return cell.x * global_step; };
  EXPECT_THAT(kernel({3}).to_vector(), ElementsAre(0, 2, 4));
  global_step = 5;
  EXPECT_ERROR((void)kernel({3}), "host value that has changed");
  EXPECT_ERROR((void)kernel({3}), "host value that has changed");
  EXPECT_ERROR((void)kernel.with({}), "host value that has changed");
  global_step = 2;
  EXPECT_THAT(kernel({3}).to_vector(), ElementsAre(0, 2, 4));
}

TEST(Traps, FinishingEarlyMustGiveEveryResult) {
  EXPECT_THAT(refusal([](Cell, Int n) {
                cw::finish_if(n < 0, 0);
                return std::tuple{n, n};
              }),
              HasSubstr("must give what the kernel returns"));
}

TEST(Traps, LimitsAreRefused) {
  EXPECT_THAT(refusal([](Cell, Int n) { return Int(cw::Local<int, 1 << 20>()[n]); }),
              HasSubstr("limit-exceeded"));
  EXPECT_THAT(refusal([](Cell, Int n) {
                for (int i = 0; i < 10'000'000; ++i) n += n;
                return n;
              }),
              HasSubstr("cw::range"));
  EXPECT_THAT(refusal([](Cell, Int n) {
                for (int i = 0; i < 1000; ++i) cw::finish_if(n == i, 0);
                return n;
              }),
              HasSubstr("limit-exceeded"));
  EXPECT_THAT(refusal([](Cell, Int n) {
                for (auto k : cw::range(0, 9, 0)) n += k;
                return n;
              }),
              HasSubstr("step of a range is 0"));
}

}  // namespace
