// Every operation on every type, with every pair of special values.
#include <cmath>
#include <limits>
#include <random>

#include "backend/harness.hpp"
#include "ir/evaluate.hpp"

namespace cellwise::testing {
namespace {

using namespace ir;

constexpr std::int64_t specials = 48;
constexpr std::int64_t cases = 4096;
constexpr std::array all_types{Type::boolean, Type::i8,  Type::i16, Type::i32, Type::i64, Type::u8,
                               Type::u16,     Type::u32, Type::u64, Type::f32, Type::f64};

std::vector<Scalar> special_values(Type type) {
  std::vector<Scalar> values;
  const auto add = [&](auto magnitude) {
    values.push_back(Scalar::of(magnitude).to(type));
    values.push_back(Scalar::of(-magnitude).to(type));
  };
  if (is_float(type)) {
    const bool single = type == Type::f32;
    for (const double x : {0.0,
                           0.5,
                           1.0,
                           1.5,
                           2.5,
                           3.0,
                           0.1,
                           1e-5,
                           127.5,
                           256.0,
                           65535.5,
                           0x1p31,
                           0x1p32,
                           0x1p63,
                           0x1p64,
                           12345678.0,
                           single ? 88.6 : 709.5,
                           single ? 89.3 : 710.3,
                           single ? 100.0 : 740.0,
                           single ? 3e38 : 1.7e308,
                           single ? 1e-42 : 1e-320,
                           single ? 2e-38 : 3e-308,
                           std::numeric_limits<double>::infinity(),
                           std::numeric_limits<double>::quiet_NaN()}) {
      add(x);
    }
    return values;
  }
  for (const std::int64_t x : {0L,
                               1L,
                               2L,
                               3L,
                               7L,
                               8L,
                               10L,
                               31L,
                               32L,
                               49L,
                               63L,
                               64L,
                               127L,
                               255L,
                               1000L,
                               32767L,
                               65536L,
                               16777217L,
                               (1L << 31) - 1,
                               1L << 32,
                               (1L << 53) + 1,
                               0x123456789abcdefL}) {
    add(x);
  }
  values.insert(values.end(), {lowest(type), highest(type), Scalar{type, highest(type).bits / 2},
                               Scalar{type, highest(type).bits / 2 + 1}.to(type)});
  return values;
}

/// Operand 0 and 1 run through all pairs of special values, and then through random ones.
Data operand(Type type, int which) {
  const std::vector<Scalar> special = special_values(type);
  std::mt19937_64 engine(which);
  Data data(type, {cases});
  for (std::int64_t i = 0; i < cases; ++i) {
    const double fraction = std::uniform_real_distribution(-1.0, 1.0)(engine);
    if (i < specials * specials) {
      data.set(i, special.at((which == 1 ? i / specials : i * (1 + 2 * which)) % specials));
    } else if (is_float(type)) {
      data.set(i, Scalar::of(std::ldexp(fraction, static_cast<int>(engine() % 14) - 4)));
    } else {
      // The last cases are all short enough for a back end to take a short cut.
      const int shift = i < cases - 512 ? engine() % 64 : 15 + engine() % (which == 0 ? 4 : 49);
      const std::uint64_t bits = engine();
      data.set(i, is_signed(type) ? Scalar::of(static_cast<std::int64_t>(bits) >> shift)
                                  : Scalar::of(bits >> shift));
    }
  }
  return data;
}

struct Case {
  Op op;
  int arity = 2;
  std::optional<Type> result{};
  bool approximate = false;
  /// Takes the second operand from a scalar argument, or from a constant.
  std::optional<Scalar> uniform{};
  bool is_constant = false;
};

double ulps_between(Scalar actual, Scalar expected) {
  const double a = actual.as_double();
  const double e = expected.as_double();
  if (std::isnan(a) || std::isnan(e)) return std::isnan(a) && std::isnan(e) ? 0 : HUGE_VAL;
  if (a == e) return 0;
  const bool single = actual.type == Type::f32;
  const int exponent = std::max(std::ilogb(e), single ? -126 : -1022) - (single ? 23 : 52);
  return std::isinf(a) || std::isinf(e) ? HUGE_VAL : std::ldexp(std::abs(a - e), -exponent);
}

bool agrees(const Case& test, Scalar actual, Scalar expected, double a, double b) {
  if (!is_float(expected.type)) return actual == expected;
  const double ulps = ulps_between(actual, expected);
  if (test.approximate) {
    const auto is_extreme = [](double x) {
      return std::isfinite(x) && x != 0 && (std::abs(x) < 1e-30 || std::abs(x) > 1e30);
    };
    return is_extreme(a) || is_extreme(b) || ulps <= 8;
  }
  if (is_math_function(test.op)) return ulps <= 4;
  const bool either_zero = test.op == Op::min || test.op == Op::max || expected.type == Type::whole;
  return actual == expected || (ulps == 0 && (either_zero || std::isnan(expected.as_double())));
}

class Arithmetic : public Backend {
 protected:
  static Job job_for(Type type, const std::vector<Case>& tests) {
    Job job{{operand(type, 0), operand(type, 1), operand(type, 2)}, {}, {}};
    for (const Case& test : tests) {
      const Type result = is_comparison(test.op) ? Type::boolean : test.result.value_or(type);
      job.targets.emplace_back(result, Shape{cases});
      job.scalars.push_back(test.uniform.value_or(Scalar{}).to(type));
    }
    job.body = [=, scalars = job.scalars](Builder& b, Expr id, const Memories& m) {
      for (int i = 0; i < std::ssize(tests); ++i) {
        const Case& test = tests[i];
        Exprs operands;
        for (int k = 0; k < test.arity; ++k) operands.push_back(b.load(m[k], {id}));
        if (test.uniform) {
          operands[1] = test.is_constant ? b.constant(scalars[i]) : b.argument(i, type);
        }
        if (test.op == Op::select) operands[0] = operands[0].to(Type::boolean);
        const Expr value = test.op == Op::convert ? operands[0].to(*test.result)
                           : test.op == Op::bitcast
                               ? b.bitcast(operands[0], *test.result)
                               : b.apply(test.op, operands, {.approximate = test.approximate});
        b.store(m[3 + i], {id}, value);
      }
    };
    return job;
  }

