#include "passes/pipeline.hpp"

#include <utility>

#include "passes/algorithms.hpp"
#include "passes/dead_code.hpp"
#include "passes/pass.hpp"
#include "passes/scalar.hpp"

namespace cellwise::passes {
namespace {

using ir::Function;

/// Applies the passes from left to right.
template <class... Passes>
Function through(Function function, Passes... passes) {
  ((function = passes(std::move(function))), ...);
  return function;
}

Function clean(const Function& function) {
  return through(simplify(function), simplify_control, remove_dead_code);
}

/// Runs `pass`, and `then` only if that changed the function.
template <class Pass, class Then>
auto if_changed(Pass pass, Then then) {
  return [=](Function function) {
    // A pass with nothing to do hands back the very function that it was given.
    const ir::Node* nodes = function.nodes.data();
    function = pass(std::move(function));
    return function.nodes.data() == nodes ? std::move(function) : then(std::move(function));
  };
}

Function narrow_and_clean(Function function) {
  return through(std::move(function), remove_dead_code, narrow, clean);
}

Function shape_loops(Function function) {
  return through(std::move(function), hoist, if_changed(close_inductions, clean),
                 if_changed(tighten_loops, narrow_and_clean));
}

Function optimize(Function step) {
  const auto flatten = if_changed(flatten_branches, clean);
  const auto after_unrolling = [&](const Function& unrolled) {
    return through(clean(unrolled), if_changed(promote_locals, narrow_and_clean), flatten, hoist);
  };
  return through(std::move(step), promote_locals, narrow_and_clean, flatten, shape_loops,
                 if_changed(unroll, after_unrolling), remove_dead_code);
}

std::vector<plan::Buffer> buffers_of(const Function& canonical, const plan::Signature& signature) {
  std::vector<plan::Buffer> buffers;
  for (const plan::Layout& layout : signature.arrays) {
    buffers.push_back({.kind = plan::Buffer::Kind::external, .shape = layout.shape});
  }
  for (const ir::Memory& memory : canonical.memories) {
    if (memory.is_global()) buffers.at(memory.slot).type = memory.type;
  }
  return buffers;
}

}  // namespace

Function canonicalize(const Function& source) {
  const auto prune = [](Function function) {
    return through(std::move(function), simplify_control, remove_dead_code);
  };
  return through(source, promote_locals, prune, count_loops, remove_dead_code,
                 if_changed(drop_guards, prune), unroll_for_constants, choose_arithmetic,
                 remove_dead_code, fuse_multiply_adds, remove_dead_code);
}

plan::Plan lower(const Function& canonical, const plan::Signature& signature) {
  plan::Plan plan{.buffers = buffers_of(canonical, signature)};
  const ir::Memory status = plan.add_buffer(plan::Buffer::Kind::status, Type::i64,
                                            {plan::Status::words}, ir::Role::target);
  Function step = lower_accesses(drop_guards(specialize(canonical, signature)), status);
  step = lower_checks(std::move(step), status, signature);
  step = optimize(lower_guards(std::move(step), status));

  const auto is_status = [&](const ir::Memory& memory) {
    return memory.is_global() && memory.slot == status.slot;
  };
  const auto reports = [&](const ir::Node& node) {
    return node.memory != ir::MemoryId::none && is_status(step[node.memory]);
  };
  if (std::ranges::none_of(step.nodes, reports)) {
    plan.buffers.pop_back();
    ir::Builder builder(step);
    for (const ir::Memory& memory : step.memories) {
      if (memory.is_global() && !is_status(memory)) builder.declare(memory);
    }
    ir::Rewriter(step, builder).run();
    step = builder.finish();
  }
  plan.steps.push_back({std::move(step), plan::Map{}});
  return plan;
}

plan::Plan make_plan(const Function& canonical, const plan::Signature& signature,
                     const plan::Capabilities& device) {
  plan::Plan plan = lower(canonical, signature);
  find_algorithms(plan, device);
  return plan;
}

Function tidy(const Function& function) {
  Function tidied = through(function, promote_locals, remove_dead_code, narrow, clean);
  // A back end moves a program's invariants itself, and weighs the registers that this takes.
  return tidied.grid ? tidied : hoist(std::move(tidied));
}

Function tidy(const Function& program, const plan::Capabilities& device) {
  // A CPU's back end does better with the division itself: it finds neighbouring lanes in one row.
  return device.is_cpu() ? tidy(program) : divide_by_multiplying(tidy(program));
}

}  // namespace cellwise::passes
