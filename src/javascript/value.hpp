// What a variable holds while a kernel is lowered: a structure that is known now, with numbers at
// its leaves that are known when the kernel runs.
#pragma once

#include <memory>
#include <variant>

#include "javascript/numbers.hpp"

namespace cellwise::javascript {

/// A piece of syntax in one chain of calls. It keeps its number from one attempt to the next.
enum class Site : std::int32_t {};

enum class Nothing : std::uint8_t {
  undefined,
  null,
  zero,  ///< Zeros, in whatever structure the other paths have.
};

struct Scope;

struct Closure {
  const Node* function;
  const Scope* scope;
  const Definition* definition = nullptr;
  friend bool operator==(const Closure&, const Closure&) = default;
};

/// A part of the environment, by its path: "this.thread" or "Math.floor".
struct Builtin {
  std::string_view object;
  std::string_view member{};
  friend bool operator==(const Builtin&, const Builtin&) = default;
};

/// A string, which can serve as a key.
struct Text {
  std::string_view text;
  friend bool operator==(const Text&, const Text&) = default;
};

/// A value that is harmless until the kernel uses it.
struct Unusable {
  std::string problem;
  std::string fix{};
  bool is_undefined = false;  ///< It may still be tested, as in `size ?? 3`.
  /// If there are any, the cure is to keep these local arrays out of memory.
  std::vector<Site> unspill{};
  bool lengths_differ = false;
  /// If there is one, the cure is to write out this loop's rounds, since each lengthens an array.
  std::optional<Site> unroll{};
};

struct Compound;
using CompoundPtr = std::shared_ptr<const Compound>;
using UnusablePtr = std::shared_ptr<const Unusable>;

/// Immutable. `==` is shallow: it tells that two values are the same, not that they differ.
using Value = std::variant<Nothing, Number, CompoundPtr, Closure, Builtin, Text, UnusablePtr>;

enum class Form : std::uint8_t {
  list,          ///< A local array. `tag` is its identity, and `parts` are its elements.
  record,        ///< The same for an object, with `keys`.
  view,          ///< An array in memory. `tag` says which of `origins`, and `parts` are subscripts.
  undefined_or,  ///< `tag` says whether it is undefined; `parts[0]` is its value otherwise.
  null_or,
};

enum class Access : std::uint8_t {
  own,
  copied,    ///< A vector read from an argument: it may be changed once it is in a variable.
  argument,  ///< It may not be changed.
};

struct Compound {
  Form form = Form::list;
  Number tag{};
  std::vector<Value> parts{};
  std::vector<Site> origins{};           ///< Sorted: where it may have been made.
  std::vector<std::string_view> keys{};  ///< Sorted.
  std::optional<Element> element{};      ///< Of a local array that is typed.
  Access access = Access::own;

  // Of a view: what all its origins agree on.
  int rank = 0;
  int width = 0;
  Category category = Category::none;
  bool is_local = false;

  // Set by `make`.
  std::size_t weight = 0;
  int depth = 0;

  bool is_optional() const { return form >= Form::undefined_or; }
  /// Whether it is a row of numbers, which reads flat data when it is used as one number.
  bool is_row() const { return form == Form::view && !is_local && width == 0 && !parts.empty(); }
  bool may_be(const Compound& other) const;
};

/// Checks the limits on size and depth.
Value make(Compound compound);
Value make(Unusable unusable);
/// What a path with no `return` gives, and a read past an edge: undefined to a test, else 0.
Value no_value(const Numbers& numbers);
/// Null if the value is something else.
const Compound* compound_of(const Value& value);
const Compound* compound_of(const Value& value, Form form);
const Unusable* unusable_of(const Value& value);
/// The value on the paths where it is neither undefined nor null.
const Value& present(const Value& value);
bool is_array(const Value& value);

/// Replaces the parts of a compound, and gives the same value back if none changed.
template <class Change>
Value map_parts(const Value& value, const Change& change) {
  const Compound* compound = compound_of(value);
  if (!compound) return value;
  std::optional<Compound> copy;
  for (std::size_t i = 0; i < compound->parts.size(); ++i) {
    Value part = change(compound->parts[i]);
    if (part == compound->parts[i]) continue;
    if (!copy) copy = *compound;
    copy->parts[i] = std::move(part);
  }
  return copy ? make(std::move(*copy)) : value;
}

/// For messages: "a number", "an array of 3".
std::string describe(const Value& value);

/// Why a kernel cannot be compiled. It gains its place in the source where it is caught.
struct Refusal {
  ErrorCode code;
  std::string problem;
  std::string fix;
};

[[noreturn]] void refuse(std::string problem, std::string fix = {},
                         ErrorCode code = ErrorCode::unsupported);

}  // namespace cellwise::javascript
