#include "codegen/cpu/variance.hpp"

#include <algorithm>

namespace cellwise::codegen::cpu {

using ir::Op;

Variance::Variance(const ir::Function& program)
    : program_(program), levels_(program.values.size()), diverges_(program.nodes.size()) {
  if (program.grid->threads == 1) return;
  while (changed_) {
    changed_ = false;
    visit(ir::RegionId::body, nullptr, false);
  }
}

void Variance::mark(ir::ValueId value, Level least) {
  if (least <= level(value)) return;
  levels_[ir::at(value)] = least;
  changed_ = true;
}

void Variance::mark_divergent(const ir::Node& loop) {
  diverges_[ir::at(program_.id_of(loop))] = true;
  for (const ir::ValueId result : loop.results) mark(result, Level::computed);
}

void Variance::visit_loop(const ir::Node& loop) {
  const ir::Region& body = program_[loop.regions[0]];
  if (varies(loop.operands[0])) mark_divergent(loop);
  for (std::size_t i = 0; i < loop.results.size(); ++i) {
    mark(body.parameters[i + 1], std::max(level(loop.operands[i + 1]), level(body.yields[i])));
    mark(loop.results[i], level(body.parameters[i + 1]));
  }
  visit(loop.regions[0], &loop, false);
}

void Variance::visit(ir::RegionId region, const ir::Node* loop, bool split) {
  for (const ir::NodeId id : program_[region].nodes) {
    const ir::Node& node = program_[id];
    Level fed = Level::uniform;
    for (const ir::ValueId operand : node.operands) fed = std::max(fed, level(operand));
    switch (node.op) {
      case Op::thread: mark(node.result(), Level::computed); break;
      case Op::load:
        if (fed != Level::uniform || program_[node.memory].role == ir::Role::local)
          mark(node.result(), Level::data);
        break;
      case Op::shuffle:
        if (varies(node.operands[0]) && varies(node.operands[1])) mark(node.result(), fed);
        break;
      case Op::loop: visit_loop(node); break;
      case Op::branch:
        for (const ir::RegionId arm : node.regions) {
          visit(arm, loop, split || fed != Level::uniform);
          for (std::size_t i = 0; i < node.results.size(); ++i) {
            mark(node.results[i], std::max(fed, level(program_[arm].yields[i])));
          }
        }
        break;
      case Op::exit:
        if (split || varies(node.operands[0])) mark_divergent(*loop);
        for (std::size_t i = 0; i < loop->results.size(); ++i) {
          mark(loop->results[i], level(node.operands[i + 1]));
        }
        break;
      default:
        for (const ir::ValueId result : node.results) mark(result, fed);
    }
  }
}

}  // namespace cellwise::codegen::cpu
