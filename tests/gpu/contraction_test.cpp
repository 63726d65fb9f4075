#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "codegen/gpu/emit.hpp"
#include "device/cuda_compiler.hpp"
#include "passes/pipeline.hpp"
#include "schedule/schedule.hpp"
#include "support/devices.hpp"
#include "support/ir.hpp"

namespace cellwise {
namespace {

using testing::Call;
using testing::Data;
using ::testing::ElementsAre;

/// -(1 + the product of a and b), over batches of a.
ir::Function product(const std::string& left = "%z, %y, %k", const std::string& right = "%k, %x",
                     const std::string& math = "standard") {
  return ir::parse("func math=" + math + R"( {
    @a = input 0 f32[?, ?, ?]  @b = input 1 f32[?, ?]  @out = output 2 f32[]
    %x = cell 0  %y = cell 1  %z = cell 2  %n = argument 0 : i64
    %s = loop %n, 1:f32 (%k, %sum) {
      %l = read @a )" +
                   left + " %r = read @b " + right + R"(
      %p = mul %l, %r  %next = add %sum, %p  yield %next
    }
    %negated = neg %s
    result @out %negated
  })");
}

Call call_of(std::int64_t batches, std::int64_t m, std::int64_t k, std::int64_t n,
             bool transposed = false) {
  return {{batches, m, n},
          {Data::random(Type::f32, transposed ? Shape{batches, k, m} : Shape{batches, m, k}, 1),
           Data::random(Type::f32, transposed ? Shape{n, k} : Shape{k, n}, 2)},
          {Scalar::of(k)}};
}

schedule::Schedule on_hopper(const ir::Function& source, const Call& call) {
  const plan::Capabilities hopper{.kind = plan::DeviceKind::cuda,
                                  .lanes = 32,
                                  .max_threads = 1024,
                                  .cores = 132,
                                  .vector_registers = 255,
                                  .shared_bytes = 227 << 10,
                                  .l2_bytes = 50 << 20,
                                  .memory_bytes = std::int64_t{80} << 30,
                                  .compute_capability = 90};
  return schedule::make_schedule(
      passes::make_plan(passes::canonicalize(source), signature_of(source, call), hopper), hopper);
}

std::vector<std::string> names_of(const schedule::Schedule& schedule) {
  std::vector<std::string> names;
  for (const ir::Function& program : schedule.programs) names.push_back(program.name);
  return names;
}

TEST(ContractionChoice, FollowsTheShape) {
  const Call large = call_of(1, 1500, 500, 1400);
  EXPECT_THAT(names_of(on_hopper(product(), large)),
              ElementsAre("split into bfloat16", "tensor product", "tiled contraction"));
  EXPECT_THAT(names_of(on_hopper(product(), call_of(1, 32, 5000, 32))),
              ElementsAre("tiled contraction", "merge parts"));
  EXPECT_THAT(names_of(on_hopper(product(), call_of(1, 1500, 48, 1400))),
              ElementsAre("tiled contraction"));
}

TEST(ContractionChoice, StrictMathKeepsTheWrittenOrder) {
  const ir::Function strict = product("%z, %y, %k", "%k, %x", "strict");
  for (const Call& call : {call_of(1, 1500, 500, 1400), call_of(1, 64, 5000, 64)}) {
    EXPECT_EQ(on_hopper(strict, call).programs.size(), 1);
  }
}

TEST(ContractionChoice, TheTensorProgramsCompile) {
  const auto compiler = device::cuda::Compiler::find(90, 13);
  if (!compiler) GTEST_SKIP() << "no NVRTC";
  for (const ir::Function& program : on_hopper(product(), call_of(1, 1500, 500, 1400)).programs) {
    const std::string text = codegen::gpu::emit(
        program, {.dialect = codegen::gpu::Dialect::cuda, .compute_capability = 90});
    EXPECT_THAT(text, ::testing::HasSubstr("4*)&")) << program.name << " has no 16-byte access";
    EXPECT_FALSE(compiler->compile(text).empty());
  }
}

TEST(ContractionChoice, KeepsTheBestByOneInstructionUnlessStrict) {
  const auto text_of = [](const std::string& math, const std::string& choice) {
    const ir::Function source = ir::parse("func math=" + math + R"( {
      @a = input 0 f32[?, ?, ?]  @b = input 1 f32[?, ?]  @out = output 2 f32[]
      %x = cell 0  %y = cell 1  %z = cell 2  %n = argument 0 : i64
      %s = loop %n, 9:f32 (%k, %best) {
        %l = read @a %z, %y, %k  %r = read @b %k, %x  %v = add %l, %r
        )" + choice + R"(  yield %next
      }
      result @out %s
    })");
    return codegen::gpu::emit(on_hopper(source, call_of(1, 1500, 48, 1400)).programs.at(0),
                              {.dialect = codegen::gpu::Dialect::cuda, .compute_capability = 90});
  };
  using ::testing::HasSubstr;
  using ::testing::Not;
  const std::string least = "%c = lt %v, %best  %next = select %c, %v, %best";
  EXPECT_THAT(text_of("standard", least), HasSubstr("min.f32"));
  EXPECT_THAT(text_of("standard", "%c = le %best, %v  %next = select %c, %v, %best"),
              HasSubstr("max.f32"));
  EXPECT_THAT(text_of("strict", least), Not(HasSubstr("min.f32")));
  // This one takes a NaN, and starts afresh after it.
  EXPECT_THAT(text_of("standard", "%c = lt %best, %v  %next = select %c, %best, %v"),
              Not(HasSubstr("min.f32")));
}

