// The outermost call: what a kernel is given, and what it gives.
#include <fmt/core.h>

#include <exception>

#include "javascript/limits.hpp"
#include "javascript/translator.hpp"

namespace cellwise::javascript {
namespace {

std::string parameter_name(const Node& function, std::size_t position) {
  const Node* parameter = position < function.list.size() ? function.list[position] : nullptr;
  if (parameter && parameter->is(Syntax::assignment)) parameter = parameter->children[0];
  return parameter && parameter->is(Syntax::identifier) ? parameter->text
                                                        : fmt::format("argument {}", position + 1);
}

}  // namespace

Translator::Translator(const Program& program, const Variant& variant, Facts& facts,
                       ir::Builder& builder)
    : program_(program),
      variant_(variant),
      facts_(facts),
      builder_(builder),
      numbers_(builder, variant.fraction),
      joins_(numbers_, [this](const Compound& row) { return arrays_.read(row); }),
      flow_(numbers_, joins_, facts, variant.loop_cap),
      arrays_(numbers_, joins_, flow_, facts),
      current_(program.kernel.function),
      draws_(flow_.push(numbers_.token(0))),
      color_(flow_.push(Nothing::zero)) {}

Translator::Visit::Visit(Translator& translator, const Node& node)
    : translator_(translator), outer_(translator.current_) {
  translator.current_ = &node;
  translator.builder_.location = node.location;
  translator.facts_.spend(1);
  if (++translator.depth_ > limits::nesting) {
    refuse(
        fmt::format("the code is nested more than {} deep, counting through calls and early exits",
                    limits::nesting),
        {}, ErrorCode::limit_exceeded);
  }
  if (translator.builder_.function().nodes.size() > limits::operations) {
    refuse(fmt::format("the kernel is too large: with its calls inlined it passes {} operations",
                       limits::operations),
           "use loops in place of repeated code, or split the kernel", ErrorCode::limit_exceeded);
  }
}

Translator::Visit::~Visit() {
  if (std::uncaught_exceptions() > 0) return;
  --translator_.depth_;
  translator_.current_ = outer_;
  translator_.builder_.location = outer_->location;
}

Error Translator::explain(const Refusal& refusal) const {
  Error error(refusal.code, refusal.problem + "\n" + current_->script->excerpt(current_->location),
              current_->location);
  return refusal.fix.empty() ? error : std::move(error).fix(refusal.fix);
}

Site Translator::site(const Node& node, std::size_t ordinal) {
  return facts_.site(frames_.back().site, &node, ordinal);
}

Value Translator::bind_kind(const Kind& kind, const std::string& name) {
  facts_.spend(1 + kind.parts.size() * kind.parts.size() / 256);
  const Site site = facts_.site({}, nullptr, bound_kinds_++);
  switch (kind.tag) {
    case Kind::array: return arrays_.bind(site, kind, name, array_count_++);
    case Kind::unusable:
      return make(Unusable{.problem = fmt::format("`{}` is {}", name, kind.what),
                           .fix = "a kernel can use numbers, booleans, arrays and plain objects",
                           .is_undefined = kind.what == "undefined"});
    case Kind::list: {
      std::vector<Value> items;
      for (const Kind& item : kind.parts) items.push_back(bind_kind(item, name));
      return Arrays::as_argument(arrays_.list(site, std::move(items)));
    }
    case Kind::object: {
      Value record = arrays_.record(site);
      for (const Kind& part : kind.parts) {
        record = Arrays::with_field(record, part.name, bind_kind(part, name + "." + part.name));
      }
      return Arrays::as_argument(record);
    }
    default: break;
  }
  if (kind.value) {
    if (kind.tag == Kind::boolean) return numbers_.boolean(*kind.value != 0);
    return numbers_.constant(*kind.value);
  }
  const Category category = kind.tag == Kind::boolean ? Category::boolean
                            : kind.tag == Kind::whole ? Category::whole
                                                      : Category::fraction;
  scalars_.push_back(numbers_.type_of(category));
  return Number{category,
                builder_.argument(static_cast<int>(scalars_.size()) - 1, scalars_.back())};
}

std::vector<Number> Translator::components(const Value& value, int declared_width) {
  if (present(value) == Value(Nothing::zero)) return {};
  const Value given = as_declared(present(value), declared_width, site(*current_, 1));
  const Value resolved = arrays_.resolve(given, site(*current_, 2));
  const Compound* array = is_array(resolved) ? compound_of(resolved) : nullptr;
  if (!array) return {number(resolved)};
  const double width = arrays_.length(*array).constant().value_or(0);
  if (width < 2 || width > 4) {
    refuse(fmt::format("a cell can hold a number or an array of 2 to 4 numbers, not {}",
                       describe(resolved)),
           "return one element, or declare a vector argument, as in `argumentTypes: ['Array(3)']`",
           ErrorCode::bad_type);
  }
  std::vector<Number> numbers;
  for (const Value& item : arrays_.items(resolved, site(*current_, 3))) {
    if (compound_of(present(item), Form::list)) {
      refuse("a cell can hold a number or an array of 2 to 4 numbers, not a matrix",
             "return one row or one element", ErrorCode::bad_type);
    }
    numbers.push_back(number(item));
  }
  return numbers;
}

Translator::Results Translator::run(const ir::Exprs& operands) {
  const Definition& kernel = program_.kernel;
  builder_.location = kernel.function->location;
  first_map_ = flow_.height();
  for (std::size_t i = 0; i < program_.maps.size(); ++i) flow_.push(Nothing::zero);

  std::vector<Value> arguments;
  for (const Kind& kind : variant_.arguments) {
    arguments.push_back(bind_kind(kind, parameter_name(*kernel.function, arguments.size())));
  }
  for (const Expr operand : operands) arguments.emplace_back(numbers_.from(operand));
  constants_ = bind_kind(variant_.constants, "this.constants");

  Results results;
  in_scope(nullptr, [&] {
    globals_ = scope_;
    const auto define = [&](const Definition& each) {
      declare(each.name, Closure{each.function, scope_, &each});
    };
    define(kernel);
    for (const Definition& function : program_.functions) define(function);
    for (const Definition& map : program_.maps) define(map);
    for (const Node* statement : program_.library) hoist_vars(*statement);
    hoist_block(program_.library);
    statements(program_.library, {});

    const Value returned = inline_function({kernel.function, scope_, &kernel}, std::move(arguments),
                                           site(*kernel.function));
    if (!variant_.graphical) results.returned = components(returned, kernel.result_width);
  });
  results.color = components(Value(flow_[color_]), 0);
  for (std::size_t i = 0; i < program_.maps.size(); ++i) {
    current_ = program_.maps[i].function;
    results.maps.push_back(components(Value(flow_[first_map_ + i]), 0));
  }
  current_ = kernel.function;
  return results;
}

Expr Translator::to_output(Number number, Element element) {
  return arrays_.unless_overrun(numbers_.to_element(number, element));
}

}  // namespace cellwise::javascript
