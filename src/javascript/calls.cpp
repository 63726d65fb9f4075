// Calls of users' functions, which are all inlined.
#include <fmt/core.h>

#include <algorithm>

#include "javascript/translator.hpp"

namespace cellwise::javascript {

Value Translator::call(const Node& node) {
  const Node* callee = node.children[0];
  const std::size_t height = flow_.height();
  if (callee->is(Syntax::sequence) && callee->list.size() == 2 &&
      callee->list[0]->is(Syntax::number)) {
    callee = callee->list[1];
  }
  if (!callee->is(Syntax::member) || callee->computed) {
    flow_.push(expression(*callee));
  } else if (const Node& holder = (*callee)[0], &name = (*callee)[1];
             holder.is(Syntax::identifier) && !find(holder.text) &&
             !global(holder.text, numbers_) && globals_->names.contains(name.text)) {
    // Bundlers write an imported `f` as `(0, module.f)`.
    flow_.push(flow_[globals_->names.at(name.text).slot]);
  } else if (holder.is(Syntax::new_) && name.text == "fill" && node.list.size() == 1) {
    return construct(holder, node.list[0]);
  } else {
    flow_.push(expression(holder));
    if (is_array(present(flow_[height]))) {
      push_all(node.list);
      Value result = array_method(name.text, height, node);
      flow_.trim(height);
      return result;
    }
    if (compound_of(present(flow_[height]))) return call_method(node, *callee);
    if (name.text == "call" || name.text == "apply") {
      return call_indirectly(node, name.text == "apply");
    }
    flow_.push(member(flow_.pop(), Text{name.text}, *callee));
  }
  if (node.list.size() == 1 && node.list[0]->is(Syntax::spread)) {
    const Value array = expression((*node.list[0])[0]);
    return call_spread(Nothing::undefined, flow_.pop(), array, node);
  }
  push_all(node.list);
  std::vector<Value> arguments = pop_to(height + 1);
  return call(flow_.pop(), std::move(arguments), node);
}

Value Translator::call_method(const Node& node, const Node& callee) {
  const std::size_t object = flow_.height() - 1;
  Value method = member(Value(flow_[object]), Text{callee[1].text}, callee);
  push_all(node.list);
  std::vector<Value> arguments = pop_to(object + 1);
  return call_on(flow_.pop(), std::move(method), std::move(arguments), node);
}

Value Translator::call_indirectly(const Node& node, bool spreads) {
  const std::size_t function = flow_.height() - 1;
  push_all(node.list);
  if (flow_.height() == function + 1) flow_.push(Nothing::undefined);
  std::vector<Value> arguments = pop_to(function + 2);
  const Value self = flow_.pop();
  if (spreads && !arguments.empty()) return call_spread(self, flow_.pop(), arguments[0], node);
  return call_on(self, flow_.pop(), std::move(arguments), node);
}

Value Translator::call_spread(const Value& self, const Value& callee, const Value& array,
                              const Node& node) {
  const Value& items = require_array(array);
  const bool is_extreme =
      callee == Value(Builtin{"Math", "min"}) || callee == Value(Builtin{"Math", "max"});
  if (!is_extreme || !compound_of(items, Form::view)) {
    return call_on(self, callee, arrays_.items(items, site(node, 3)), node);
  }
  const std::size_t best = flow_.push(call(callee, {}, node));
  for_each(node, flow_.push(items), [&](const Value& item, Number, Target) {
    Value better = call(callee, {flow_[best], item}, node);
    flow_[best] = std::move(better);
  });
  flow_.trim(best + 1);
  return flow_.pop();
}

Value Translator::call_on(const Value& self, Value callee, std::vector<Value> arguments,
                          const Node& node) {
  auto* closure = std::get_if<Closure>(&callee);
  if (!closure || closure->function->arrow || std::holds_alternative<Nothing>(self)) {
    return call(callee, std::move(arguments), node);
  }
  Value result;
  in_scope(closure->scope, [&] {
    declare("this", self);
    closure->scope = scope_;
    result = call(callee, std::move(arguments), node);
  });
  return result;
}

Value Translator::call(const Value& callee, std::vector<Value> arguments, const Node& node,
                       std::size_t count) {
  facts_.require_usable(callee);
  if (const auto* builtin = std::get_if<Builtin>(&callee)) {
    return call_builtin(*builtin, arguments, node);
  }
  const auto* closure = std::get_if<Closure>(&callee);
  if (!closure) {
    refuse(fmt::format("this is {}, not a function", describe(callee)), {}, ErrorCode::bad_type);
  }
  constexpr std::size_t other_uses_of_the_node = 8;
  return inline_function(*closure, std::move(arguments),
                         facts_.repetition(site(node, other_uses_of_the_node), count));
}

Value Translator::inline_function(const Closure& closure, std::vector<Value> arguments, Site site) {
  const Node& function = *closure.function;
  if (!function.is(Syntax::function) && !function.is(Syntax::declaration)) {
    expression(function);
    refuse("expected a function");
  }
  // A function may be entered again through its callback, as when one `some` holds another.
  std::vector<const Node*> callbacks;
  for (const Value& argument : arguments) {
    if (const auto* callback = std::get_if<Closure>(&argument)) {
      callbacks.push_back(callback->function);
    }
  }
  if (std::ranges::any_of(frames_, [&](const Frame& frame) {
        return frame.function == &function && frame.callbacks == callbacks;
      })) {
    refuse("recursion is not supported: this function calls itself, directly or through others",
           "write it as a loop");
  }
  const std::size_t result = flow_.push(Nothing::zero);
  flow_.enclose([&](Target end) {
    frames_.push_back({&function, site, result, end, callbacks});
    in_scope(closure.scope, [&] {
      const std::size_t first = flow_.height();
      for (Value& argument : arguments) flow_.push(std::move(argument));
      bind_parameters(closure, first, arguments.size());
      const Node& body = function[0];
      if (body.is(Syntax::block)) {
        hoist_vars(body);
        hoist_block(body.list);
        // An added function may share its name with the one that calls it, and then it wins.
        const Node* name =
            function.is(Syntax::function) && !closure.definition ? function.children[1] : nullptr;
        if (name && !scope_->names.contains(name->text)) declare(name->text, closure);
        flow_.enclose([&](Target no_return) { statements(body.list, no_return); });
      }
      flow_.proceed([&] {
        Value value = body.is(Syntax::block) ? no_value(numbers_) : expression(body);
        flow_[result] = std::move(value);
        flow_.jump(end);
      });
    });
    frames_.pop_back();
  });
  Value value = flow_.pop();
  if (const Definition* definition = closure.definition) {
    value = as_declared(value, definition->result_width, facts_.site(site, nullptr));
    if (definition->map >= 0) {
      // A copy, which a later write to the vector does not reach.
      const Compound* array = compound_of(present(value));
      const bool is_local = array && (array->form == Form::list || array->is_local);
      Value recorded =
          is_local ? make({.tag = numbers_.token(0), .parts = arrays_.items(present(value), site)})
                   : value;
      flow_[first_map_ + definition->map] = std::move(recorded);
    }
  }
  return value;
}

void Translator::bind_parameters(const Closure& closure, std::size_t first, std::size_t count) {
  const Node& function = *closure.function;
  const auto from = [&](std::size_t position, const Node& node, std::size_t ordinal) {
    std::vector<Value> rest;
    for (std::size_t i = position; i < count; ++i) rest.push_back(flow_[first + i]);
    return arrays_.list(site(node, ordinal), std::move(rest));
  };
  if (!function.arrow && function.script->mentions_arguments()) {
    declare("arguments", from(0, function, 1));
  }
  for (const Node* parameter : function.list)
    declare_pattern(*parameter, Nothing::undefined, false);

  for (std::size_t i = 0; i < function.list.size(); ++i) {
    const Node& parameter = *function.list[i];
    const Definition* declared = closure.definition;
    if (parameter.is(Syntax::spread)) {
      destructure(parameter[0], from(i, parameter, 0), true);
    } else if (i < count) {
      const int width =
          declared && i < declared->parameter_widths.size() ? declared->parameter_widths[i] : 0;
      destructure(parameter, as_declared(Value(flow_[first + i]), width, site(parameter, 3)), true);
    } else {
      const std::string problem =
          fmt::format("argument {}{} was not passed", i + 1,
                      parameter.is(Syntax::identifier) ? ", `" + parameter.text + "`," : "");
      destructure(parameter, make(Unusable{.problem = problem, .is_undefined = true}), true);
    }
  }
}

Value Translator::as_declared(const Value& value, int width, Site site) {
  const Compound* row = compound_of(value, Form::view);
  if (width == 0 || !row || row->is_local || std::ssize(row->parts) != row->rank - 1) return value;
  Compound vector = *row;
  vector.width = width;
  return arrays_.resolve(make(std::move(vector)), site);
}

}  // namespace cellwise::javascript
