// A compact ESTree. Decoding checks that every required child is there, so nothing else has to.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cellwise/error.hpp"

namespace cellwise::javascript {

/// Beside each kind are its children in order, `?` marking those that may be null, and its list.
enum class Syntax : std::uint8_t {
  unsupported,  ///< `text` says what it is. It is an error only if the kernel reaches it.
  hole,         ///< A gap in an array literal or pattern.

  number,
  boolean,
  string,
  null,
  identifier,
  this_,
  array,        ///< [elements]
  object,       ///< [properties]
  property,     ///< key, value
  spread,       ///< argument. Also the rest element of a pattern.
  function,     ///< body, ?name, [parameters]
  unary,        ///< argument
  update,       ///< argument
  binary,       ///< left, right
  logical,      ///< left, right
  assignment,   ///< target, value. Also a pattern with a default.
  conditional,  ///< test, consequent, alternate
  member,       ///< object, property
  chain,        ///< expression. It holds the members that a `?.` may skip.
  call,         ///< callee, [arguments]
  new_,         ///< callee, [arguments]
  sequence,     ///< [expressions]

  empty,
  expression,   ///< expression
  block,        ///< [statements]
  variables,    ///< [declarators]. `text` is var, let or const.
  declarator,   ///< pattern, ?value
  declaration,  ///< Of a function: body, name, [parameters]
  return_,      ///< ?value
  break_,       ///< ?label
  continue_,    ///< ?label
  labeled,      ///< label, body
  if_,          ///< test, consequent, ?alternate
  switch_,      ///< discriminant, [cases]
  case_,        ///< ?test, [statements]
  for_,         ///< body, ?test, ?update, ?start. Also `while`.
  do_,          ///< body, test
  for_of,       ///< body, target, array
};

/// Text that a user wrote.
class Script {
 public:
  Script(std::string_view name, std::string text);

  /// `offset` counts UTF-16 units, as JavaScript does.
  Location locate(std::size_t offset) const;
  /// The line, cut to fit, over a caret.
  std::string excerpt(Location location) const;
  bool mentions_arguments() const { return mentions_arguments_; }

 private:
  struct Line {
    std::size_t offset;
    std::size_t byte;
  };

  const char* name_;
  std::string text_;
  std::vector<Line> lines_;
  bool mentions_arguments_;
};

struct Node {
  Syntax kind = Syntax::unsupported;
  bool computed = false;  ///< A member or a property whose key is an expression.
  bool optional = false;  ///< A member written with `?.`.
  bool prefix = false;
  bool arrow = false;
  std::string text;  ///< A name, an operator or a string's value.
  double number = 0;
  std::array<const Node*, 4> children{};
  std::vector<const Node*> list;
  const Script* script = nullptr;
  Location location;

  const Node& operator[](int child) const { return *children[child]; }
  bool is(Syntax other) const { return kind == other; }
};

}  // namespace cellwise::javascript
