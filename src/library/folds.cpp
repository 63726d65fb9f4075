// Reductions, scans and softmax: in each, a cell loops along one line of the array. They are
// written the naive way, and the compiler finds the algorithm.
#include <fmt/core.h>

#include "ir/evaluate.hpp"
#include "library/source.hpp"

namespace cellwise::library {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int every_axis = -1;

int resolve(const Array& array, std::optional<int> axis) {
  const int rank = array.shape().rank();
  if (!axis) return every_axis;
  if (*axis >= -rank && *axis < rank) return *axis < 0 ? *axis + rank : *axis;
  throw Error(ErrorCode::bad_argument,
              fmt::format("there is no axis {} in the shape {}", *axis, to_string(array.shape())));
}

/// The elements of the input that a cell loops over.
class Line {
 public:
  /// If `keeps_axis`, there is a cell for each element, and else one for each line.
  Line(Source& source, const Array& array, int axis, bool keeps_axis)
      : source_(source), axis_(axis) {
    const int rank = array.shape().rank();
    input_ = source.input(array.type(), rank);
    if (axis == every_axis) {
      length = source.size(input_, 0);
      for (int each = 1; each < rank; ++each) length = length * source.size(input_, each);
      return;
    }
    length = source.size(input_, axis);
    indices_ = source.coordinates(keeps_axis ? rank : rank - 1);
    if (keeps_axis) {
      own_place = indices_[axis];
    } else {
      indices_.insert(indices_.begin() + axis, Expr{});
    }
  }

  Expr at(Expr place) const {
    if (axis_ == every_axis) return source_.read(input_, {place});
    Exprs indices = indices_;
    indices[axis_] = place;
    return source_.read(input_, indices);
  }

  Expr length;
  Expr own_place;

 private:
  Source& source_;
  int axis_;
  ir::MemoryId input_;
  Exprs indices_;
};

enum class Cells : std::uint8_t { per_line, per_element };
using CellFunction = std::function<Expr(Source&, const Line&)>;

/// Runs `function` on the lines along an axis. If `is_fixed`, its name says what it does: it holds
/// no operator of a user.
Array along(std::string_view name, bool is_fixed, Cells cells, const Array& array, int axis,
            Device device, const CellFunction& function) {
  const Shape& shape = array.shape();
  const bool keeps_axis = cells == Cells::per_element;
  Shape result;
  for (int each = 0; each < shape.rank() && axis != every_axis; ++each) {
    if (keeps_axis || each != axis) result.push_back(shape[each]);
  }
  if (result.rank() == 0) result = {1};

  // Cells have three axes, which is enough for those before the line, along it and after it.
  if (result.rank() > 3) {
    Shape merged{1, shape[axis], 1};
    for (int each = 0; each < shape.rank(); ++each) {
      if (each != axis) merged[each < axis ? 0 : 2] *= shape[each];
    }
    const Array lines = reshape(array, merged, device);
    return reshape(along(name, is_fixed, cells, lines, 1, device, function), result);
  }

  const auto write = [&](Source& source) {
    source.give(function(source, Line(source, array, axis, keeps_axis)));
  };
  if (is_fixed) {
    return run(kernel_for({name, {array.type()}, {shape.rank(), axis}}, write), result, {array},
               device);
  }
  Source source(name);
  write(source);
  return run(runtime::Kernel(source.finish()), result, {array}, device);
}

Array reduction(std::string_view name, const Array& array, std::optional<int> axis, Device device,
                const CellFunction& function) {
  return along(name, true, Cells::per_line, array, resolve(array, axis), device, function);
}

/// For reductions whose result does not depend on where each element stands.
Array unordered_reduction(std::string_view name, const Array& array, std::optional<int> axis,
                          Device device, const CellFunction& function) {
  return reduction(name, axis || array.is_dense() ? array : in_memory_order(array), axis, device,
                   function);
}

Expr total(Source& source, const Line& line, Expr count, Type element) {
  const Type type = is_float(element) ? element : is_unsigned(element) ? Type::u64 : Type::i64;
  return source.fold(count, source.constant(type, 0),
                     [&](Expr k, Expr sum) { return sum + line.at(k).to(type); });
}

/// Booleans are ordered as 0 and 1.
Type ordered(Type type) { return type == Type::boolean ? Type::u8 : type; }

/// What every element replaces, or equals, under min or max.
Expr worst(Source& source, Op op, Type type) {
  return source.constant(op == Op::min ? ir::highest(type) : ir::lowest(type));
}

Expr extreme(Source& source, const Line& line, Op op, Type type) {
  return source.fold(line.length, worst(source, op, type),
                     [&](Expr k, Expr best) { return binary(op, best, line.at(k).to(type)); });
}

void refuse_empty(std::string_view name, const Array& array, std::optional<int> axis) {
  if ((axis ? array.shape()[resolve(array, axis)] : array.shape().count()) > 0) return;
  throw Error(ErrorCode::bad_shape,
              fmt::format("there is no {} of no elements, and the shape is {}", name,
                          to_string(array.shape())));
}

Array extreme_value(std::string_view name, Op op, const Array& array, std::optional<int> axis,
                    Device device) {
  refuse_empty(name, array, axis);
  return unordered_reduction(name, array, axis, device, [&](Source& source, const Line& line) {
    return extreme(source, line, op, ordered(array.type())).to(array.type());
  });
}

Array extreme_place(std::string_view name, Op op, const Array& array, std::optional<int> axis,
                    Device device) {
  refuse_empty(name, array, axis);
  const Type type = ordered(array.type());
  return reduction(name, array, axis, device, [&](Source& source, const Line& line) {
    const Exprs found = source.loop(
        line.length, {worst(source, op, type), source.index(0), line.length},
        [&](Expr k, const Exprs& carried) -> Exprs {
          const Expr best = carried[0], place = carried[1], first_nan = carried[2];
          const Expr value = line.at(k).to(type);
          const Expr is_better = op == Op::min ? value < best : value > best;
          return {source.select(is_better, value, best), source.select(is_better, k, place),
                  minimum(first_nan, source.select(unequal(value, value), k, line.length))};
        });
    return is_float(type) ? source.select(found[2] < line.length, found[2], found[1]) : found[1];
  });
}

/// A loop that says how to merge its parts, since the compiler cannot prove a user's operator
/// associative.
Expr fold_with(Source& source, const Line& line, Expr count, Scalar identity,
               const Operator& combine) {
  const Type type = identity.type;
  const Expr start = source.constant(identity);

  const ir::RegionId round = source.open({Type::i64, type});
  const Exprs state = source.parameters(round);
  source.close({combine(state[1], line.at(state[0]).to(type))});

  const ir::RegionId merge = source.open({type, type});
  const Exprs parts = source.parameters(merge);
  source.close({combine(parts[0], parts[1])});

  const ir::RegionId neutral = source.open();
  source.close({start});

  return source
      .append({.op = Op::loop,
               .flags = {.ordered = true},
               .operands = {count, start},
               .regions = {round, merge, neutral}},
              {type})
      .front();
}

}  // namespace

