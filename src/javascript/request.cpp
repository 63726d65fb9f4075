#include "javascript/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "cellwise/shape.hpp"
#include "javascript/limits.hpp"

namespace cellwise::javascript {
namespace {

using Json = nlohmann::json;
constexpr double infinity = std::numeric_limits<double>::infinity();

[[noreturn]] void malformed(std::string_view what) {
  throw Error(ErrorCode::bad_argument,
              fmt::format("the kernel's description is damaged: {}", what));
}

Json parse(std::string_view text) {
  if (text.size() > limits::request_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("the kernel's syntax tree takes {} bytes, and the limit is {}",
                            text.size(), limits::request_bytes));
  }
  Json json = Json::parse(text, nullptr, false);
  if (!json.is_object()) malformed("it is not a JSON object");
  return json;
}

// A field that is missing or of the wrong type reads as null, empty, false or 0.
const Json& field(const Json& json, const char* name) {
  static const Json null;
  const auto found = json.find(name);
  return found == json.end() ? null : *found;
}

std::string_view text_of(const Json& json) {
  return json.is_string() ? json.get_ref<const std::string&>() : std::string_view();
}

const Json::array_t& items_of(const Json& json) {
  static const Json::array_t none;
  return json.is_array() ? json.get_ref<const Json::array_t&>() : none;
}

bool flag(const Json& json, const char* name) { return field(json, name) == true; }

std::int64_t count(const Json& json, const char* name) {
  const Json& value = field(json, name);
  return value.is_number() ? static_cast<std::int64_t>(std::clamp(value.get<double>(), 0.0, 9e15))
                           : 0;
}

/// The position of a setting's value among its choices.
int choice(const Json& json, const char* name, std::initializer_list<std::string_view> choices) {
  const std::string_view text = text_of(field(json, name));
  const auto* found = std::ranges::find(choices, text);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  std::string listed;
  for (const std::string_view each : choices) listed += fmt::format(" '{}'", each);
  throw Error(ErrorCode::bad_argument, fmt::format("`{}` cannot be '{}'", name, text))
      .fix("use one of" + listed);
}

struct Layout {
  Syntax kind;
  std::array<const char*, 4> children{};  ///< A leading `?` marks one that may be missing.
  const char* list = nullptr;
};

const Layout* layout_of(std::string_view type) {
  using enum Syntax;
  static const std::unordered_map<std::string_view, Layout> layouts{
      {"Identifier", {identifier}},
      {"ThisExpression", {this_}},
      {"ArrayExpression", {array, {}, "elements"}},
      {"ArrayPattern", {array, {}, "elements"}},
      {"ObjectExpression", {object, {}, "properties"}},
      {"ObjectPattern", {object, {}, "properties"}},
      {"Property", {property, {"key", "value"}}},
      {"SpreadElement", {spread, {"argument"}}},
      {"RestElement", {spread, {"argument"}}},
      {"FunctionExpression", {function, {"body", "?id"}, "params"}},
      {"ArrowFunctionExpression", {function, {"body"}, "params"}},
      {"UnaryExpression", {unary, {"argument"}}},
      {"UpdateExpression", {update, {"argument"}}},
      {"BinaryExpression", {binary, {"left", "right"}}},
      {"LogicalExpression", {logical, {"left", "right"}}},
      {"AssignmentExpression", {assignment, {"left", "right"}}},
      {"AssignmentPattern", {assignment, {"left", "right"}}},
      {"ConditionalExpression", {conditional, {"test", "consequent", "alternate"}}},
      {"MemberExpression", {member, {"object", "property"}}},
      {"ChainExpression", {chain, {"expression"}}},
      {"CallExpression", {call, {"callee"}, "arguments"}},
      {"NewExpression", {new_, {"callee"}, "arguments"}},
      {"SequenceExpression", {sequence, {}, "expressions"}},
      {"EmptyStatement", {empty}},
      {"DebuggerStatement", {empty}},
      {"ExpressionStatement", {expression, {"expression"}}},
      {"BlockStatement", {block, {}, "body"}},
      {"VariableDeclaration", {variables, {}, "declarations"}},
      {"VariableDeclarator", {declarator, {"id", "?init"}}},
      {"FunctionDeclaration", {declaration, {"body", "id"}, "params"}},
      {"ReturnStatement", {return_, {"?argument"}}},
      {"BreakStatement", {break_, {"?label"}}},
      {"ContinueStatement", {continue_, {"?label"}}},
      {"LabeledStatement", {labeled, {"label", "body"}}},
      {"IfStatement", {if_, {"test", "consequent", "?alternate"}}},
      {"SwitchStatement", {switch_, {"discriminant"}, "cases"}},
      {"SwitchCase", {case_, {"?test"}, "consequent"}},
      {"ForStatement", {for_, {"body", "?test", "?update", "?init"}}},
      {"WhileStatement", {for_, {"body", "test"}}},
      {"DoWhileStatement", {do_, {"body", "test"}}},
      {"ForOfStatement", {for_of, {"body", "left", "right"}}},
  };
  const auto found = layouts.find(type);
  return found == layouts.end() ? nullptr : &found->second;
}

std::string_view describe_unsupported(const Json& json, std::string_view type) {
  static const std::unordered_map<std::string_view, std::string_view> names{
      {"ForInStatement", "`for...in`"},   {"ThrowStatement", "`throw`"},
      {"TryStatement", "`try`"},          {"WithStatement", "`with`"},
      {"ClassDeclaration", "a class"},    {"ClassExpression", "a class"},
      {"TemplateLiteral", "a string"},    {"CallExpression", "`?.()`"},
      {"Property", "a getter or setter"}, {"Literal", "a BigInt or a regular expression"},
  };
  if (flag(json, "async")) return "an async function";
  if (flag(json, "generator")) return "a generator";
  const auto found = names.find(type);
  return found == names.end() ? type : found->second;
}

bool decode_literal(const Json& json, Node& node) {
  const Json& value = field(json, "value");
  if (json.contains("regex") || json.contains("bigint")) return false;
  if (value.is_number() || flag(value, "infinite")) {
    node.kind = Syntax::number;
    node.number = value.is_number() ? value.get<double>() : infinity;
  } else if (value.is_boolean()) {
    node.kind = Syntax::boolean;
    node.number = value.get<bool>() ? 1 : 0;
  } else {
    node.kind = value.is_string() ? Syntax::string : Syntax::null;
    node.text = text_of(value);
  }
  return true;
}

/// "Array(3)" gives 3.
int declared_width(const Json& json) {
  const std::string_view type = text_of(json);
  return type == "Array(2)" || type == "Array(3)" || type == "Array(4)" ? type[6] - '0' : 0;
}

class ProgramDecoder {
 public:
  Program run(const Json& json) {
    program_.kernel = definition(field(json, "kernel"));
    for (const Json& each : items_of(field(json, "functions"))) {
      program_.functions.push_back(definition(each));
    }
    for (const Json& each : items_of(field(json, "maps"))) {
      program_.maps.push_back(definition(each));
      program_.maps.back().map = static_cast<int>(program_.maps.size()) - 1;
    }
    for (const Json& each : items_of(field(json, "libraries"))) {
      program_.scripts.emplace_back("native", std::string(text_of(field(each, "source"))));
      for (const Json& statement : items_of(field(each, "statements"))) {
        program_.library.push_back(tree(statement, 0));
      }
    }
    return std::move(program_);
  }

