#include <fmt/core.h>

#include <cmath>

#include "library/source.hpp"

namespace cellwise::library {

using ir::Expr;
using ir::MemoryId;

Array histogram(const Array& array, std::int64_t bins, double low, double high, Device device) {
  if (bins < 1 || !(low < high) || !std::isfinite((high - low) * static_cast<double>(bins))) {
    throw Error(ErrorCode::bad_argument,
                fmt::format("a histogram cannot have {} bins from {} to {}", bins, low, high))
        .fix("give at least one bin, and finite bounds with the lower one first");
  }
  const bool is_index = !is_float(array.type()) && low == 0 && high == static_cast<double>(bins);
  const int rank = array.shape().rank();
  const auto& kernel =
      kernel_for({"histogram", {array.type()}, {rank, is_index}}, [&](Source& source) {
        const MemoryId input = source.input(array.type(), rank);
        const MemoryId counts = source.target(Type::i64, 1);
        const Expr count = source.size(counts, 0);
        const Expr value =
            source.read(input, {source.cell(0)}).to(is_index ? Type::i64 : Type::f64);
        const Expr begin = is_index ? source.index(0) : source.argument(0, Type::f64);
        const Expr end = is_index ? count : source.argument(1, Type::f64);
        source.when((value >= begin) & (value < end), [&] {
          // Multiplying first keeps whole edges exact, but may round the last value up to `count`.
          const Expr bin =
              is_index
                  ? value
                  : minimum(((value - begin) * count.to(Type::f64) / (end - begin)).to(Type::i64),
                            count - 1);
          source.scatter(ir::Op::add, counts, {bin}, source.index(1));
        });
      });
  const Shape cells{array.shape().count()};
  const Array elements = in_memory_order(array);
  const Array zeros = Array::zeros(Type::i64, {bins});
  if (is_index) return run(kernel, cells, {elements, zeros}, device);
  return run(kernel, cells, {elements, zeros}, device, {Scalar::of(low), Scalar::of(high)});
}

}  // namespace cellwise::library
