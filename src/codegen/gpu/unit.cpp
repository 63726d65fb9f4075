#include "codegen/gpu/unit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace cellwise::codegen::gpu {
namespace {

constexpr std::string_view cuda_prelude = R"(typedef signed char i8;
typedef long long i64;
typedef unsigned long long u64;
#define as_float __uint_as_float
#define as_uint __float_as_uint
#define as_double(x) __longlong_as_double((i64)(x))
#define as_ulong(x) ((u64)__double_as_longlong(x))
#define get_group_id(axis) blockIdx.x
#define get_local_id(axis) threadIdx.x
#define barrier(fences) __syncthreads()
)";

constexpr std::string_view opencl_prelude = R"(#pragma OPENCL FP_CONTRACT OFF
typedef char i8;
typedef long i64;
typedef ulong u64;
)";

constexpr std::string_view common_prelude = R"(typedef short i16;
typedef int i32;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef float f32;
)";

std::string float_literal(Scalar value) {
  const bool single = value.type == Type::f32;
  const double number = value.as_double();
  if (!std::isfinite(number)) {
    return from_word(value.type, fmt::format("{:#x}{}", value.bits, single ? "U" : "UL"));
  }
  std::string digits =
      single ? fmt::format("{}", static_cast<float>(number)) : fmt::format("{}", number);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  if (single) digits += 'f';
  return std::signbit(number) ? fmt::format("({})", digits) : digits;
}

}  // namespace

Unit::Unit(const Target& target) : target(target) {
  if (!is_cuda()) {
    if (target.float64) text_ += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
    if (target.atomics64) text_ += "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n";
  }
  text_ += is_cuda() ? cuda_prelude : opencl_prelude;
  text_ += common_prelude;
  if (target.float64) text_ += "typedef double f64;\n";
}

void Unit::declare(const std::string& name, std::string_view text) {
  if (defined_.insert(name).second) text_ += text;
}

std::string Unit::define(std::string_view result, std::string name, std::string_view parameters,
                         std::string_view body) {
  declare(name, fmt::format("\nstatic {} {} {}({}) {{\n  {}\n}}\n",
                            is_cuda() ? "__device__ __forceinline__" : "inline", result, name,
                            parameters, body));
  return name;
}

std::string Unit::define_instruction(std::string_view instruction, int arity) {
  std::string name = fmt::format("ptx_{}", instruction);
  std::ranges::replace(name, '.', '_');
  const bool binary = arity == 2;
  return define("f32", name, binary ? "f32 a, f32 b" : "f32 a",
                fmt::format(R"(f32 r; asm("{} %0, %1{};" : "=f"(r) : "f"(a){}); return r;)",
                            instruction, binary ? ", %2" : "", binary ? R"(, "f"(b))" : ""));
}

std::string_view Unit::address_space(const ir::Memory& memory) const {
  if (is_cuda() || memory.role == ir::Role::local) return "";
  return memory.is_global() ? "__global " : "__local ";
}

std::string_view spelling(Type type) {
  if (type == Type::boolean) return "bool";
  return name_of(type == Type::whole ? Type::f64 : type);
}

std::string_view stored_spelling(Type type) {
  return spelling(type == Type::boolean ? Type::u8 : type);
}

std::string vector_spelling(Type type, int width) {
  constexpr std::array names{"uchar",  "char", "short", "int",   "long",   "uchar",
                             "ushort", "uint", "ulong", "float", "double", "double"};
  return fmt::format("{}{}", names[ir::at(type)], width);
}

std::string literal(Scalar value) {
  if (is_float(value.type)) return float_literal(value);
  if (value.type == Type::boolean) return value.bits != 0 ? "true" : "false";
  const auto number = static_cast<std::int64_t>(value.bits);
  if (value.type == Type::i32 && number >= 0) return fmt::format("{}", number);
  const bool wide = byte_size(value.type) == 8;
  if (is_unsigned(value.type) || number == INT64_MIN) {
    return fmt::format("(({}){}{})", spelling(value.type), value.bits, wide ? "UL" : "U");
  }
  return fmt::format("(({}){}{})", spelling(value.type), number, wide ? "L" : "");
}

std::string to_word(Type type, std::string_view value) {
  if (is_float(type)) return fmt::format("as_{}({})", type == Type::f32 ? "uint" : "ulong", value);
  if (type == word_of(type)) return std::string(value);
  return fmt::format("({}){}", spelling(word_of(type)), value);
}

std::string from_word(Type type, std::string_view word) {
  if (is_float(type)) return fmt::format("as_{}({})", type == Type::f32 ? "float" : "double", word);
  if (type == Type::boolean) return fmt::format("((u8)({}) != 0)", word);
  return fmt::format("({})({})", spelling(type), word);
}

}  // namespace cellwise::codegen::gpu