 private:
  Definition definition(const Json& json) {
    Definition result;
    result.name = text_of(field(json, "name"));
    program_.scripts.emplace_back(result.name.empty() ? "kernel" : result.name,
                                  std::string(text_of(field(json, "source"))));
    result.function = tree(field(json, "ast"), 0);
    for (const Json& type : items_of(field(json, "argumentTypes"))) {
      result.parameter_widths.push_back(declared_width(type));
    }
    result.result_width = declared_width(field(json, "returnType"));
    return result;
  }

  const Node* tree(const Json& json, int depth) {
    Node& node = program_.nodes.emplace_back();
    node.script = &program_.scripts.back();
    node.location = node.script->locate(count(json, "start"));
    if (depth > limits::nesting) {
      throw Error(ErrorCode::limit_exceeded,
                  fmt::format("the code is nested more than {} deep", limits::nesting),
                  node.location);
    }
    if (json.is_null()) {
      node.kind = Syntax::hole;
      return &node;
    }
    const std::string_view type = text_of(field(json, "type"));
    if (type.empty()) malformed("a node has no type");
    if (type == "Literal" && decode_literal(json, node)) return &node;

    const Layout* layout = layout_of(type);
    const std::string_view kind = text_of(field(json, "kind"));
    if (!layout || flag(json, "async") || flag(json, "generator") || kind == "get" ||
        kind == "set" || (layout->kind == Syntax::call && flag(json, "optional"))) {
      node.text = describe_unsupported(json, type);
      return &node;
    }
    node.kind = layout->kind;
    node.computed = flag(json, "computed");
    node.optional = flag(json, "optional");
    node.prefix = flag(json, "prefix");
    node.arrow = type == "ArrowFunctionExpression";
    node.text = node.is(Syntax::variables)
                    ? kind
                    : text_of(field(json, node.is(Syntax::identifier) ? "name" : "operator"));
    for (std::size_t i = 0; i < node.children.size() && layout->children[i]; ++i) {
      const bool optional = layout->children[i][0] == '?';
      const Json& child = field(json, layout->children[i] + (optional ? 1 : 0));
      if (child.is_null() && !optional) malformed(fmt::format("a {} lacks a part", type));
      if (!child.is_null()) node.children[i] = tree(child, depth + 1);
    }
    if (layout->list) {
      for (const Json& item : items_of(field(json, layout->list))) {
        node.list.push_back(tree(item, depth + 1));
      }
    }
    return &node;
  }

