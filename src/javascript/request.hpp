// A request, decoded. node/lib/compiler/types.d.ts says what each field means.
#pragma once

#include <deque>
#include <optional>

#include "cellwise/rules.hpp"
#include "cellwise/type.hpp"
#include "javascript/syntax.hpp"

namespace cellwise::javascript {

/// What a typed array holds.
struct Element {
  Type type = Type::f32;
  bool clamped = false;
  friend bool operator==(Element, Element) = default;
};

/// The kernel, an added function or a kernel map.
struct Definition {
  std::string name;
  const Node* function = nullptr;
  /// The width of each parameter, and of the result, that is declared to be a vector; else 0.
  std::vector<int> parameter_widths;
  int result_width = 0;
  int map = -1;
};

/// Its parts point at each other, so it can be moved but not copied.
struct Program {
  Program() = default;
  Program(Program&&) noexcept = default;

  Definition kernel;
  std::vector<Definition> functions;
  std::vector<Definition> maps;
  std::vector<const Node*> library;  ///< The top-level statements of native code.

  std::deque<Script> scripts;
  std::deque<Node> nodes;
};

/// What is known of an argument or a constant.
struct Kind {
  enum Tag : std::uint8_t { whole, fraction, boolean, array, list, object, unusable };

  Tag tag = whole;
  std::string name;  ///< Of a field.
  std::string what;  ///< Of something unusable.
  std::optional<double> value;
  Type type = Type::f32;
  int rank = 1;
  int width = 0;
  bool flat = false;
  bool pixels = false;
  std::vector<Kind> parts;  ///< Fields, items, or the known elements of a short array.
};

struct Variant {
  std::vector<Kind> arguments;
  Kind constants;
  Type fraction = Type::f32;
  Math math = Math::standard;
  Boundary boundary = Boundary::zero;
  bool warns_past_edge = true;
  std::int64_t loop_cap = 0;
  Element output;
  bool graphical = false;
};

Program decode_program(std::string_view text);
Variant decode_variant(std::string_view text);

}  // namespace cellwise::javascript
