#include "codegen/gpu/cooperation.hpp"

#include <fmt/core.h>

#include "codegen/gpu/arithmetic.hpp"

namespace cellwise::codegen::gpu {
namespace {

using ir::Op;

/// The statement that does the whole job, if the hardware has one.
std::string native_atomic(const Unit& unit, Op op, Type type) {
  const bool wide = byte_size(type) == 8;
  if (byte_size(type) < 4 || (is_float(type) && (op != Op::add || !wide))) return "";
  if (!unit.is_cuda()) {
    if (is_float(type) || (wide && op != Op::add)) return "";
    return fmt::format("{}_{}(p, v);", wide ? "atom" : "atomic", ir::name_of(op));
  }
  if (op != Op::add) return op == Op::min ? "atomicMin(p, v);" : "atomicMax(p, v);";
  if (is_float(type)) return unit.has_ptx(60) ? "atomicAdd(p, v);" : "";
  return wide ? "atomicAdd((u64*)p, (u64)v);" : "atomicAdd(p, v);";
}

/// NVIDIA's float32 addition in memory flushes denormals. An addend of 2^-100 or more absorbs
/// them anyway, and cannot leave one behind.
std::string float_add_shortcut(const Unit& unit, const ir::Memory& memory) {
  constexpr std::string_view form = "if (!(v < 0x1p-100f && v > -0x1p-100f)) {{ {} return; }}\n  ";
  if (unit.is_cuda()) return fmt::format(form, "atomicAdd(p, v);");
  if (!unit.has_ptx() || !memory.is_global()) return "";
  return fmt::format(
      form, R"(asm volatile("red.global.add.f32 [%0], %1;" :: "l"(p), "f"(v) : "memory");)");
}

std::string exchange_loop(Unit& unit, Op op, const ir::Memory& memory) {
  const Type type = memory.type;
  const Type word = word_of(type);
  const std::string_view exchange = unit.is_cuda()      ? "atomicCAS"
                                    : word == Type::u64 ? "atom_cmpxchg"
                                                        : "atomic_cmpxchg";
  const bool narrow = byte_size(type) < 4;
  const std::string next =
      narrow ? fmt::format("(seen & ~({0}U << shift)) | (((u32)combined & {0}U) << shift)",
                           (1U << (8 * byte_size(type))) - 1)
             : to_word(type, "combined");
  return fmt::format(
      R"(const u32 skip = {skip}, shift = 8 * skip;
  {space}{word}* w = ({space}{word}*)(({space}u8*)p - skip);
  for ({word} seen = *(volatile {space}{word}*)w;;) {{
    const {type} old = {old};
    const {type} combined = {combined};
    const {word} next = {next};
    if (next == seen) return;
    const {word} found = {exchange}(w, seen, next);
    if (found == seen) return;
    seen = found;
  }})",
      fmt::arg("skip", narrow ? "(u32)(size_t)p & 3" : "0"),
      fmt::arg("space", unit.address_space(memory)), fmt::arg("word", spelling(word)),
      fmt::arg("type", spelling(type)), fmt::arg("old", from_word(type, "seen >> shift")),
      fmt::arg("combined", expression(unit, {op, type, type, {"old", "v"}})),
      fmt::arg("next", next), fmt::arg("exchange", exchange));
}

}  // namespace

std::string atomic_function(Unit& unit, Op op, const ir::Memory& memory) {
  const Type type = memory.type;
  std::string body;
  if (memory.role == ir::Role::local) {
    body = fmt::format("const {} old = *p; *p = {};", spelling(type),
                       expression(unit, {op, type, type, {"old", "v"}}));
  } else if (byte_size(type) == 8 && !unit.target.atomics64) {
    throw Error(ErrorCode::unsupported, "this device has no 64-bit atomic operations")
        .because("a kernel needs them to report errors and to scatter into 64-bit elements")
        .fix("use another device");
  } else if (body = native_atomic(unit, op, type); body.empty()) {
    if (type == Type::f32 && op == Op::add) body = float_add_shortcut(unit, memory);
    body += exchange_loop(unit, op, memory);
  }
  const std::string_view place = memory.is_global()                ? "global"
                                 : memory.role == ir::Role::shared ? "shared"
                                                                   : "local";
  return unit.define("void", fmt::format("{}_{}_{}", place, ir::name_of(op), spelling(type)),
                     fmt::format("{}{}* p, {} v", unit.address_space(memory), stored_spelling(type),
                                 spelling(type)),
                     body);
}

std::string shuffle_function(Unit& unit, Type type) {
  if (!unit.has_ptx()) throw Error(ErrorCode::internal, "this device has no shuffle");
  unit.define("u32", "shuffle_word", "u32 v, i32 lane",
              R"(u32 r;
  asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, 0xffffffff;" : "=r"(r) : "r"(v), "r"(lane));
  return r;)");
  const std::string_view moved =
      byte_size(type) == 8
          ? "(u64)shuffle_word((u32)(w >> 32), lane) << 32 | shuffle_word((u32)w, lane)"
          : "shuffle_word(w, lane)";
  return unit.define(spelling(type), fmt::format("shuffle_{}", spelling(type)),
                     fmt::format("{} v, i32 lane", spelling(type)),
                     fmt::format("const {} w = {};\n  return {};", spelling(word_of(type)),
                                 to_word(type, "v"), from_word(type, moved)));
}

}  // namespace cellwise::codegen::gpu
