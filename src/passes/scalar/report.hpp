#pragma once

#include "ir/builder.hpp"

namespace cellwise::passes {

/// A flag that any part of a cell may raise, to be reported once at its end. It lives in local
/// memory until promote_locals makes it a value, so the loops that raise it stay pure.
class Report {
 public:
  explicit Report(ir::Builder& builder) : builder_(builder), flag_(builder.local(Type::boolean)) {
    builder.store(flag_, {}, builder.boolean(false));
  }

  void raise(ir::Expr condition) {
    if (condition.integer() == 0) return;
    builder_.store(flag_, {}, builder_.boolean(true), condition);
    may_be_raised_ = true;
  }

  ir::Expr raised() { return may_be_raised_ ? builder_.load(flag_, {}) : builder_.boolean(false); }

  /// Sets a word of the status buffer to 1 if the flag was raised.
  void notify(const ir::Memory& status, int word) {
    builder_.store(builder_.declare(status), {builder_.index(word)}, builder_.index(1), raised());
  }

 private:
  ir::Builder& builder_;
  ir::MemoryId flag_;
  bool may_be_raised_ = false;
};

}  // namespace cellwise::passes
