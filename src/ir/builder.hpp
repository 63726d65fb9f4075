#pragma once

#include <concepts>
#include <functional>
#include <unordered_map>

#include "ir/function.hpp"

namespace cellwise::ir {

class Builder;

/// A value of the function being built. Its operators append nodes.
struct Expr {
  Builder* builder = nullptr;
  ValueId id = ValueId::none;

  operator ValueId() const { return id; }  // NOLINT(google-explicit-constructor)
  bool defined() const { return id != ValueId::none; }
  Type type() const;
  Expr to(Type type) const;
  std::optional<Scalar> constant() const;
  std::optional<std::int64_t> integer() const;
};

using Exprs = std::vector<Expr>;

/// Appends nodes to a function. It folds constants and identities that hold for every input, and
/// reuses an equal node that is in scope, so the value that comes back may be an earlier one.
/// Leaves always go to the function's own body.
class Builder {
 public:
  explicit Builder(Header header = {});
  /// Starts an empty function with the header and the global memories of `model`.
  static Builder like(const Function& model) { return Builder(model, model.memories); }
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  /// The function so far. References into it last until the next node is appended.
  const Function& function() const { return function_; }
  Header& header() { return function_; }
  Function finish() { return std::move(function_); }
  Expr operator[](ValueId id) { return {this, id}; }

  /// Given to each node appended from now on.
  Location location;

  /// Declaring a global slot again gives the memory that already stands for it.
  MemoryId declare(Memory memory);
  MemoryId local(Type type, Shape shape = {});
  MemoryId shared(Type type, Shape shape);

  Expr constant(Scalar value);
  /// The value converted to `type`.
  template <class T>
  Expr constant(Type type, T value) {
    return constant(Scalar::of(value).to(type));
  }
  Expr boolean(bool value) { return constant(Scalar::of(value)); }
  Expr index(std::int64_t value) { return constant(Scalar::of(value)); }
  Expr argument(int slot, Type type);
  Expr cell(int axis, Type type = Type::i64);
  Expr extent(int axis);
  Expr size(MemoryId memory, int axis);
  Expr group(Type type = Type::i64);
  Expr thread(Type type = Type::i64);

  /// Any operation whose result type follows from its operands.
  Expr apply(Op op, const Exprs& operands, Flags flags = {});
  Expr select(Expr condition, Expr if_true, Expr if_false);
  Expr convert(Expr value, Type type);
  Expr bitcast(Expr value, Type type);
  Expr bounded(Expr value, std::int64_t low, std::int64_t high);
  Expr check(Expr holds, Expr value, ErrorCode code);

  Expr read(MemoryId memory, const Exprs& indices);
  void write(MemoryId memory, const Exprs& indices, Expr value);
  /// A `write` that combines with what is there: `op` is add, min or max.
  void scatter(Op op, MemoryId memory, const Exprs& indices, Expr value);
  void result(MemoryId output, Expr value, int component = 0);

  /// An undefined mask is true.
  Expr load(MemoryId memory, const Exprs& indices, Expr mask = {});
  void store(MemoryId memory, const Exprs& indices, Expr value, Expr mask = {}, Flags flags = {});
  void atomic(Op op, MemoryId memory, const Exprs& indices, Expr value, Expr mask = {});
  void prefetch(MemoryId memory, const Exprs& indices);
  void barrier();

  using Arm = std::function<Exprs()>;
  using Round = std::function<Exprs(Expr index, const Exprs& carried)>;

  Exprs branch(Expr condition, const Arm& if_true, const Arm& if_false);
  void when(Expr condition, const std::function<void()>& body);
  Exprs loop(Expr count, const Exprs& initial, const Round& round, Flags flags = {});
  void repeat(Expr count, const std::function<void(Expr index)>& body, Flags flags = {});
  void exit(Expr condition, const Exprs& results);

  // For callers that cannot nest lambdas: open regions, fill and close them, then append the node
  // that owns them. A closed region may be reopened until then. One that is never owned is ignored.
  RegionId open(const std::vector<Type>& parameters = {});
  void reopen(RegionId region);
  Exprs parameters(RegionId region);
  void close(const Exprs& yields = {});
  RegionId current_region() const { return open_.back(); }
  /// Whether a node appended now could use the value.
  bool in_scope(ValueId value) const;
  /// Appends any node, of which `results`, `location` and `parent` are filled in here.
  Exprs append(Node node, const std::vector<Type>& result_types);

 private:
  Builder(Header header, const std::vector<Memory>& memories);
  Expr append_value(Node node, Type type);
  Exprs place(Node node, const std::vector<Type>& result_types);
  Node access(Op op, MemoryId memory, const Exprs& leading, const Exprs& indices);

  Function function_;
  std::vector<RegionId> open_{RegionId::body};
  std::unordered_multimap<std::size_t, NodeId> reusable_;
};

std::vector<ValueId> ids_of(const Exprs& values);
std::vector<Type> types_of(const Exprs& values);

/// An Expr, or a plain number that takes the type of the Expr beside it.
template <class A, class B>
concept Operands = (std::same_as<A, Expr> && (std::same_as<B, Expr> || std::is_arithmetic_v<B>)) ||
                   (std::is_arithmetic_v<A> && std::same_as<B, Expr>);

Expr binary(Op op, Expr left, Expr right);
template <class A, class B>
  requires Operands<A, B>
Expr binary(Op op, A left, B right) {
  if constexpr (std::same_as<A, Expr>) {
    return binary(op, left, left.builder->constant(left.type(), right));
  } else {
    return binary(op, right.builder->constant(right.type(), left), right);
  }
}

// `==` is left to compare ids; `equal` builds a node. `&`, `|` and `!` serve booleans too.
// clang-format off
template <class A, class B> requires Operands<A, B> Expr operator+(A a, B b) { return binary(Op::add, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator-(A a, B b) { return binary(Op::sub, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator*(A a, B b) { return binary(Op::mul, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator/(A a, B b) { return binary(Op::div, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator%(A a, B b) { return binary(Op::rem, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator&(A a, B b) { return binary(Op::bit_and, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator|(A a, B b) { return binary(Op::bit_or, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator^(A a, B b) { return binary(Op::bit_xor, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator<<(A a, B b) { return binary(Op::shl, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator>>(A a, B b) { return binary(Op::shr, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator<(A a, B b) { return binary(Op::lt, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator<=(A a, B b) { return binary(Op::le, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator>(A a, B b) { return binary(Op::lt, b, a); }
template <class A, class B> requires Operands<A, B> Expr operator>=(A a, B b) { return binary(Op::le, b, a); }
template <class A, class B> requires Operands<A, B> Expr equal(A a, B b) { return binary(Op::eq, a, b); }
template <class A, class B> requires Operands<A, B> Expr unequal(A a, B b) { return binary(Op::ne, a, b); }
template <class A, class B> requires Operands<A, B> Expr minimum(A a, B b) { return binary(Op::min, a, b); }
template <class A, class B> requires Operands<A, B> Expr maximum(A a, B b) { return binary(Op::max, a, b); }
// clang-format on
Expr operator-(Expr value);
Expr operator!(Expr value);

}  // namespace cellwise::ir
