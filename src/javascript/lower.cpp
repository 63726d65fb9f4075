#include "javascript/lower.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "javascript/translator.hpp"

namespace cellwise::javascript {
namespace {

/// Makes one attempt. It has succeeded if it learned no new fact on the way.
bool attempt(const Program& program, const Variant& variant, Facts& facts, ir::Builder& builder,
             const std::function<void(Translator&)>& action) {
  facts.left_garbage = false;
  Translator translator(program, variant, facts, builder);
  try {
    action(translator);
    return !facts.left_garbage;
  } catch (const Restart&) {
    return false;
  } catch (const Refusal& refusal) {
    throw translator.explain(refusal);
  }
}

/// Colours are clamped to 0..1, NaN being 0, and bytes round to nearest.
Number shade(const Numbers& numbers, Number channel, Type type) {
  ir::Builder& builder = numbers.builder;
  const Expr value = numbers.as(channel, Category::fraction);
  const Expr clamped =
      builder.select(value > 0, minimum(value, 1), builder.constant(value.type(), 0));
  return numbers.from(is_float(type) ? clamped : (clamped * 255 + 0.5).to(Type::u8));
}

Lowered emit_kernel(Translator& translator, const Variant& variant) {
  const Numbers& numbers = translator.numbers();
  ir::Builder& builder = numbers.builder;
  Translator::Results results = translator.run();

  Lowered lowered;
  lowered.scalars = translator.scalars();
  if (translator.is_random()) {
    lowered.seed_slot = static_cast<int>(lowered.scalars.size());
    lowered.scalars.push_back(Type::u64);
  }
  for (const ir::Memory& memory : builder.function().memories) {
    if (memory.role == ir::Role::target) lowered.targets.push_back(memory.slot);
  }
  const auto emit = [&](std::vector<Number> values, int map) {
    if (values.empty()) values.push_back(numbers.constant(0));
    const int width = static_cast<int>(values.size());
    const ir::MemoryId memory = builder.declare(
        {.name = "result",
         .role = ir::Role::output,
         .type = variant.output.type,
         .slot = translator.array_count() + static_cast<int>(lowered.outputs.size()),
         .shape = width > 1 ? Shape{width} : Shape{}});
    for (int i = 0; i < width; ++i) {
      builder.result(memory, translator.to_output(values[i], variant.output), i);
    }
    lowered.outputs.push_back({map, variant.output.type, width});
    if (map < 0) lowered.return_type = width > 1 ? fmt::format("Array({})", width) : "Number";
  };

  if (variant.graphical) {
    results.color.resize(4, numbers.constant(0));
    for (Number& channel : results.color) channel = shade(numbers, channel, variant.output.type);
    emit(results.color, -1);

  } else if (results.returned.size() == 1 && results.returned[0].category == Category::boolean) {
    refuse("a kernel cannot return a boolean", "write `return test ? 1 : 0`", ErrorCode::bad_type);
  } else if (!results.returned.empty() || lowered.targets.empty()) {
    emit(results.returned, -1);
  }
  for (int map = 0; map < std::ssize(results.maps); ++map) emit(results.maps[map], map);
  return lowered;
}

Expr emit_operator(Translator& translator, Expr left, Expr right) {
  const std::vector<Number> returned = translator.run({left, right}).returned;
  if (returned.size() != 1) refuse("an operator must return one number", {}, ErrorCode::bad_type);
  return translator.to_output(returned[0], {left.type()});
}

bool depends_on_cell(const ir::Function& function) {
  return std::ranges::any_of(function.nodes, [](const ir::Node& node) {
    return node.op == Op::cell || node.op == Op::extent;
  });
}

}  // namespace

Lowered lower(const Request& request) {
  const Program program = decode_program(request.program);
  const Variant variant = decode_variant(request.variant);
  Facts facts;
  for (;;) {
    ir::Builder builder({.name = program.kernel.function->location.file,
                         .math = variant.math,
                         .boundary = variant.boundary,
                         .warns_past_edge = variant.warns_past_edge});
    Lowered lowered;
    if (attempt(program, variant, facts, builder,
                [&](Translator& translator) { lowered = emit_kernel(translator, variant); })) {
      lowered.function = builder.finish();
      return lowered;
    }
  }
}

struct BinaryOperator::Parsed {
  Program program;
  Variant variant;
};

BinaryOperator::BinaryOperator(const Request& request)
    : parsed_(std::make_shared<const Parsed>(
          Parsed{decode_program(request.program), decode_variant(request.variant)})) {}

Expr BinaryOperator::operator()(Expr left, Expr right) const {
  const Program& program = parsed_->program;
  Variant variant = parsed_->variant;
  if (left.type() == Type::f64) variant.fraction = Type::f64;

  // The facts are learned elsewhere, since the caller's function cannot be started again.
  Facts facts;
  for (bool settled = false; !settled;) {
    ir::Builder scratch({.boundary = left.builder->header().boundary});
    settled = attempt(program, variant, facts, scratch, [&](Translator& translator) {
      emit_operator(translator, scratch.argument(0, left.type()),
                    scratch.argument(1, right.type()));
      if (depends_on_cell(scratch.function()) || translator.array_count() > 0 ||
          !translator.scalars().empty()) {
        refuse("an operator can use only its two operands and constant numbers");
      }
    });
  }
  Expr result;
  const Location location = left.builder->location;
  attempt(program, variant, facts, *left.builder,
          [&](Translator& translator) { result = emit_operator(translator, left, right); });
  if (!result.defined()) throw Error(ErrorCode::internal, "an operator's types did not settle");
  left.builder->location = location;
  return result;
}

}  // namespace cellwise::javascript
