#include "schedule/contraction_cpu_pack.hpp"

namespace cellwise::schedule {
namespace {

using namespace ir;

/// Transposes as many vectors as there are threads, by swapping ever smaller blocks.
void transpose(Exprs& vectors) {
  Builder& b = *vectors[0].builder;
  const Expr thread = b.thread(Type::i32);
  for (std::size_t bit = vectors.size() / 2; bit > 0; bit /= 2) {
    const Expr is_low = equal(thread & bit, 0);
    for (std::size_t i = 0; i < vectors.size(); ++i) {
      if ((i & bit) != 0) continue;
      const Expr low = vectors[i];
      const Expr high = vectors[i + bit];
      vectors[i] = b.select(is_low, low, b.apply(Op::shuffle, {high, thread ^ bit}));
      vectors[i + bit] = b.select(is_low, b.apply(Op::shuffle, {low, thread ^ bit}), high);
    }
  }
}

}  // namespace

void for_vectors(Expr count, const std::function<void(Expr)>& body) {
  const int threads = count.builder->header().grid->threads;
  count.builder->repeat((count + (threads - 1)) / threads, [&](Expr i) { body(i * threads); });
}

PackedValues::PackedValues(Builder& builder, const std::vector<Type>& types, std::int64_t size)
    : b_(builder) {
  for (const Type type : types) memories_.push_back(builder.shared(type, {size}));
}

Exprs PackedValues::load(Expr index) const {
  Exprs values;
  for (const MemoryId memory : memories_) values.push_back(b_.load(memory, {index}));
  return values;
}

void PackedValues::store(Expr index, const Exprs& values) const {
  for (std::size_t i = 0; i < memories_.size(); ++i) b_.store(memories_[i], {index}, values[i]);
}

void PackedValues::pack(const Block& block, bool transposes) const {
  if (transposes) {
    for_vectors(block.minors, [&](Expr minor) {
      for_vectors(block.majors, [&](Expr major) { pack_square(block, major, minor); });
    });
  } else {
    b_.repeat(block.majors, [&](Expr major) {
      for_vectors(block.minors, [&](Expr minor) {
        store(block.place(major, minor) + b_.thread(), block.values(major, minor + b_.thread()));
      });
    });
  }
  b_.barrier();
}

// The square is first written as it is read, by a loop, so that the user's code appears once.
void PackedValues::pack_square(const Block& block, Expr major, Expr minor) const {
  const int threads = b_.header().grid->threads;
  const Expr start = block.place(major, minor) + b_.thread();
  const Expr pitch = block.place(b_.index(1), b_.index(0));
  b_.repeat(b_.index(threads), [&](Expr i) {
    store(start + i * pitch, block.values(major + b_.thread(), minor + i));
  });
  for (const MemoryId memory : memories_) {
    Exprs vectors;
    for (int i = 0; i < threads; ++i) vectors.push_back(b_.load(memory, {start + pitch * i}));
    transpose(vectors);
    for (int i = 0; i < threads; ++i) b_.store(memory, {start + pitch * i}, vectors[i]);
  }
}

}  // namespace cellwise::schedule
