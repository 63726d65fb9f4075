// The parts of JavaScript's library that a kernel can call. Math is in math.cpp.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/random.hpp"
#include "javascript/limits.hpp"
#include "javascript/translator.hpp"

namespace cellwise::javascript {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

std::optional<Element> typed_array(std::string_view name) {
  static const std::unordered_map<std::string_view, Element> elements{
      {"Int8Array", {Type::i8}},
      {"Int16Array", {Type::i16}},
      {"Int32Array", {Type::i32}},
      {"Uint8Array", {Type::u8}},
      {"Uint16Array", {Type::u16}},
      {"Uint32Array", {Type::u32}},
      {"Float32Array", {Type::f32}},
      {"Float64Array", {Type::f64}},
      {"Uint8ClampedArray", {Type::u8, true}},
  };
  const auto found = elements.find(name);
  return found == elements.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Op> scatter_operation(const Builtin& builtin) {
  const bool is_scatter = builtin.object == "this.scatter";
  if (!is_scatter && builtin.object != "Atomics") return std::nullopt;
  if (builtin.member == "add" || builtin.member == "sub") return Op::add;
  if (is_scatter && builtin.member == "min") return Op::min;
  if (is_scatter && builtin.member == "max") return Op::max;
  return std::nullopt;
}

Value argument_or_undefined(const std::vector<Value>& arguments, std::size_t position) {
  return position < arguments.size() ? arguments[position] : Nothing::undefined;
}

}  // namespace

std::optional<Value> Translator::global(std::string_view name, const Numbers& numbers) {
  if (name == "undefined") return Nothing::undefined;
  if (name == "Infinity") return numbers.constant(infinity);
  if (name == "NaN") return numbers.constant(std::numeric_limits<double>::quiet_NaN());
  if (name == "isNaN" || name == "isFinite") return Builtin{"globalThis", name};
  if (name == "Math" || name == "Number" || name == "Boolean" || name == "Array" ||
      name == "Atomics" || typed_array(name)) {
    return Builtin{name};
  }
  // What Babel and TypeScript turn the `this` of an arrow function into.
  if (name.starts_with("_this") && name.find_first_not_of("_0123456789", 5) == name.npos) {
    return Builtin{"this"};
  }
  return std::nullopt;
}

Number Translator::random() {
  is_random_ = true;
  const Expr draws = std::get<Number>(flow_[draws_]).expr;
  flow_[draws_] = Number{Category::token, draws + 1};
  const Expr seed = builder_.argument(static_cast<int>(scalars_.size()), Type::u64);
  const Expr bits = ir::random_bits(seed, draws.to(Type::u32));
  return numbers_.from(ir::random_fraction(bits, variant_.fraction));
}

Value Translator::call_builtin(const Builtin& builtin, const std::vector<Value>& arguments,
                               const Node& node) {
  const auto [object, name] = builtin;
  const Value first = argument_or_undefined(arguments, 0);
  if (object == "Math") {
    if (name == "random") return random();
    std::vector<Number> operands;
    for (const Value& argument : arguments) operands.push_back(number(argument));
    if (const auto result = numbers_.math_function(name, std::move(operands))) return *result;
  } else if (object == "this" && name == "color") {
    std::vector<Number> channels;
    if (arguments.size() == 1) channels = components(first, 0);
    for (std::size_t i = 0; arguments.size() > 1 && i < std::min<std::size_t>(arguments.size(), 4);
         ++i) {
      channels.push_back(number(arguments[i]));
    }
    if (channels.size() < 3) refuse("`this.color` takes red, green, blue and, if you like, alpha");
    channels.resize(4, numbers_.constant(1));
    flow_[color_] = make({.tag = numbers_.token(0), .parts = {channels.begin(), channels.end()}});
    return Nothing::undefined;
  } else if (const std::optional<Op> op = scatter_operation(builtin)) {
    if (arguments.size() != 3) refuse(describe(builtin) + " takes an array, an index and a value");
    const Number value = *numbers_.unary(name == "sub" ? "-" : "+", number(arguments[2]));
    arrays_.scatter(*op, require_array(first), number(arguments[1]), value);
    return make(Unusable{"a scatter gives no value, since the order of cells is not defined"});
  } else if (object == "Boolean" && name.empty()) {
    return Numbers::boolean(truth(first));
  } else if (object == "Number" || object == "globalThis") {
    const Number x = *numbers_.unary("+", number(first));
    // Unlike the global functions, those of `Number` convert nothing.
    const auto answer = [&](Expr holds) {
      return Numbers::boolean(object == "Number" ? holds & has_type(first, "number") : holds);
    };
    const Expr is_finite = builder_.apply(Op::abs, {x.expr}) < infinity;
    if (name.empty()) return x;
    if (name == "isNaN") return answer(unequal(x.expr, x.expr));
    if (name == "isFinite") return answer(is_finite);
    if (name == "isInteger") {
      return answer(is_finite & equal(builder_.apply(Op::trunc, {x.expr}), x.expr));
    }
  } else if (object == "Array" || typed_array(object)) {
    const std::optional<Element> element = typed_array(object);
    if (name == "isArray") return numbers_.boolean(is_array(present(first)));
    if (name == "from") return array_from(arguments, element, node);
    if (name.empty() && !element && arguments.size() == 1 && !is_array(first)) {
      return arrays_.filled(site(node), known_count(first), Nothing::undefined, element);
    }
    if (name == "of" || (name.empty() && !element))
      return arrays_.list(site(node), arguments, element);
  }
  refuse(fmt::format("a kernel cannot call {}", describe(builtin)));
}

std::size_t Translator::known_count(const Value& value) {
  const std::optional<double> count = number(value).constant();
  if (!count) {
    refuse("the length of a local array must be known before the kernel runs",
           "use a literal, or a number in `constants`");
  }
  if (!(*count >= 0 && *count <= limits::local_elements) || *count != std::trunc(*count)) {
    refuse(fmt::format("a local array holds from 0 to {} elements, not {}", limits::local_elements,
                       *count),
           {}, ErrorCode::limit_exceeded);
  }
  return static_cast<std::size_t>(*count);
}

Value Translator::construct(const Node& node, const Node* filling) {
  const Value callee = expression(node[0]);
  const auto* builtin = std::get_if<Builtin>(&callee);
  const std::optional<Element> element = builtin ? typed_array(builtin->object) : std::nullopt;
  if (!builtin || !builtin->member.empty() || (!element && builtin->object != "Array")) {
    refuse("in a kernel `new` makes only arrays and typed arrays");
  }
  const std::size_t height = flow_.height();
  push_all(node.list);
  const Value item = filling ? expression(*filling) : Nothing::undefined;
  const std::vector<Value> arguments = pop_to(height);
  if (arguments.size() == 1 && !is_array(arguments[0])) {
    const Value initial = element && !filling ? numbers_.constant(0) : item;
    return arrays_.filled(site(node), known_count(arguments[0]), initial, element);
  }
  std::vector<Value> items = element && !arguments.empty()
                                 ? arrays_.items(require_array(arguments[0]), site(node, 2))
                                 : arguments;
  if (filling) std::ranges::fill(items, item);
  return arrays_.list(site(node), std::move(items), element);
}

Value Translator::array_from(std::vector<Value> arguments, std::optional<Element> element,
                             const Node& node) {
  arguments.resize(2);
  const Compound* record = compound_of(arguments[0], Form::record);
  const std::size_t source = flow_.push(arguments[0]);
  const std::size_t height = flow_.height();
  const std::vector<Value> items =
      record ? std::vector<Value>(known_count(field(*record, "length", node)))
             : arrays_.items(require_array(arguments[0]), site(node, 2));
  for (const Value& item : items) flow_.push(item);
  for (std::size_t i = 0; i < items.size() && arguments[1] != Value(Nothing::undefined); ++i) {
    const Number index = numbers_.constant(static_cast<double>(i));
    const Value array = flow_[source];  // The callback may have changed it.
    const Value item =
        record ? items[i]
               : arrays_.settle(arrays_.subscript(require_array(array), index), site(node, 2));
    Value mapped = call(arguments[1], {item, index, array}, node, i);
    flow_[height + i] = std::move(mapped);
  }
  std::vector<Value> elements = pop_to(height);
  flow_.trim(source);
  return arrays_.list(site(node), std::move(elements), element);
}

Value Translator::array_method(std::string_view name, std::size_t slot, const Node& node) {
  const std::size_t count = flow_.height() - slot - 1;
  const auto argument = [&](std::size_t i) { return i < count ? flow_[slot + 1 + i] : Value(); };
  const auto array = [&] { return Value(require_array(flow_[slot])); };
  const std::optional<Element> element = compound_of(array())->element;
  if (name == "fill" && count == 1) {
    arrays_.fill(array(), argument(0));
    return array();
  }
  if (name == "push") {
    for (std::size_t i = 0; i < count; ++i) {
      arrays_.assign(array(), arrays_.length(*compound_of(array())), argument(i));
    }
    return arrays_.length(*compound_of(array()));
  }
  if (name == "map" && count == 1) return array_from({array(), argument(0)}, element, node);
  if (name == "concat" || name == "slice") {
    std::vector<Value> items = arrays_.items(array(), site(node, 2));
    for (std::size_t i = 0; i < count && name == "concat"; ++i) {
      const Value more = argument(i);
      for (Value& item : is_array(more) ? arrays_.items(more, site(node, 3)) : std::vector{more}) {
        items.push_back(std::move(item));
      }
    }
    const auto length = static_cast<double>(items.size());
    const auto bound = [&](std::size_t i) {
      const double given = number(argument(i)).constant().value_or(infinity);
      if (!std::isfinite(given))
        refuse("the bounds of a slice must be known before the kernel runs");
      return static_cast<std::ptrdiff_t>(std::clamp(std::trunc(given) + (given <= -1 ? length : 0),
                                                    0.0, static_cast<double>(items.size())));
    };
    if (name == "slice" && count > 1) items.resize(bound(1));
    if (name == "slice" && count > 0) items.erase(items.begin(), items.begin() + bound(0));
    return arrays_.list(site(node), std::move(items), element);
  }
  if ((name == "forEach" && count == 1) || (name == "reduce" && count == 2)) {
    for_each(node, slot, [&](const Value& item, Number index, Target) {
      if (name == "forEach") {
        call(argument(0), {item, index, array()}, node);
      } else {
        Value next = call(argument(0), {argument(1), item, index, array()}, node);
        flow_[slot + 2] = std::move(next);
      }
    });
    return argument(1);
  }
  // The rest are written in JavaScript, and come with the program.
  const auto written = globals_->names.find(fmt::format("Array.{}", name));
  const Value method = written == globals_->names.end() ? Value() : flow_[written->second.slot];
  const auto* closure = std::get_if<Closure>(&method);
  if (closure && closure->function->list.size() == count + 1) {
    return call(method, pop_to(slot), node);
  }
  refuse(fmt::format("a kernel cannot call `{}` on an array in this way", name),
         "write a loop, or use a method as the manual's page on JavaScript kernels lists it");
}

}  // namespace cellwise::javascript
