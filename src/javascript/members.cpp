// `a.b` and `a[b]`.
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "javascript/translator.hpp"

namespace cellwise::javascript {
namespace {

/// The position of a one-letter name among `letters`.
std::optional<int> letter_of(std::string_view name, std::string_view letters) {
  const std::size_t position = name.size() == 1 ? letters.find(name) : std::string_view::npos;
  if (position == std::string_view::npos) return std::nullopt;
  return static_cast<int>(position);
}

/// How a message refers to the thing that a member is taken from.
std::string subject_of(const Node& node) {
  const Node* holder = node.is(Syntax::member) ? node.children[0] : nullptr;
  if (holder && holder->is(Syntax::identifier)) return fmt::format("`{}`", holder->text);
  if (holder && holder->is(Syntax::member) && !holder->computed) {
    return fmt::format("`{}`", (*holder)[1].text);
  }
  return "this";
}

std::optional<double> number_constant(std::string_view name) {
  using Limits = std::numeric_limits<double>;
  static const std::unordered_map<std::string_view, double> constants{
      {"MAX_VALUE", Limits::max()},
      {"MIN_VALUE", Limits::denorm_min()},
      {"EPSILON", Limits::epsilon()},
      {"MAX_SAFE_INTEGER", 0x1p53 - 1},
      {"MIN_SAFE_INTEGER", 1 - 0x1p53},
      {"POSITIVE_INFINITY", Limits::infinity()},
      {"NEGATIVE_INFINITY", -Limits::infinity()},
      {"NaN", Limits::quiet_NaN()},
  };
  const auto found = constants.find(name);
  return found == constants.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::optional<int> Translator::channel_of(std::string_view name) { return letter_of(name, "rgba"); }

Value Translator::key(const Node& node, bool computed) {
  if (!computed && node.is(Syntax::identifier)) return Text{node.text};
  Value value = expression(node);
  const Visit visit(*this, node);
  return std::holds_alternative<Text>(value) ? value : number(value);
}

Value Translator::member(const Node& node) {
  flow_.push(node.computed ? reference(node[0]) : expression(node[0]));
  const Value name = key(node[1], node.computed);
  return member(flow_.pop(), name, node);
}

Value Translator::optional_chain(const Node& node) {
  const Node* subject = nullptr;
  for (const Node* link = node.children[0]; link->is(Syntax::member) || link->is(Syntax::call);
       link = link->children[0]) {
    if (link->optional && !frames_.back().tested.contains(link->children[0])) {
      subject = link->children[0];
    }
  }
  if (!subject) return expression(node[0]);
  const Visit visit(*this, node);
  const std::size_t slot = flow_.push(expression(*subject));
  frames_.back().tested.emplace(subject, slot);
  const Value result = flow_.choose(
      is_absent(flow_[slot], true, true), [] { return Nothing::undefined; },
      [&] { return optional_chain(node); });
  frames_.back().tested.erase(subject);
  flow_.trim(slot);
  return result;
}

Value Translator::member(const Value& holder, const Value& key, const Node& node) {
  const Value& given = present(holder);
  facts_.require_usable(given);
  const auto* text = std::get_if<Text>(&key);
  if (is_array(given)) {
    if (!text) return arrays_.subscript(given, number(key));
    if (text->text == "length") return arrays_.length(*compound_of(given));
    if (const std::optional<int> channel = channel_of(text->text)) {
      const Compound& array = *compound_of(given);
      const Value vector = array.width > 0 ? arrays_.resolve(given, site(node, 2)) : given;
      if (is_array(vector)) return arrays_.subscript(vector, numbers_.constant(*channel));
    }
    refuse(fmt::format("an array has no `{}`", text->text),
           "read an element with [0], [1] and so on, or with .r, .g, .b and .a",
           ErrorCode::bad_type);
  }
  if (text) {
    if (const Compound* record = compound_of(given)) return field(*record, text->text, node);
    if (const auto* builtin = std::get_if<Builtin>(&given))
      return builtin_member(*builtin, text->text);
  }
  refuse(fmt::format("{} is {}, {}", subject_of(node), describe(given),
                     text ? fmt::format("which has no `{}`", text->text)
                          : "but it is indexed like an array"),
         {}, ErrorCode::bad_type);
}

Value Translator::field(const Compound& record, std::string_view name, const Node& node) {
  const auto found = std::ranges::lower_bound(record.keys, name);
  if (found != record.keys.end() && *found == name)
    return record.parts[found - record.keys.begin()];
  return make(Unusable{.problem = fmt::format("{} has no `{}`", subject_of(node), name),
                       .is_undefined = true});
}

Value Translator::builtin_member(const Builtin& builtin, std::string_view name) {
  const std::string_view object = builtin.member.empty() ? builtin.object : "";
  if (object == "this") {
    if (name == "constants") return constants_;
    if (name == "thread") return Builtin{"this.thread"};
    if (name == "output") return Builtin{"this.output"};
    if (name == "scatter") return Builtin{"this.scatter"};
    if (name == "color") return Builtin{object, name};
    refuse(fmt::format("`this.{}` is not available in a kernel", name),
           "`this` has thread, output, constants, color and scatter; pass other values in "
           "`constants`");
  }
  if (object == "this.thread" || object == "this.output") {
    const std::optional<int> axis = letter_of(name, "xyz");
    if (!axis) refuse(fmt::format("`{}` has x, y and z, but no `{}`", object, name));
    return numbers_.from(object == "this.thread" ? builder_.cell(*axis) : builder_.extent(*axis));
  }
  if (object == "Math") {
    if (const auto constant = numbers_.math_constant(name)) return *constant;
  } else if (object == "Number") {
    if (const auto constant = number_constant(name)) return numbers_.constant(*constant);
  } else if (object.empty()) {
    refuse(fmt::format("{} has no `{}`", describe(builtin), name));
  }
  return Builtin{object, name};
}

const Value& Translator::require_array(const Value& value) {
  facts_.require_usable(value);
  if (!is_array(present(value))) {
    refuse(fmt::format("an array is needed here, but this is {}", describe(value)), {},
           ErrorCode::bad_type);
  }
  return present(value);
}

}  // namespace cellwise::javascript
