// Scopes, declarations, patterns, and the places that can be assigned to.
#include <fmt/core.h>

#include <utility>

#include "javascript/translator.hpp"

namespace cellwise::javascript {
namespace {

/// Calls `each` with every name that a pattern binds.
void names_in(const Node& pattern, const std::function<void(std::string_view)>& each) {
  switch (pattern.kind) {
    case Syntax::identifier: return each(pattern.text);
    case Syntax::property: return names_in(pattern[1], each);
    case Syntax::declarator:
    case Syntax::assignment:
    case Syntax::spread: return names_in(pattern[0], each);
    default:
      for (const Node* part : pattern.list) names_in(*part, each);
  }
}

}  // namespace

void Translator::in_scope(const Scope* parent, const Flow::Action& action) {
  const std::size_t height = flow_.height();
  Scope* outer = std::exchange(scope_, &scopes_.emplace_back(Scope{parent}));
  action();
  scope_->has_ended = true;
  scope_ = outer;
  flow_.trim(height);
}

void Translator::declare(std::string_view name, Value value, bool is_constant) {
  facts_.spend(1);
  scope_->names.insert_or_assign(name, Scope::Binding{flow_.push(std::move(value)), is_constant});
}

void Translator::declare_pattern(const Node& pattern, const Value& value, bool is_constant) {
  names_in(pattern, [&](std::string_view name) { declare(name, value, is_constant); });
}

void Translator::hoist_vars(const Node& statement) {
  if (statement.kind < Syntax::empty || statement.is(Syntax::declaration)) return;
  facts_.spend(1);
  if (statement.is(Syntax::variables) && statement.text == "var") {
    return names_in(statement, [&](std::string_view name) {
      if (!scope_->names.contains(name)) declare(name, Nothing::undefined);
    });
  }
  for (const Node* child : statement.children) {
    if (child) hoist_vars(*child);
  }
  for (const Node* item : statement.list) hoist_vars(*item);
}

void Translator::hoist_block(Nodes statements) {
  static const Value too_early = make(Unusable{"this variable is used before its declaration"});
  for (const Node* statement : statements) {
    if (statement->is(Syntax::declaration)) {
      declare((*statement)[1].text, Closure{statement, scope_});
    } else if (statement->is(Syntax::variables) && statement->text != "var") {
      declare_pattern(*statement, too_early, statement->text == "const");
    }
  }
}

const Scope::Binding* Translator::find(std::string_view name) const {
  for (const Scope* scope = scope_; scope; scope = scope->parent) {
    const auto found = scope->names.find(name);
    if (found == scope->names.end()) continue;
    if (scope->has_ended) {
      refuse(fmt::format("`{}` belongs to a block or a call that has ended", name),
             "pass it as an argument");
    }
    return &found->second;
  }
  return nullptr;
}

Value Translator::variable(const Node& identifier) {
  if (const Scope::Binding* binding = find(identifier.text)) {
    const Value& value = flow_[binding->slot];
    const Unusable* unusable = unusable_of(value);
    if (unusable && !unusable->is_undefined) facts_.require_usable(value);
    return value;
  }
  // No user can write this name. It leads to the tables that were lifted out of the text.
  if (identifier.text == "this.constants") return constants_;
  if (const auto value = global(identifier.text, numbers_)) return *value;
  refuse(
      fmt::format("`{}` is not defined: a kernel cannot see the code around it", identifier.text),
      "pass a value as an argument or in `constants`, and a function in `functions`");
}

void Translator::variables(const Node& declaration) {
  for (const Node* declarator : declaration.list) {
    const Visit visit(*this, *declarator);
    if (!declarator->is(Syntax::declarator)) refuse("expected a variable");
    if (declarator->children[1]) {
      destructure((*declarator)[0], expression((*declarator)[1]), true);
    } else if (declaration.text != "var") {
      destructure((*declarator)[0], Nothing::undefined, true);
    }
  }
}

void Translator::destructure(const Node& pattern, const Value& value, bool declares) {
  const Visit visit(*this, pattern);
  const std::size_t slot = flow_.push(value);
  if (pattern.is(Syntax::assignment)) {
    const Value given = flow_.choose(
        is_missing(value, true, false), [&] { return expression(pattern[1]); },
        [&] { return compound_of(value, Form::undefined_or) ? present(value) : value; });
    destructure(pattern[0], given, declares);
  } else if (pattern.is(Syntax::array)) {
    destructure_array(pattern, slot, declares);
  } else if (pattern.is(Syntax::object)) {
    for (const Node* property : pattern.list) {
      const Visit inner(*this, *property);
      if (!property->is(Syntax::property)) refuse("`...` is not supported in an object pattern");
      const Value name = key((*property)[0], property->computed);
      const Value part = member(Value(flow_[slot]), name, *property);
      destructure((*property)[1], arrays_.settle(part, site(*property)), declares);
    }
  } else {
    const Place target = place(pattern, declares);
    store(target, Value(flow_[slot]));
  }
  flow_.trim(slot);
}

void Translator::destructure_array(const Node& pattern, std::size_t slot, bool declares) {
  for (int i = 0; i < std::ssize(pattern.list); ++i) {
    const Node& part = *pattern.list[i];
    const Value array = require_array(flow_[slot]);
    if (part.is(Syntax::spread)) {
      std::vector<Value> rest = arrays_.items(array, site(part, 1));
      rest.erase(rest.begin(), rest.begin() + std::min<std::ptrdiff_t>(i, std::ssize(rest)));
      destructure(part[0], arrays_.list(site(part), std::move(rest)), declares);
    } else if (!part.is(Syntax::hole)) {
      const Value element = arrays_.subscript(array, numbers_.constant(i));
      destructure(part, arrays_.settle(element, site(part, 1)), declares);
    }
  }
}

Translator::Place Translator::place(const Node& target, bool declares) {
  const Visit visit(*this, target);
  if (target.is(Syntax::identifier)) {
    const Scope::Binding* binding = find(target.text);
    if (!binding) {
      refuse(fmt::format("`{}` is not declared in the kernel", target.text),
             "declare it with `let`");
    }
    if (binding->is_constant && !declares) {
      refuse(fmt::format("`{}` is a constant", target.text), "declare it with `let`");
    }
    return {binding->slot};
  }
  if (!target.is(Syntax::member)) refuse("this cannot be assigned to");
  Value holder = expression(target[0]);
  facts_.require_usable(holder);
  const Compound* compound = compound_of(present(holder));
  if (!compound) refuse(fmt::format("cannot assign to a part of {}", describe(holder)));
  if (compound->access == Access::copied && target[0].is(Syntax::member)) {
    holder = Arrays::as_argument(present(holder));
  }
  const std::size_t slot = flow_.push(present(holder));
  return {slot, key(target[1], target.computed)};
}

Value Translator::load(const Place& place, const Node& target) {
  if (!place.key) return flow_[place.slot];
  return arrays_.settle(member(Value(flow_[place.slot]), *place.key, target), site(target));
}

void Translator::store(const Place& place, const Value& value) {
  if (!place.key) {
    flow_[place.slot] = value;
    return;
  }
  const Value holder = flow_[place.slot];
  facts_.require_usable(holder);
  const auto* name = std::get_if<Text>(&*place.key);
  const Compound* compound = compound_of(holder);
  // Memory and typed arrays hold only numbers, so a row stands for the number that it reads.
  const Value stored = compound->element ? number(value) : value;
  if (compound->form == Form::record) {
    if (!name) refuse("the key of an object must be a name");
    arrays_.assign(holder, name->text, stored);
  } else if (!name) {
    arrays_.assign(holder, number(*place.key), stored);
  } else if (const std::optional<int> channel = channel_of(name->text)) {
    arrays_.assign(holder, numbers_.constant(*channel), stored);
  } else {
    refuse(fmt::format("cannot assign to `{}` of an array", name->text));
  }
}

}  // namespace cellwise::javascript
