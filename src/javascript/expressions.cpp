#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "javascript/translator.hpp"

namespace cellwise::javascript {
namespace {

/// Coverage tools put `cov_1a2b().s[0]++` all through the code that they measure.
bool is_coverage_counter(const Node& node) {
  if (node.is(Syntax::member) || node.is(Syntax::call)) return is_coverage_counter(node[0]);
  return node.is(Syntax::identifier) && node.text.starts_with("cov_");
}

[[noreturn]] void refuse_mixed() {
  refuse("a value here is a boolean on one path and a number on another, so its type is not known",
         "compare with `==`, or give it one type", ErrorCode::bad_type);
}

std::string_view type_name(const Value& value) {
  if (const auto* number = std::get_if<Number>(&value)) {
    if (number->is_mixed) refuse_mixed();
    return number->category == Category::boolean ? "boolean" : "number";
  }
  if (std::holds_alternative<Closure>(value)) return "function";
  if (std::holds_alternative<Text>(value)) return "string";
  if (const auto* builtin = std::get_if<Builtin>(&value)) {
    return builtin->member.empty() ? "object" : "function";
  }
  return compound_of(value) ? "object" : "undefined";
}

bool is_type_test(const Node& subject, const Node& type) {
  return subject.is(Syntax::unary) && subject.text == "typeof" && type.is(Syntax::string);
}

bool is_nullish(const Value& value) {
  return value == Value(Nothing::undefined) || value == Value(Nothing::null) || unusable_of(value);
}

}  // namespace

Value Translator::expression(const Node& node) {
  Value value = reference(node);
  if (!compound_of(value, Form::view)) return value;
  const Visit visit(*this, node);
  return arrays_.settle(value, site(node, 1));
}

Value Translator::reference(const Node& node) {
  const Visit visit(*this, node);
  if (const auto& tested = frames_.back().tested; tested.contains(&node)) {
    return present(flow_[tested.at(&node)]);
  }
  switch (node.kind) {
    case Syntax::number: return numbers_.constant(node.number);
    case Syntax::boolean: return numbers_.boolean(node.number != 0);
    case Syntax::string: return Text{node.text};
    case Syntax::null: return Nothing::null;
    case Syntax::hole: return Nothing::undefined;
    case Syntax::identifier: return variable(node);
    case Syntax::this_: return find("this") ? flow_[find("this")->slot] : Builtin{"this"};
    case Syntax::function: return Closure{&node, scope_};
    case Syntax::array: {
      const std::size_t height = flow_.height();
      push_all(node.list);
      return arrays_.list(site(node), pop_to(height));
    }
    case Syntax::object: return object(node);
    case Syntax::unary: return unary(node);
    case Syntax::binary: return binary(node);
    case Syntax::logical:
      return logical(node.text, expression(node[0]), [&] { return expression(node[1]); });
    case Syntax::update:
    case Syntax::assignment: return assignment(node);
    case Syntax::conditional:
      return flow_.choose(
          condition(node[0]), [&] { return expression(node[1]); },
          [&] { return expression(node[2]); });
    case Syntax::member: return member(node);
    case Syntax::chain: return optional_chain(node);
    case Syntax::call: return call(node);
    case Syntax::new_: return construct(node);
    case Syntax::sequence: {
      Value last;
      for (const Node* each : node.list) last = expression(*each);
      return last;
    }
    case Syntax::unsupported: refuse(fmt::format("a kernel cannot contain {}", node.text));
    default: refuse("expected an expression");
  }
}

Number Translator::number(const Node& node) {
  const Value value = expression(node);
  const Visit visit(*this, node);
  return number(value);
}

Number Translator::number(const Value& value) {
  const Value& given = present(value);
  facts_.require_usable(given);
  if (const auto* known = std::get_if<Number>(&given)) return *known;
  if (const auto* nothing = std::get_if<Nothing>(&given)) {
    const bool is_undefined = *nothing == Nothing::undefined;
    return numbers_.constant(is_undefined ? std::numeric_limits<double>::quiet_NaN() : 0);
  }
  const Compound* view = compound_of(given);
  if (view && view->is_row()) return arrays_.read(*view);
  refuse(fmt::format("a number is needed here, but this is {}", describe(given)),
         is_array(given) ? "read one element, as in `values[this.thread.x]`" : "",
         ErrorCode::bad_type);
}

Expr Translator::condition(const Node& node) {
  const Visit visit(*this, node);
  if (!node.is(Syntax::logical) || node.text == "??") return truth(expression(node));
  const bool needs_both = node.text == "&&";
  const Expr left = condition(node[0]);
  const std::function<Value()> right = [&] { return Numbers::boolean(condition(node[1])); };
  const std::function<Value()> decided = [&] { return numbers_.boolean(!needs_both); };
  return truth(needs_both ? flow_.choose(left, right, decided)
                          : flow_.choose(left, decided, right));
}

Expr Translator::truth(const Value& value) {
  const Expr missing = is_missing(value, true, true);
  if (missing.integer() == 1) return !missing;
  const Value& given = present(value);
  const Compound* compound = compound_of(given);
  if (const auto* text = std::get_if<Text>(&given)) return builder_.boolean(!text->text.empty());
  const bool is_row = compound && compound->is_row();
  if (is_row && !arrays_.is_flat(*compound)) return arrays_.exists(*compound) & !missing;
  const bool is_number =
      is_row || std::holds_alternative<Number>(given) || std::holds_alternative<Nothing>(given);
  return is_number ? numbers_.truth(number(given)) & !missing : !missing;
}

Expr Translator::is_missing(const Value& value, bool undefined, bool null) {
  const Unusable* unusable = unusable_of(value);
  if (unusable && !unusable->is_undefined) facts_.require_usable(value);
  const Compound* compound = compound_of(value);
  if (compound && compound->is_optional()) {
    return compound->tag.expr & (compound->form == Form::null_or ? null : undefined);
  }
  return builder_.boolean(value == Value(Nothing::null) ? null : undefined && is_nullish(value));
}

Expr Translator::is_absent(const Value& value, bool undefined, bool null) {
  const Expr missing = is_missing(value, undefined, null);
  const Compound* row = compound_of(present(value), Form::view);
  if (!undefined || !row || row->is_local || arrays_.is_flat(*row)) return missing;
  return missing | !(is_missing(value, true, true) | arrays_.exists(*row));
}

Expr Translator::equals(const Value& left, const Value& right, bool strict) {
  const bool tests_presence = is_nullish(left) || is_nullish(right);
  const auto both_are = [&](bool undefined, bool null) {
    if (tests_presence) return is_absent(left, undefined, null) & is_absent(right, undefined, null);
    return is_missing(left, undefined, null) & is_missing(right, undefined, null);
  };
  const Expr both_missing =
      strict ? both_are(true, false) | both_are(false, true) : both_are(true, true);
  if (tests_presence) return both_missing;

  const Value& a = present(left);
  const Value& b = present(right);
  const Compound* first = compound_of(a);
  const Compound* second = compound_of(b);
  Expr same;
  bool undefined_differs = true;
  if (std::holds_alternative<Text>(a) && std::holds_alternative<Text>(b)) {
    same = builder_.boolean(a == b);
  } else if (first && second && first->form != Form::view) {
    same = equal(first->tag.expr, second->tag.expr) & (first->form == second->form);
  } else {
    const Number x = number(a);
    const Number y = number(b);
    if (strict && (x.is_mixed || y.is_mixed)) refuse_mixed();
    const bool differ_in_type =
        (x.category == Category::boolean) != (y.category == Category::boolean);
    same = strict && differ_in_type ? builder_.boolean(false) : numbers_.compare(Op::eq, x, y);
    // As a number, undefined is NaN, and a missing `return` is 0.
    undefined_differs = std::min(x.category, y.category) == Category::boolean;
  }
  const auto differs = [&](const Value& value) {
    return is_missing(value, undefined_differs, true);
  };
  return both_missing | (same & !(differs(left) | differs(right)));
}

Expr Translator::has_type(const Value& value, std::string_view type) {
  const Expr is_present = !is_absent(value, true, true);
  return is_absent(value, type == "undefined", type == "object") |
         (is_present & (type_name(present(value)) == type));
}

Value Translator::unary(const Node& node) {
  if (node.text == "!") return Numbers::boolean(!condition(node[0]));
  if (node.text == "typeof") refuse("`typeof` can only be compared with a string");
  if (node.text == "void") {
    expression(node[0]);
    return Nothing::undefined;
  }
  if (node.text != "delete") {
    if (const auto result = numbers_.unary(node.text, number(node[0]))) return *result;
  }
  refuse(fmt::format("a kernel cannot contain `{}`", node.text));
}

Value Translator::binary(const Node& node) {
  const std::string& name = node.text;
  if (name.starts_with("==") || name.starts_with("!=")) {
    Expr same;
    if (const Node &first = node[0], &second = node[1]; is_type_test(first, second)) {
      same = has_type(expression(first[0]), second.text);
    } else if (is_type_test(second, first)) {
      same = has_type(expression(second[0]), first.text);
    } else {
      const Value left = expression(first);
      same = equals(left, expression(second), name.size() == 3);
    }
    return Numbers::boolean(name[0] == '!' ? !same : same);
  }
  if (!name.starts_with("in")) {
    const Number left = number(node[0]);
    if (const auto result = numbers_.binary(name, left, number(node[1]))) return *result;
  }
  refuse(fmt::format("a kernel cannot contain `{}`", name));
}

Value Translator::logical(std::string_view name, const Value& left,
                          const std::function<Value()>& right) {
  if (name == "&&") {
    const bool is_row = compound_of(left, Form::view);  // It is false only past the edge.
    return flow_.choose(truth(left), right, [&] { return is_row ? no_value(numbers_) : left; });
  }
  const Expr keeps = name == "||" ? truth(left) : !is_absent(left, true, true);
  return flow_.choose(keeps, [&] { return present(left); }, right);
}

Value Translator::assignment(const Node& node) {
  const bool is_update = node.is(Syntax::update);
  if (is_update && node[0].is(Syntax::member) && is_coverage_counter(node[0])) {
    return Nothing::undefined;
  }
  const std::size_t height = flow_.height();
  const std::string_view name = std::string_view(node.text).substr(0, node.text.size() - 1);
  Value result;
  if (!is_update && (node[0].is(Syntax::array) || node[0].is(Syntax::object))) {
    flow_.push(expression(node[1]));
    destructure(node[0], Value(flow_[height]), false);
    return flow_.pop();
  }
  const Place target = place(node[0]);
  const auto assign = [&](Value value) {
    store(target, value);
    return value;
  };
  if (name.empty() && !is_update) {
    result = assign(expression(node[1]));
  } else if (!is_update && (name == "&&" || name == "||" || name == "??")) {
    result = logical(name, load(target, node[0]), [&] { return assign(expression(node[1])); });
  } else {
    const Number old = *numbers_.unary("+", number(load(target, node[0])));
    const auto changed =
        numbers_.binary(name, old, is_update ? numbers_.constant(1) : number(node[1]));
    if (!changed) refuse(fmt::format("a kernel cannot contain `{}`", node.text));
    assign(*changed);
    result = is_update && !node.prefix ? old : *changed;
  }
  flow_.trim(height);
  return result;
}

Value Translator::object(const Node& node) {
  const std::size_t slot = flow_.push(arrays_.record(site(node)));
  const auto set = [&](std::string_view name, const Value& value) {
    facts_.spend(compound_of(flow_[slot])->parts.size() / 8);
    flow_[slot] = Arrays::with_field(flow_[slot], name, value);
  };
  for (const Node* property : node.list) {
    const Visit visit(*this, *property);
    if (property->is(Syntax::spread)) {
      const Value other = expression((*property)[0]);
      const Compound* fields = compound_of(other, Form::record);
      if (!fields) refuse(fmt::format("cannot spread {} into an object", describe(other)));
      for (std::size_t i = 0; i < fields->keys.size(); ++i) set(fields->keys[i], fields->parts[i]);
    } else if (property->is(Syntax::property)) {
      const Value name = key((*property)[0], property->computed);
      if (!std::holds_alternative<Text>(name)) refuse("the key of an object must be a name");
      set(std::get<Text>(name).text, expression((*property)[1]));
    } else {
      expression(*property);
    }
  }
  return flow_.pop();
}

void Translator::push_all(Nodes nodes) {
  for (const Node* node : nodes) {
    if (!node->is(Syntax::spread)) {
      flow_.push(expression(*node));
      continue;
    }
    const Visit visit(*this, *node);
    for (Value& item : arrays_.items(require_array(expression((*node)[0])), site(*node))) {
      facts_.spend(1);
      flow_.push(std::move(item));
    }
  }
}

std::vector<Value> Translator::pop_to(std::size_t height) {
  std::vector<Value> values(flow_.height() - height);
  for (std::size_t i = values.size(); i > 0; --i) values[i - 1] = flow_.pop();
  return values;
}

}  // namespace cellwise::javascript
