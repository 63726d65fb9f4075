#include "ir/random.hpp"

namespace cellwise::ir {
namespace {

Expr low_half(Expr word) { return word.to(Type::u32); }
Expr high_half(Expr word) { return (word.to(Type::u64) >> 32).to(Type::u32); }
Expr rotate_left(Expr word, int bits) { return word << bits | word >> (32 - bits); }

}  // namespace

Expr linear_cell(Builder& builder) {
  const Expr row = builder.cell(2) * builder.extent(1) + builder.cell(1);
  return row * builder.extent(0) + builder.cell(0);
}

// Threefry-2x32 with 13 rounds (Salmon and others, "Parallel random numbers: as easy as 1, 2, 3").
// It needs only 32-bit additions, rotations and xors, which every SIMD unit has.
Expr random_bits(Expr seed, Expr draw) {
  constexpr std::array rotations{13, 15, 26, 6, 17, 29, 16, 24};
  constexpr int rounds = 13;
  const Expr cell = linear_cell(*seed.builder);
  std::array<Expr, 3> key{low_half(seed), high_half(seed) + high_half(cell) * 0x9e3779b9U};
  key[2] = key[0] ^ key[1] ^ 0x1bd11bdaU;
  Expr first = low_half(cell) + key[0];
  Expr second = draw + key[1];
  for (int round = 1; round <= rounds; ++round) {
    first = first + second;
    second = rotate_left(second, rotations[(round - 1) % 8]) ^ first;
    if (round % 4 != 0) continue;
    const int injection = round / 4;
    first = first + key[injection % 3];
    second = second + (key[(injection + 1) % 3] + injection);
  }
  return second;
}

Expr random_fraction(Expr bits, Type type) {
  if (type != Type::f32) return bits.to(type) * 0x1p-32;
  return (bits >> 8).to(Type::i32).to(type) * 0x1p-24;
}

}  // namespace cellwise::ir