class GpuProduct : public testing::OnEachDevice {
 protected:
  struct Errors {
    double device = 0;
    double written_loop = 0;
  };

  /// Norms of the errors against float64 on a sample of cells, among them the first row's. Cells
  /// that the written loop does not leave finite must match it.
  Errors errors(const Call& call, bool transposed = false) {
    const Data out =
        run(device(), transposed ? product("%z, %k, %y", "%x, %k") : product(), call)[0];
    const std::int64_t m = call.shape[1];
    const std::int64_t n = call.shape[2];
    const std::int64_t depth = call.scalars[0].as_integer();
    const auto* a = reinterpret_cast<const float*>(call.arrays[0].bytes.data());
    const auto* b = reinterpret_cast<const float*>(call.arrays[1].bytes.data());
    const std::int64_t cells = call.shape.count();
    Errors sums;
    for (std::int64_t cell = cells - 1; cell >= 0; cell -= cell <= n ? 1 : 1 + cell % (n / 2 + 1)) {
      const std::int64_t y = cell / n % m;
      const std::int64_t x = cell % n;
      double exact = 1;
      float written = 1;
      for (std::int64_t k = 0; k < depth; ++k) {
        const float left = a[cell / (m * n) * m * depth + (transposed ? k * m + y : y * depth + k)];
        const float right = b[transposed ? x * depth + k : k * n + x];
        exact += double{left} * right;
        written = std::fma(left, right, written);
      }
      const double found = -out[cell].as_double();
      if (std::isfinite(written)) {
        sums.device += std::pow(found - exact, 2);
        sums.written_loop += std::pow(written - exact, 2);
      } else if (found != written && !(std::isnan(found) && std::isnan(written))) {
        sums.device = INFINITY;
      }
    }
    return {std::sqrt(sums.device), std::sqrt(sums.written_loop)};
  }
};

TEST_P(GpuProduct, EveryKindOfTileIsExactOnWholeNumbers) {
  const std::vector<std::array<int, 4>> shapes{{1, 256, 40, 256}, {1, 512, 200, 512},
                                               {1, 129, 67, 131}, {3, 10, 576, 75},
                                               {1, 9, 3001, 12},  {1, 700, 96, 8}};
  bool transposed = false;
  for (const auto& [batches, m, k, n] : shapes) {
    EXPECT_EQ(errors(call_of(batches, m, k, n, transposed), transposed).device, 0) << m;
    transposed = !transposed;
  }
}

INSTANTIATE_TEST_SUITE_P(, GpuProduct, ::testing::Values("cuda", "opencl"), testing::device_label);

class TensorCores : public GpuProduct {
 protected:
  void SetUp() override {
    GpuProduct::SetUp();
    if (!IsSkipped() && device().capabilities().compute_capability != 90) {
      GTEST_SKIP() << "the card is not a Hopper";
    }
  }

  static void fill_with_fractions(Data& data, float scale = 1) {
    std::mt19937 engine(data.bytes.size());
    std::uniform_real_distribution<float> draw(-0.5F, 1);
    for (std::int64_t i = 0; i < data.shape.count(); ++i) {
      data.set(i, Scalar::of(draw(engine) * scale));
    }
  }
};

TEST_P(TensorCores, EachMixOfPiecesIsAsAccurateAsTheLoop) {
  // Ragged edges, several jobs a group, batches, and a depth cut into parts.
  const std::vector<std::array<int, 4>> shapes{{2, 1301, 333, 1203}, {1, 512, 3000, 640}};
  for (const bool transposed : {false, true}) {
    const auto [batches, m, k, n] = shapes[transposed ? 1 : 0];
    for (int fractional = 0; fractional < 4; ++fractional) {
      Call call = call_of(batches, m, k, n, transposed);
      if ((fractional & 1) != 0) fill_with_fractions(call.arrays[0]);
      if ((fractional & 2) != 0) fill_with_fractions(call.arrays[1]);
      const Errors found = errors(call, transposed);
      EXPECT_LE(found.device, found.written_loop) << m << " with fractions " << fractional;
    }
  }
}

TEST_P(TensorCores, FractionsMayLieAmongWholeNumbers) {
  Call call = call_of(1, 1100, 3500, 1100);
  for (Data& data : call.arrays) {
    for (std::int64_t i = 0; i < data.shape.count(); i += 30011) {
      data.set(i, Scalar::of(1 + 0x1p-9F + 0x1p-20F));
    }
  }
  // Both errors are a rounding or two of an otherwise exact sum. A lost piece would be far more.
  const Errors found = errors(call);
  EXPECT_LE(found.device, 2 * found.written_loop);
}

TEST_P(TensorCores, DataBeyondThePiecesTakesTheOrdinaryPath) {
  const float largest = std::numeric_limits<float>::max();
  for (const float odd : {INFINITY, NAN, largest, 1e-42F}) {
    Call call = call_of(1, 1500, 500, 1400);
    fill_with_fractions(call.arrays[0]);
    call.arrays[0].set(499, Scalar::of(odd));
    const Errors found = errors(call);
    EXPECT_EQ(found.device, found.written_loop) << odd;
  }
  for (const float scale : {1e19F, 1e-19F}) {
    Call call = call_of(1, 1500, 500, 1400);
    for (Data& data : call.arrays) fill_with_fractions(data, scale);
    const Errors found = errors(call);
    EXPECT_EQ(found.device, found.written_loop) << scale;
  }
}

INSTANTIATE_TEST_SUITE_P(, TensorCores, ::testing::Values("cuda"), testing::device_label);

}  // namespace
}  // namespace cellwise
