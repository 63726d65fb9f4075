#include "codegen/cpu/variance.hpp"

#include <algorithm>

namespace cellwise::codegen::cpu {

using ir::Op;

Variance::Variance(const ir::Function& program)
    : program_(program), varies_(program.values.size()), diverges_(program.nodes.size()) {
  if (program.grid->threads == 1) return;
  while (changed_) {
    changed_ = false;
    visit(ir::RegionId::body, nullptr, false);
  }
}

void Variance::mark(ir::ValueId value, bool varying) {
  if (!varying || varies(value)) return;
  varies_[ir::at(value)] = true;
  changed_ = true;
}

void Variance::mark_divergent(const ir::Node& loop) {
  diverges_[ir::at(program_.id_of(loop))] = true;
  for (const ir::ValueId result : loop.results) mark(result, true);
}

void Variance::visit_loop(const ir::Node& loop) {
  const ir::Region& body = program_[loop.regions[0]];
  if (varies(loop.operands[0])) mark_divergent(loop);
  for (std::size_t i = 0; i < loop.results.size(); ++i) {
    mark(body.parameters[i + 1], varies(loop.operands[i + 1]) || varies(body.yields[i]));
    mark(loop.results[i], varies(body.parameters[i + 1]));
  }
  visit(loop.regions[0], &loop, false);
}

void Variance::visit(ir::RegionId region, const ir::Node* loop, bool split) {
  for (const ir::NodeId id : program_[region].nodes) {
    const ir::Node& node = program_[id];
    const bool fed = std::ranges::any_of(node.operands, [&](auto value) { return varies(value); });
    switch (node.op) {
      case Op::thread: mark(node.result(), true); break;
      case Op::load:
        mark(node.result(), fed || program_[node.memory].role == ir::Role::local);
        break;
      case Op::shuffle:
        mark(node.result(), varies(node.operands[0]) && varies(node.operands[1]));
        break;
      case Op::loop: visit_loop(node); break;
      case Op::branch:
        for (const ir::RegionId arm : node.regions) {
          visit(arm, loop, split || fed);
          for (std::size_t i = 0; i < node.results.size(); ++i) {
            mark(node.results[i], fed || varies(program_[arm].yields[i]));
          }
        }
        break;
      case Op::exit:
        if (split || varies(node.operands[0])) mark_divergent(*loop);
        for (std::size_t i = 0; i < loop->results.size(); ++i) {
          mark(loop->results[i], varies(node.operands[i + 1]));
        }
        break;
      default:
        for (const ir::ValueId result : node.results) mark(result, fed);
    }
  }
}

}  // namespace cellwise::codegen::cpu
