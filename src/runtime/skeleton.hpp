// Programs for different sizes mostly differ in constants alone. Comparing a few of them shows
// which constants follow the size, and one program that takes those as arguments serves them all.
//
//   seen                    seen                    general
//   %r = mul %y, 640        %r = mul %y, 1024       %w = mul (argument 0), 16
//   %i = add %r, 1          %i = add %r, 1          %r = mul %y, %w
//                                                   %i = add %r, 1
//
// Sound because each argument is given the value of the constant it replaced, and nothing is
// rewritten afterwards. Low bits that never differed stay visible, since alignment follows from
// them.
#pragma once

#include "ir/function.hpp"

namespace cellwise::runtime {

/// The value at each hole of a skeleton.
using Constants = std::vector<Scalar>;

/// Which holes become arguments. Holes that have always been equal share one.
struct Lifting {
  struct Argument {
    std::size_t hole = 0;        ///< The first that it fills.
    int fixed_bits = 0;          ///< How many low bits have never differed,
    std::uint64_t low_bits = 0;  ///< and what they are.
    friend bool operator==(const Argument&, const Argument&) = default;
  };

  /// The least that covers every sample. More samples only ever make it more general.
  static Lifting covering(std::span<const Constants> samples);
  /// What to pass for a program that it covers.
  std::vector<std::uint64_t> values(const Constants& constants) const;

  std::vector<Argument> arguments;
  std::vector<int> argument_of;  ///< By hole; -1 where the constant stays.
  friend bool operator==(const Lifting&, const Lifting&) = default;
};

/// Leaves out what no back end looks at: the number of groups, and the shapes of global memory.
std::string print_without_sizes(ir::Function program);

/// A program with a hole at each use of a number, and its slots renumbered from 0.
class Skeleton {
 public:
  explicit Skeleton(ir::Function program);

  /// Equal for programs that differ only in `constants`.
  const std::string& text() const { return text_; }
  const Constants& constants() const { return constants_; }
  /// For each of its arguments, the slot that it had.
  const std::vector<int>& scalar_slots() const { return scalar_slots_; }

  const ir::Function& baked() const { return program_; }
  /// The lifted constants are the arguments after the program's own.
  ir::Function lifted(const Lifting& lifting) const;

 private:
  ir::Function program_;
  std::string text_;
  Constants constants_;
  std::vector<int> scalar_slots_;
};

}  // namespace cellwise::runtime
