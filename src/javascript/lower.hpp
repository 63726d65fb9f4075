// The JavaScript front end: ESTree in, a source function out. Both texts of a request are JSON,
// and node/lib/compiler/types.d.ts describes them. Neither is trusted.
#pragma once

#include <memory>

#include "ir/builder.hpp"

namespace cellwise::javascript {

/// Equal requests lower to equal functions, so a request can serve as a cache key.
struct Request {
  std::string_view program;  ///< The functions, each as ESTree and as text.
  std::string_view variant;  ///< The kinds of the arguments and constants, and the settings.
};

struct Output {
  /// Which of the program's kernel maps this is, or -1 for the kernel's own result or colour.
  int map = -1;
  Type type = Type::f32;
  int components = 1;  ///< 1 for a number. A vector's components are one more, last, axis.
};

/// Slots follow the variant, depth first: the arguments, then the constants. Each array takes the
/// next array slot, and each number or boolean that has no `value` takes the next scalar slot,
/// whether or not the kernel uses it.
struct Lowered {
  ir::Function function;
  std::vector<Type> scalars;  ///< By slot: boolean, whole, f32, f64, or u64 for the seed.
  int seed_slot = -1;         ///< The last scalar slot, if the kernel calls Math.random().
  /// In order of slot: the result, then the maps. A kernel that scatters and never returns a value
  /// has no result.
  std::vector<Output> outputs;
  std::vector<int> targets;  ///< The array slots that the kernel scatters into, rising.
  std::string return_type;   ///< In GPU.js's words: "Number" or "Array(3)". Empty with no result.
};

/// Throws an Error that names the cause and shows the source line.
Lowered lower(const Request& request);

/// A user's function of two numbers, for the library's `reduce` and `scan`. It is the program's
/// kernel; the variant has no arguments, and only constants that have a `value`.
class BinaryOperator {
 public:
  explicit BinaryOperator(const Request& request);

  /// Emits the function where the operands' builder stands. The result has their type.
  ir::Expr operator()(ir::Expr left, ir::Expr right) const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace cellwise::javascript
