#include "runtime/skeleton.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "ir/rewriter.hpp"
#include "ir/text.hpp"
#include "runtime/lru_cache.hpp"

namespace cellwise::runtime {
namespace {

using ir::Op;
using ir::ValueId;

/// Sixteen elements are the widest access that any back end proves aligned.
constexpr int most_fixed_bits = 4;

/// Whether a back end needs the operand to be a constant, to unroll or to keep values in registers.
bool shapes_code(const ir::Function& program, const ir::Node& node, std::size_t operand) {
  if (node.op == Op::loop) return node.flags.unrolled && operand == 0;
  if (node.op == Op::shuffle) return operand == 1;
  return node.memory != ir::MemoryId::none && program[node.memory].role == ir::Role::local &&
         operand + 1 == node.operands.size();
}

/// Calls `visit(use, value, is_hole)` for each use of a constant, in a fixed order.
template <class Visit>
void each_constant_use(ir::Function& program, ir::RegionId region, const Visit& visit) {
  const auto consider = [&](ValueId& use, bool may_lift) {
    if (const auto value = program.constant(use)) {
      visit(use, *value, may_lift && value->type != Type::boolean);
    }
  };
  for (const ir::NodeId id : program[region].nodes) {
    ir::Node& node = program.nodes[at(id)];
    for (std::size_t operand = 0; operand < node.operands.size(); ++operand) {
      consider(node.operands[operand], !shapes_code(program, node, operand));
    }
    for (const ir::RegionId nested : node.regions) each_constant_use(program, nested, visit);
  }
  for (ValueId& use : program.regions[at(region)].yields) consider(use, true);
}

/// Copies a program in which the lifted holes use arguments, and restores their fixed bits.
class ArgumentScaler : public ir::Rewriter {
 public:
  ArgumentScaler(const ir::Function& source, ir::Builder& builder, const Lifting& lifting,
                 int first)
      : Rewriter(source, builder), lifting_(lifting), first_(first) {}

 private:
  ir::Exprs rewrite(const ir::Node& node) override {
    ir::Exprs results = copy(node);
    if (node.op != Op::argument || node.immediate < first_) return results;
    const Lifting::Argument& argument = lifting_.arguments[node.immediate - first_];
    if (argument.fixed_bits == 0) return results;
    return {results[0] * (1 << argument.fixed_bits) + argument.low_bits};
  }

  const Lifting& lifting_;
  int first_;
};

}  // namespace

Lifting Lifting::covering(std::span<const Constants> samples) {
  Lifting lifting;
  std::map<std::pair<Type, std::vector<std::uint64_t>>, int> by_history;
  for (std::size_t hole = 0; hole < samples.front().size(); ++hole) {
    const Scalar first = samples.front()[hole];
    std::vector<std::uint64_t> history;
    std::uint64_t differing = 0;
    for (const Constants& sample : samples) {
      history.push_back(sample[hole].bits);
      differing |= sample[hole].bits ^ first.bits;
    }
    if (differing == 0) {
      lifting.argument_of.push_back(-1);
      continue;
    }
    const auto [found, added] = by_history.try_emplace({first.type, std::move(history)},
                                                       static_cast<int>(lifting.arguments.size()));
    lifting.argument_of.push_back(found->second);
    if (!added) continue;
    // Only 0, 2 or 4 bits are fixed, so that a stream of sizes settles in few steps.
    const int fixed =
        is_integer(first.type) ? std::min(std::countr_zero(differing), most_fixed_bits) & ~1 : 0;
    lifting.arguments.push_back({hole, fixed, first.bits & ((1U << fixed) - 1)});
  }
  return lifting;
}

std::vector<std::uint64_t> Lifting::values(const Constants& constants) const {
  std::vector<std::uint64_t> values;
  for (const Argument& argument : arguments) {
    const auto [type, bits] = constants[argument.hole];
    values.push_back(is_signed(type) ? static_cast<std::int64_t>(bits) >> argument.fixed_bits
                                     : bits >> argument.fixed_bits);
  }
  return values;
}

std::string print_without_sizes(ir::Function program) {
  program.grid->groups = 1;
  for (ir::Memory& memory : program.memories) {
    if (memory.is_global()) memory.shape = memory.strides = {1};
  }
  return ir::print(program);
}

Skeleton::Skeleton(ir::Function program) : program_(std::move(program)) {
  int slot = 0;
  for (ir::Memory& memory : program_.memories) {
    if (memory.is_global()) memory.slot = slot++;
  }
  for (ir::Node& node : program_.nodes) {
    if (node.op != Op::argument) continue;
    const auto position = std::ranges::find(scalar_slots_, node.immediate) - scalar_slots_.begin();
    if (position == std::ssize(scalar_slots_)) scalar_slots_.push_back(node.immediate);
    node.immediate = position;
  }

  std::string kept;
  each_constant_use(program_, ir::RegionId::body, [&](ValueId, Scalar value, bool is_hole) {
    if (is_hole) {
      constants_.push_back(value);
    } else {
      append_bytes(kept, value.bits);
    }
  });

  ir::Function blank = program_;
  for (ir::Node& node : blank.nodes) {
    if (node.op == Op::constant) node.immediate = 0;
  }
  text_ = print_without_sizes(std::move(blank)) + kept;
}

ir::Function Skeleton::lifted(const Lifting& lifting) const {
  // The arguments are patched into a draft, and copying it puts its nodes back in order.
  ir::Function draft = program_;
  const int first_slot = static_cast<int>(scalar_slots_.size());
  const std::size_t first_value = draft.values.size();
  std::vector<ir::NodeId>& body = draft.regions.front().nodes;
  for (std::size_t index = 0; index < lifting.arguments.size(); ++index) {
    const auto node = static_cast<ir::NodeId>(draft.nodes.size());
    draft.nodes.push_back({.op = Op::argument,
                           .immediate = first_slot + static_cast<int>(index),
                           .results = {static_cast<ValueId>(first_value + index)}});
    draft.values.push_back(
        {constants_[lifting.arguments[index].hole].type, node, ir::RegionId::body, 0});
    body.insert(body.begin() + static_cast<int>(index), node);
  }
  std::size_t hole = 0;
  each_constant_use(draft, ir::RegionId::body, [&](ValueId& use, Scalar, bool is_hole) {
    const int argument = is_hole ? lifting.argument_of[hole++] : -1;
    if (argument >= 0) use = static_cast<ValueId>(first_value + argument);
  });

  ir::Builder builder = ir::Builder::like(draft);
  ArgumentScaler(draft, builder, lifting, first_slot).run();
  return builder.finish();
}

}  // namespace cellwise::runtime
