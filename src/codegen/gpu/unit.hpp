#pragma once

#include <set>
#include <string>
#include <string_view>

#include "codegen/gpu/emit.hpp"

namespace cellwise::codegen::gpu {

/// The text ahead of the entry point: the dialect's prelude, which makes CUDA answer to OpenCL's
/// names, and the helper functions that the code turns out to need.
class Unit {
 public:
  explicit Unit(const Target& target);

  bool is_cuda() const { return target.dialect == Dialect::cuda; }
  bool has_ptx(int compute_capability = 1) const {
    return target.compute_capability >= compute_capability;
  }

  /// Adds the text, unless something of that name exists.
  void declare(const std::string& name, std::string_view text);
  /// Defines a function unless it exists, and gives its name.
  std::string define(std::string_view result, std::string name, std::string_view parameters,
                     std::string_view body);
  /// Defines one that runs a PTX instruction on `arity` float32 operands.
  std::string define_instruction(std::string_view instruction, int arity);

  /// What qualifies a pointer into this memory.
  std::string_view address_space(const ir::Memory& memory) const;

  const std::string& text() const { return text_; }

  const Target target;

 private:
  std::string text_;
  std::set<std::string> defined_;
};

/// The type of a value.
std::string_view spelling(Type type);
/// The type of an element in memory.
std::string_view stored_spelling(Type type);
/// The built-in type of two or four such elements, which are named x, y, z and w.
std::string vector_spelling(Type type, int width);
std::string literal(Scalar value);

/// The unsigned type, of 32 bits or more, in which arithmetic on `type` wraps.
constexpr Type word_of(Type type) { return byte_size(type) == 8 ? Type::u64 : Type::u32; }
/// A value's bits as that word. A signed value is extended.
std::string to_word(Type type, std::string_view value);
std::string from_word(Type type, std::string_view word);

}  // namespace cellwise::codegen::gpu
