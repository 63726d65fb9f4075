// Random kernels against the interpreter, after the passes and on every device.
//
// CELLWISE_SEEDS=FIRST:COUNT runs those seeds in place of the few that each test has by default.
// A long run gives each process its own range.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "differential/generators.hpp"
#include "ir/verifier.hpp"
#include "passes/pipeline.hpp"
#include "support/devices.hpp"

namespace cellwise::testing {
namespace {

/// The results of a run, or the fact that the kernel reported an error.
using Outcome = std::optional<std::vector<Data>>;
/// Says what is wrong, or nothing.
using Check = std::function<std::string(const Sample&)>;

template <class Run>
Outcome outcome_of(Run run) {
  try {
    return run();
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    if (code == ErrorCode::out_of_bounds || code == ErrorCode::division_by_zero ||
        code == ErrorCode::runaway_loop) {
      return std::nullopt;
    }
    throw;
  }
}

std::string difference(std::string_view stage, const Outcome& expected, const Outcome& actual) {
  if (expected == actual) return {};
  if (!expected || !actual) {
    return fmt::format("{}: {}", stage, actual ? "an error was lost" : "an error appeared");
  }
  const auto [wanted, found] = std::ranges::mismatch(*expected, *actual);
  std::int64_t position = 0;
  const auto same = [](double a, double b) { return a == b || (a != a && b != b); };
  while (position + 1 < wanted->shape.count() &&
         same((*wanted)[position].as_double(), (*found)[position].as_double())) {
    ++position;
  }
  return fmt::format("{}: element {} of result {} is {}, not {}", stage, position,
                     wanted - expected->begin(), ir::to_string((*found)[position]),
                     ir::to_string((*wanted)[position]));
}

/// Canonicalizing lifts the limit of a counted loop, so it is compared where no limit is met.
ir::Function with_caps_as_guards(ir::Function source) {
  for (ir::Node& node : source.nodes) {
    node.flags.guarded = node.flags.guarded || node.flags.capped;
    node.flags.capped = false;
  }
  return source;
}

/// Whether a read passed an edge, and whether a loop met its cap. A step says so in its status.
std::pair<bool, bool> notices_of(const ir::Function& function, Call call) {
  std::array<std::int64_t, plan::Status::words> status{};
  std::vector<ir::HostArray> arrays;
  for (Data& data : call.arrays) arrays.push_back({data.bytes.data(), data.type, data.shape});
  for (const ir::Memory& memory : function.memories) {
    if (memory.slot < std::ssize(call.arrays)) continue;
    arrays.resize(std::max<std::size_t>(arrays.size(), memory.slot + 1));
    if (memory.role == ir::Role::target) arrays[memory.slot].data = status.data();
  }
  const ir::Notices notices =
      ir::interpret(function, ir::cells_of(call.shape), arrays, call.scalars);
  return {notices.read_past_edge || status[plan::Status::read_past_edge] != 0,
          notices.loop_capped || status[plan::Status::loop_capped] != 0};
}

std::string check_passes(const Sample& sample) {
  const Call& call = sample.call;
  const ir::Function canonical = passes::canonicalize(sample.source);
  ir::verify(canonical);
  const Outcome expected = outcome_of([&] { return interpret(canonical, call); });
  const Outcome written =
      outcome_of([&] { return interpret(with_caps_as_guards(sample.source), call); });
  if (written && written != expected) return difference("canonicalize", written, expected);

  plan::Signature signature = signature_of(canonical, call);
  const plan::Plan chosen =
      passes::make_plan(canonical, signature, device::cpu_device().capabilities());
  const Outcome planned = outcome_of([&] { return interpret(chosen, canonical, call); });
  for (const bool knows_scalars : {true, false}) {
    if (!knows_scalars && std::exchange(signature.scalars, {}).empty()) break;
    plan::Plan plan = passes::lower(canonical, signature);
    if (!knows_scalars) plan.steps[0].function = passes::tidy(plan.steps[0].function);
    ir::verify(plan.steps[0].function);
    const Outcome actual = outcome_of([&] { return interpret(plan, canonical, call); });
    if (actual != expected) {
      return difference("lower", expected, actual) + "\n" + ir::print(plan.steps[0].function);
    }
    if (expected && knows_scalars &&
        notices_of(plan.steps[0].function, call) != notices_of(canonical, call)) {
      return "lower: the notices differ\n" + ir::print(plan.steps[0].function);
    }
  }
  return difference("make_plan", expected, planned);
}

Check check_on(device::Device& device) {
  return [&device](const Sample& sample) {
    const ir::Function canonical = passes::canonicalize(sample.source);
    return difference(device.name(), outcome_of([&] { return interpret(canonical, sample.call); }),
                      outcome_of([&] { return run(device, sample.source, sample.call); }));
  };
}

std::string fault_of(const Sample& sample, const Check& check) {
  try {
    ir::verify(sample.source);
    return check(sample);
  } catch (const std::exception& error) {
    return error.what();
  }
}

std::string describe(const Sample& sample) {
  std::ostringstream text;
  text << ir::print(sample.source) << "cells " << to_string(sample.call.shape);
  for (const Data& array : sample.call.arrays) text << ", array " << to_string(array.shape);
  for (const Scalar scalar : sample.call.scalars) text << ", " << ir::to_string(scalar);
  return text.str();
}

void expect_agreement(Generator generate, const Check& check, std::uint64_t count, int attempts) {
  std::uint64_t first = 0;
  if (const char* seeds = std::getenv("CELLWISE_SEEDS")) {
    char colon = 0;
    ASSERT_TRUE(std::istringstream(seeds) >> first >> colon >> count)
        << "CELLWISE_SEEDS=FIRST:COUNT";
  }
  constexpr int most_failures = 3;
  int failures = 0;
  for (std::uint64_t seed = first; seed < first + count && failures < most_failures; ++seed) {
    Choices choices(seed);
    if (fault_of(generate(choices), check).empty()) continue;
    ++failures;
    Choices simplest(shrink(choices.numbers(), attempts, [&](const std::vector<int>& numbers) {
      Choices replay(numbers);
      return !fault_of(generate(replay), check).empty();
    }));
    const Sample sample = generate(simplest);
    ADD_FAILURE() << "seed " << seed << ": " << fault_of(sample, check) << "\nshrunk to\n"
                  << describe(sample);
  }
}

TEST(Passes, KeepTheMeaningOfFreeFormKernels) {
  expect_agreement(free_form, check_passes, 600, 6000);
}
TEST(Passes, KeepTheMeaningOfNearPatterns) {
  expect_agreement(near_pattern, check_passes, 60, 300);
}

TEST(Passes, KeepARunawayThatAnEarlierStepFound) {
  Choices choices(41004440);
  const Sample sample = free_form(choices);
  EXPECT_THROW(interpret(passes::canonicalize(sample.source), sample.call), Error);
  EXPECT_EQ(fault_of(sample, check_passes), "");
}

class Devices : public OnEachDevice {
 protected:
  void expect_device_agrees(Generator generate) {
    // A GPU's compiler takes ten times as long.
    const bool is_quick = device().capabilities().is_cpu();
    expect_agreement(generate, check_on(device()), is_quick ? 60 : 6, is_quick ? 400 : 40);
  }
};

TEST_P(Devices, AgreeOnFreeFormKernels) { expect_device_agrees(free_form); }
TEST_P(Devices, AgreeOnNearPatterns) { expect_device_agrees(near_pattern); }
TEST_P(Devices, KeepANaNThatALoopOfOneRoundMakesFromConstants) {
  Choices choices(43011194);
  EXPECT_EQ(fault_of(free_form(choices), check_on(device())), "");
}
INSTANTIATE_TEST_SUITE_P(, Devices, each_device(), device_label);

TEST(Shrinker, KeepsOnlyWhatFails) {
  const auto has_seven = [](const std::vector<int>& numbers) {
    return std::ranges::count(numbers, 7) > 0;
  };
  EXPECT_EQ(shrink({3, 1, 4, 7, 5, 9, 2, 6}, 100, has_seven), std::vector{7});
}

}  // namespace
}  // namespace cellwise::testing
