#include "codegen/gpu/emit.hpp"

#include <gmock/gmock.h>

#include "device/cuda_compiler.hpp"
#include "ir/builder.hpp"

namespace cellwise::codegen::gpu {
namespace {

using ir::Builder;
using ir::Expr;
using ir::MemoryId;
using ir::Op;
using ir::Role;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr Target hopper{.dialect = Dialect::cuda, .compute_capability = 90};

/// A program of one group, with an input and an output.
struct Program {
  explicit Program(Type type = Type::f32, int alignment = 16)
      : in(declare(Role::input, type, alignment)), out(declare(Role::output, type, alignment)) {}

  MemoryId declare(Role role, Type type, int alignment = 16) {
    return b.declare({.name = "*/ users_name",
                      .role = role,
                      .type = type,
                      .slot = static_cast<int>(b.function().memories.size()),
                      .shape = {1024},
                      .alignment = alignment});
  }
  std::string text(const Target& target = hopper) const { return emit(b.function(), target); }

  Builder b{{.name = "users_name", .grid = ir::Grid{1, 32}}};
  MemoryId in;
  MemoryId out;
  Expr thread = b.thread(Type::i32);
};

std::string copy_of_four(int stride, int start, int alignment) {
  Program p(Type::f32, alignment);
  for (int i = 0; i < 4; ++i) {
    const Expr index = p.thread * stride + (start + i);
    p.b.store(p.out, {index}, p.b.load(p.in, {index}));
  }
  return p.text();
}

TEST(Emit, AlignedNeighboursMoveSixteenBytes) {
  EXPECT_THAT(copy_of_four(4, 0, 16), HasSubstr("*(const float4*)"));
  EXPECT_THAT(copy_of_four(4, 8, 16), HasSubstr("*(float4*)"));
}

TEST(Emit, AccessesAreNoWiderThanTheirAlignment) {
  for (const std::string& text :
       {copy_of_four(6, 0, 16), copy_of_four(4, 2, 16), copy_of_four(4, 0, 8)}) {
    EXPECT_THAT(text, HasSubstr("float2"));
    EXPECT_THAT(text, Not(HasSubstr("float4")));
  }
  EXPECT_THAT(copy_of_four(5, 0, 16), Not(HasSubstr("float2")));
}

TEST(Emit, LoadsDoNotPassAStoreToTheirMemory) {
  Program p;
  const MemoryId shared = p.b.shared(Type::f32, {128});
  const Expr first = p.b.load(shared, {p.thread * 2});
  p.b.store(shared, {p.b.argument(0, Type::i32)}, first);
  p.b.store(p.out, {p.thread}, p.b.load(shared, {p.thread * 2 + 1}));
  EXPECT_THAT(p.text(), Not(HasSubstr("float2")));
}

TEST(Emit, LoadsDoNotPassAnExit) {
  Program p;
  p.b.repeat(p.b.argument(0, Type::i32), [&](Expr i) {
    p.b.exit(p.b.load(p.in, {i * 2}) < 0, {});
    p.b.store(p.out, {i}, p.b.load(p.in, {i * 2 + 1}));
  });
  EXPECT_THAT(p.text(), Not(HasSubstr("float2")));
}

TEST(Emit, NamesNeverReachTheCode) {
  EXPECT_THAT(copy_of_four(4, 0, 16), Not(HasSubstr("users_name")));
}

std::string unary(Op op, Type type, const Target& target, Math math = Math::standard) {
  Program p(type);
  p.b.header().math = math;
  const Expr value = p.b.load(p.in, {p.thread});
  p.b.store(p.out, {p.thread}, p.b.apply(op, {value}, {.approximate = math == Math::fast}));
  try {
    return p.text(target);
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Emit, WeakDevicesGoThroughFloat64) {
  EXPECT_THAT(unary(Op::sqrt, Type::f32, {.exact_division = false}), HasSubstr("sqrt((f64)"));
  EXPECT_THAT(unary(Op::erf, Type::f32, {}), HasSubstr("erf((f64)"));
  EXPECT_THAT(unary(Op::exp, Type::f32, {}), Not(HasSubstr("(f64)")));
}

TEST(Emit, DevicesThatCannotKeepTheRulesRefuse) {
  EXPECT_THAT(unary(Op::exp, Type::f64, {.float64 = false}), HasSubstr("has no float64"));
  EXPECT_THAT(unary(Op::erf, Type::f32, {.float64 = false}), HasSubstr("`erf` accurately"));
  EXPECT_THAT(unary(Op::exp, Type::f32, {.denormals = false}), HasSubstr("flushes"));
  EXPECT_THAT(unary(Op::erf, Type::f32, {.float64 = false, .denormals = false}, Math::fast),
              HasSubstr("__kernel"));
}

/// Stores the result of each operation that the type has.
void apply_everything(Program& p, Type type) {
  const MemoryId target = p.declare(Role::target, type);
  const Expr a = p.b.load(target, {p.thread});
  const Expr b = p.b.argument(static_cast<int>(type), type);
  const auto keep = [&](Expr value) { p.b.store(p.out, {p.thread}, value.to(Type::f32), a < b); };
  const auto apply = [&](Op first, Op last, const ir::Exprs& operands) {
    for (auto op = ir::at(first); op <= ir::at(last); ++op) {
      keep(p.b.apply(static_cast<Op>(op), operands));
      if (type == Type::f32) keep(p.b.apply(static_cast<Op>(op), operands, {.approximate = true}));
    }
  };
  apply(Op::add, Op::max, {a, b});
  apply(Op::neg, Op::abs, {a});
  apply(Op::eq, Op::le, {a, b});
  if (is_float(type)) {
    apply(Op::fma, Op::fma, {a, b, a});
    keep(1 / p.b.apply(Op::sqrt, {b}));
    apply(Op::floor, Op::erf, {a});
    apply(Op::pow, Op::hypot, {a, b});
  } else {
    apply(Op::mul_high, Op::bit_xor, {a, b});
    apply(Op::bit_not, Op::bit_not, {a});
    apply(Op::shl, Op::shr, {a, b});
    apply(Op::leading_zeros, Op::count_ones, {a});
  }
  for (std::size_t to = 0; to <= ir::at(Type::whole); ++to) keep(a.to(static_cast<Type>(to)));
  keep(p.b.apply(Op::shuffle, {a, p.thread ^ 1}));
  for (const Op op : {Op::add, Op::min, Op::max}) p.b.atomic(op, target, {p.thread}, b);
  for (int i = 0; i < 4; ++i) p.b.store(target, {p.thread * 4 + i}, b, p.thread < i + 9);
}

TEST(Emit, EveryOperationCompilesWithNvrtc) {
  for (const int card : {75, 90}) {
    const auto compiler = device::cuda::Compiler::find(card, 13);
    if (!compiler) GTEST_SKIP() << "no NVRTC";
    Program p;
    for (auto type = ir::at(Type::i8); type <= ir::at(Type::f64); ++type) {
      apply_everything(p, static_cast<Type>(type));
    }
    EXPECT_FALSE(
        compiler->compile(p.text({.dialect = Dialect::cuda, .compute_capability = card})).empty());
  }
}

}  // namespace
}  // namespace cellwise::codegen::gpu