  Program program_;
};

Element element_of(const Json& json, const char* name) {
  using enum Type;
  constexpr std::array types{i8, i16, i32, u8, u16, u32, f32, f64, u8};
  const int chosen =
      choice(json, name, {"i8", "i16", "i32", "u8", "u16", "u32", "f32", "f64", "u8clamped"});
  return {types[chosen], chosen == 8};
}

std::optional<double> frozen_value(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (value.is_string()) return std::strtod(value.get_ref<const std::string&>().c_str(), nullptr);
  return std::nullopt;
}

Kind kind_of(const Json& json, int depth) {
  if (depth > limits::value_depth) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("an argument is nested more than {} deep", limits::value_depth));
  }
  Kind kind;
  kind.tag = static_cast<Kind::Tag>(choice(
      json, "kind", {"whole", "fraction", "boolean", "array", "list", "object", "unusable"}));
  kind.name = text_of(field(json, "name"));
  kind.what = text_of(field(json, "what"));
  kind.value = frozen_value(field(json, "value"));
  if (kind.tag == Kind::array) {
    const std::int64_t rank = count(json, "rank");
    const std::int64_t width = count(json, "width");
    if (rank < 1 || rank > Shape::max_rank || width > 16) malformed("an array's shape");
    kind.type = element_of(json, "type").type;
    kind.rank = static_cast<int>(rank);
    kind.width = static_cast<int>(width);
    kind.flat = flag(json, "flat");
    kind.pixels = flag(json, "pixels");
    if (kind.pixels && (rank != 3 || width != 4)) malformed("an image's shape");
  }
  for (const Json& part : items_of(field(json, kind.tag == Kind::object ? "fields" : "items"))) {
    kind.parts.push_back(kind_of(part, depth + 1));
  }
  return kind;
}

}  // namespace

Program decode_program(std::string_view text) { return ProgramDecoder().run(parse(text)); }

Variant decode_variant(std::string_view text) {
  const Json json = parse(text);
  const auto has = [&](const char* name) { return !field(json, name).is_null(); };
  Variant variant;
  for (const Json& each : items_of(field(json, "arguments"))) {
    variant.arguments.push_back(kind_of(each, 0));
  }
  variant.constants.tag = Kind::object;
  for (const Json& each : items_of(field(json, "constants"))) {
    variant.constants.parts.push_back(kind_of(each, 0));
  }
  variant.fraction = text_of(field(json, "precision")) == "double" ? Type::f64 : Type::f32;
  if (has("math")) {
    variant.math = static_cast<Math>(choice(json, "math", {"standard", "strict", "fast"}));
  }
  if (has("boundary")) {
    variant.boundary = static_cast<Boundary>(
        choice(json, "boundary", {"error", "zero", "clamp", "wrap", "mirror"}));
    variant.warns_past_edge = false;
  }
  variant.loop_cap = count(json, "loopMaxIterations");
  variant.output = has("outputType") ? element_of(json, "outputType") : Element{variant.fraction};
  variant.graphical = flag(json, "graphical");
  return variant;
}

}  // namespace cellwise::javascript
