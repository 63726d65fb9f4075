#pragma once

#include "ir/function.hpp"

namespace cellwise::codegen::cpu {

/// Which values may differ between the threads that compute them together, and which loops those
/// threads may leave at different times.
class Variance {
 public:
  explicit Variance(const ir::Function& program);

  bool varies(ir::ValueId value) const { return level(value) != Level::uniform; }
  /// Whether what differs between the threads came from memory, so that it may be anything.
  bool varies_with_data(ir::ValueId value) const { return level(value) == Level::data; }
  bool diverges(const ir::Node& loop) const { return diverges_[ir::at(program_.id_of(loop))]; }

 private:
  enum class Level : std::uint8_t { uniform, computed, data };

  Level level(ir::ValueId value) const { return levels_[ir::at(value)]; }
  /// `split` says that only some of the threads still in `loop` may be here.
  void visit(ir::RegionId region, const ir::Node* loop, bool split);
  void visit_loop(const ir::Node& loop);
  void mark(ir::ValueId value, Level least);
  void mark_divergent(const ir::Node& loop);

  const ir::Function& program_;
  std::vector<Level> levels_;
  std::vector<bool> diverges_;
  bool changed_ = true;
};

}  // namespace cellwise::codegen::cpu
