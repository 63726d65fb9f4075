// Compaction as a gather, which needs no atomics and only a few bits of scratch for each element.
// The flags are packed into words, and a running count of their bits says which word holds the n-th
// kept element. Each cell of the result searches for its word, and then for its bit.
#include <fmt/core.h>

#include "library/source.hpp"

namespace cellwise::library {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::MemoryId;
using ir::Op;

constexpr int word_bits = 32;
/// The word of one result in this many is found first, which leaves the others a short search.
constexpr int landmark_spacing = 32;

Expr count_ones(Expr word) { return word.builder->apply(Op::count_ones, {word}); }

/// The first word from `low` to `high` at which the running count passes `n`, or else `high`.
Expr find_word(Source& source, MemoryId running, Expr n, Expr low, Expr high) {
  const auto halve = [&](Expr, const Exprs& range) -> Exprs {
    source.exit(range[0] >= range[1], range);
    const Expr middle = (range[0] + range[1]) >> 1;
    const Expr is_past = source.read(running, {middle}) > n;
    return {source.select(is_past, range[0], middle + 1), source.select(is_past, middle, range[1])};
  };
  return source.loop(source.index(64), {low, high}, halve).front();
}

/// The place of the set bit that has `n` others below it.
Expr find_bit(Source& source, Expr word, Expr n) {
  Expr place = source.constant(Type::u32, 0);
  for (int step = word_bits / 2; step > 0; step /= 2) {
    const Expr below = count_ones(word << (word_bits - step - place));
    place = source.select(below <= n, place + step, place);
  }
  return place;
}

Array pack(const Array& keep, Device device) {
  const auto& kernel = kernel_for({"compact: pack", {keep.type()}}, [&](Source& source) {
    const MemoryId flags = source.input(keep.type(), 1);
    const Expr none = source.constant(Type::u32, 0);
    source.give(source.fold(source.index(word_bits), none, [&](Expr bit, Expr word) {
      const Expr place = source.cell(0) * word_bits + bit;
      const Expr flag = source.read(flags, {place}).to(Type::boolean).to(Type::u32);
      return word | source.select(place < source.size(flags, 0), flag, none) << bit.to(Type::u32);
    }));
  });
  return run(kernel, {(keep.shape()[0] + word_bits - 1) / word_bits}, {keep}, device);
}

Array count_running(const Array& words, Device device) {
  const auto& kernel = kernel_for({"compact: count"}, [](Source& source) {
    const MemoryId input = source.input(Type::u32, 1);
    source.give(source.fold(source.cell(0) + 1, source.index(0), [&](Expr k, Expr sum) {
      return sum + count_ones(source.read(input, {k})).to(Type::i64);
    }));
  });
  return run(kernel, words.shape(), {words}, device);
}

Array find_landmarks(const Array& running, std::int64_t kept, Device device) {
  const auto& kernel = kernel_for({"compact: landmarks"}, [](Source& source) {
    const MemoryId input = source.input(Type::i64, 1);
    source.give(find_word(source, input, source.cell(0) * landmark_spacing, source.index(0),
                          source.size(input, 0) - 1));
  });
  return run(kernel, {kept / landmark_spacing + 2}, {running}, device);
}

const runtime::Kernel& gather(Type type, int rank) {
  return kernel_for({"compact: gather", {type}, {rank}}, [&](Source& source) {
    const MemoryId elements = source.input(type, rank), words = source.input(Type::u32, 1);
    const MemoryId running = source.input(Type::i64, 1), landmarks = source.input(Type::i64, 1);
    const Expr n = source.cell(0);
    const Expr low = source.read(landmarks, {n / landmark_spacing});
    const Expr high = source.read(landmarks, {n / landmark_spacing + 1});
    const Expr index = find_word(source, running, n, low, high);
    const Expr word = source.read(words, {index});
    const Expr within = (n - source.read(running, {index})).to(Type::u32) + count_ones(word);
    const Expr bit = find_bit(source, word, within).to(Type::i64);
    source.give(source.read(elements, {index * word_bits + bit}));
  });
}

}  // namespace

Array compact(const Array& array, const Array& keep, Device device) {
  if (keep.shape() != array.shape()) {
    throw Error(ErrorCode::bad_shape,
                fmt::format("compact needs a flag for each element, but the shapes are {} and {}",
                            to_string(array.shape()), to_string(keep.shape())));
  }
  const std::int64_t count = array.shape().count();
  if (count == 0) return Array::zeros(array.type(), {0}, device);

  const Array words = pack(reshape(keep, {count}, device), device);
  const Array running = count_running(words, device);
  std::int64_t kept = 0;
  running.view({1}, {1}, running.shape()[0] - 1).read(&kept);
  return run(gather(array.type(), array.shape().rank()), {kept},
             {array, words, running, find_landmarks(running, kept, device)}, device);
}

}  // namespace cellwise::library
