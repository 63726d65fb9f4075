// Who uses each value, and which values matter.
#pragma once

#include "ir/function.hpp"

namespace cellwise::analysis {

class Uses {
 public:
  explicit Uses(const ir::Function& function);

  /// One entry for each use as an operand. A yield is a use by the node that owns the region.
  std::span<const ir::NodeId> users(ir::ValueId value) const {
    return std::span(users_).subspan(first_[at(value)], count(value));
  }
  std::size_t count(ir::ValueId value) const { return first_[at(value) + 1] - first_[at(value)]; }

 private:
  std::vector<std::uint32_t> first_;
  std::vector<ir::NodeId> users_;
};

/// What the function's effects depend on. A loop's result is live exactly when the carried value
/// is, and a write to local or shared memory only if something live reads that memory.
class Liveness {
 public:
  explicit Liveness(const ir::Function& function);

  bool operator[](ir::ValueId value) const { return values_[at(value)]; }
  bool operator[](ir::NodeId node) const { return nodes_[at(node)]; }
  bool all_live() const { return all_live_; }

 private:
  class Solver;
  std::vector<bool> values_;
  std::vector<bool> nodes_;
  bool all_live_ = true;
};

}  // namespace cellwise::analysis