  void check(Type type, const std::vector<Case>& tests, const std::vector<int>& on_cpu) {
    if (type == Type::f64 && !device().capabilities().has_float64) return;
    const Job job = job_for(type, tests);
    const std::vector<Data> expected = job.interpret(cases);
    std::vector<Data> first;
    for (const int threads : group_sizes(on_cpu)) {
      const std::vector<Data> actual = job.run(device(), {cases / threads, threads});
      if (first.empty()) first = actual;
      for (std::size_t t = 0; t < tests.size(); ++t) {
        SCOPED_TRACE(std::string(name_of(tests[t].op)) + ", case " + std::to_string(t) + ", " +
                     std::to_string(threads) + " threads");
        EXPECT_TRUE(actual[t] == first[t]) << "the size of a group changed a result";
        if (actual[t].bytes != expected[t].bytes) compare(job, tests[t], actual[t], expected[t]);
      }
    }
  }

 private:
  static void compare(const Job& job, const Case& test, const Data& actual, const Data& expected) {
    for (std::int64_t i = 0; i < cases; ++i) {
      const Scalar a = job.inputs[0][i];
      const Scalar b = test.arity == 1 ? a : test.uniform.value_or(job.inputs[1][i]);
      ASSERT_TRUE(agrees(test, actual[i], expected[i], a.as_double(), b.as_double()))
          << to_string(a) << ", " << to_string(b) << " gave " << to_string(actual[i])
          << " instead of " << to_string(expected[i]);
    }
  }
};

std::vector<Case> with_arity(int arity, std::initializer_list<Op> ops,
                             std::vector<Case> tests = {}) {
  for (const Op op : ops) tests.push_back({op, arity});
  return tests;
}

std::vector<Case> common_cases() {
  auto tests = with_arity(2, {Op::add, Op::sub, Op::mul, Op::div, Op::rem, Op::min, Op::max, Op::eq,
                              Op::ne, Op::lt, Op::le});
  return with_arity(3, {Op::fma, Op::select}, with_arity(1, {Op::neg, Op::abs}, tests));
}

TEST_P(Arithmetic, Integers) {
  auto tests = with_arity(2, {Op::mul_high, Op::bit_and, Op::bit_or, Op::bit_xor, Op::shl, Op::shr},
                          common_cases());
  tests = with_arity(1, {Op::bit_not, Op::leading_zeros, Op::count_ones}, tests);
  for (const Type type : all_types) {
    if (is_integer(type)) check(type, tests, {1, 16});
  }
}

TEST_P(Arithmetic, DivisionByOneNumber) {
  std::vector<Case> tests;
  for (const int divisor : {0, -1, 3, 49, -7, INT32_MAX}) {
    for (const Op op : {Op::div, Op::rem}) {
      tests.push_back({.op = op, .uniform = Scalar::of(divisor)});
      tests.push_back({.op = op, .uniform = Scalar::of(divisor), .is_constant = true});
    }
  }
  for (const Type type : {Type::u8, Type::i16, Type::i32, Type::u32}) check(type, tests, {16});
  for (const Type type : {Type::i64, Type::u64}) check(type, tests, {4});
}

TEST_P(Arithmetic, Booleans) {
  auto tests = with_arity(2, {Op::bit_and, Op::bit_or, Op::bit_xor, Op::eq, Op::ne});
  check(Type::boolean, with_arity(3, {Op::select}, with_arity(1, {Op::bit_not}, tests)), {1, 32});
}

TEST_P(Arithmetic, Fractions) {
  auto tests =
      with_arity(1, {Op::floor, Op::ceil, Op::trunc, Op::round_even, Op::sqrt}, common_cases());
  for (const Op op : {Op::min, Op::max}) {
    for (const double limit : {1.0, std::nan("")}) {
      tests.push_back({.op = op, .uniform = Scalar::of(limit), .is_constant = true});
    }
  }
  check(Type::f32, tests, {1, 4, 32});
  check(Type::f64, tests, {1, 16});
}

TEST_P(Arithmetic, Functions) {
  auto tests = with_arity(2, {Op::pow, Op::atan2, Op::hypot});
  for (Op op = Op::rsqrt; op <= Op::erf; op = static_cast<Op>(static_cast<int>(op) + 1)) {
    tests.push_back({op, 1});
  }
  check(Type::f32, tests, {1, 32});
  check(Type::f64, tests, {2, 16});
}

TEST_P(Arithmetic, Approximations) {
  check(Type::f32,
        {{.op = Op::div, .approximate = true},
         {.op = Op::rsqrt, .arity = 1, .approximate = true},
         {.op = Op::sqrt, .arity = 1, .approximate = true}},
        {1, 4, 32});
}

TEST_P(Arithmetic, Conversions) {
  for (const Type from : all_types) {
    std::vector<Case> tests{{Op::convert, 1, Type::whole}};
    for (const Type to : all_types) {
      tests.push_back({Op::convert, 1, to});
      if (byte_size(to) == byte_size(from) && to != Type::boolean && from != Type::boolean) {
        tests.push_back({Op::bitcast, 1, to});
      }
    }
    check(from, tests, {1, 16});
  }
}

INSTANTIATE_TEST_SUITE_P(, Arithmetic, each_device(), device_label);

}  // namespace
}  // namespace cellwise::testing
