#pragma once

#include "ir/builder.hpp"

namespace cellwise::schedule {

/// A shared array for each of several values, all indexed alike.
class PackedValues {
 public:
  PackedValues(ir::Builder& builder, const std::vector<Type>& types, std::int64_t size);

  ir::Exprs load(ir::Expr index) const;
  void store(ir::Expr index, const ir::Exprs& values) const;

  /// A block of values, and where they go. The minor axis is consecutive within each vector.
  struct Block {
    ir::Expr majors;
    ir::Expr minors;
    /// Also asked up to the end of a vector that is partly outside the block.
    std::function<ir::Exprs(ir::Expr major, ir::Expr minor)> values;
    std::function<ir::Expr(ir::Expr major, ir::Expr minor)> place;
  };
  /// If `transposes`, values are computed with lanes along the major axis.
  void pack(const Block& block, bool transposes) const;

 private:
  void pack_square(const Block& block, ir::Expr major, ir::Expr minor) const;

  ir::Builder& b_;
  std::vector<ir::MemoryId> memories_;
};

/// Runs `body` for the first position of each vector of threads that begins below `count`.
void for_vectors(ir::Expr count, const std::function<void(ir::Expr first)>& body);

}  // namespace cellwise::schedule