Array sum(const Array& array, std::optional<int> axis, Device device) {
  return unordered_reduction("sum", array, axis, device, [&](Source& source, const Line& line) {
    return total(source, line, line.length, array.type());
  });
}

Array min(const Array& array, std::optional<int> axis, Device device) {
  return extreme_value("min", Op::min, array, axis, device);
}

Array max(const Array& array, std::optional<int> axis, Device device) {
  return extreme_value("max", Op::max, array, axis, device);
}

Array argmin(const Array& array, std::optional<int> axis, Device device) {
  return extreme_place("argmin", Op::min, array, axis, device);
}

Array argmax(const Array& array, std::optional<int> axis, Device device) {
  return extreme_place("argmax", Op::max, array, axis, device);
}

Array reduce(const Array& array, Scalar identity, const Operator& combine, std::optional<int> axis,
             Device device) {
  return along("reduce", false, Cells::per_line, array, resolve(array, axis), device,
               [&](Source& source, const Line& line) {
                 return fold_with(source, line, line.length, identity, combine);
               });
}

Array scan(const Array& array, Scalar identity, const Operator& combine, int axis, Device device) {
  return along("scan", false, Cells::per_element, array, resolve(array, axis), device,
               [&](Source& source, const Line& line) {
                 return fold_with(source, line, line.own_place + 1, identity, combine);
               });
}

Array cumsum(const Array& array, int axis, Device device) {
  return along("cumsum", true, Cells::per_element, array, resolve(array, axis), device,
               [&](Source& source, const Line& line) {
                 return total(source, line, line.own_place + 1, array.type());
               });
}

Array softmax(const Array& array, int axis, Device device) {
  const Type type = array.type() == Type::f64 ? Type::f64 : Type::f32;
  return along("softmax", true, Cells::per_element, array, resolve(array, axis), device,
               [&](Source& source, const Line& line) {
                 const Expr greatest = extreme(source, line, Op::max, type);
                 const auto weight = [&](Expr k) {
                   return source.apply(Op::exp, {line.at(k).to(type) - greatest});
                 };
                 const Expr weights =
                     source.fold(line.length, source.constant(type, 0),
                                 [&](Expr k, Expr sum) { return sum + weight(k); });
                 return weight(line.own_place) / weights;
               });
}

}  // namespace cellwise::library
