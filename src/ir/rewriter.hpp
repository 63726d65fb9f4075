#pragma once

#include "ir/builder.hpp"

namespace cellwise::ir {

/// Copies one function into a builder, node by node. A pass overrides `rewrite`:
///
///   Builder builder = Builder::like(source);
///   MyPass(source, builder).run();
///   return builder.finish();
class Rewriter {
 public:
  Rewriter(const Function& source, Builder& builder);
  Rewriter(const Rewriter&) = default;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  void run() { inline_region(RegionId::body, {}); }
  /// Rewrites a region's nodes at the builder's position, and gives what it yields.
  Exprs inline_region(RegionId region, const Exprs& arguments);

 protected:
  /// Gives what stands for the node's results. They need not keep their types.
  virtual Exprs rewrite(const Node& node) { return copy(node); }
  /// What stands for a memory. Globals are matched by slot; the others are declared on first use.
  virtual MemoryId mapped_memory(MemoryId memory);

  Exprs copy(const Node& node) { return copy(node, mapped(node.operands)); }
  /// Copies a node with other operands. Region parameters and results take their types from them.
  Exprs copy(const Node& node, const Exprs& operands);
  RegionId copy_region(RegionId region, const std::vector<Type>& parameters);
  /// Rewrites a node and records its results.
  void visit(const Node& node);

  Expr mapped(ValueId value) const { return builder[map_[at(value)]]; }
  Exprs mapped(std::span<const ValueId> values) const;
  void map(ValueId value, Expr replacement) { map_[at(value)] = replacement; }

  const Function& source;
  Builder& builder;

 private:
  std::vector<ValueId> map_;
  std::vector<MemoryId> memories_;
};

}  // namespace cellwise::ir
