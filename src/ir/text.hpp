// The IR as text, for tests, explanations and cache keys.
//
//   func math=strict boundary=zero domain=[64, 32, 1] {
//     @a = input 0 f32[?, ?]                   // role, slot, type, shape; `?` is not known yet
//     @out = output 1 f32[]
//     @t = local i32[4]
//     %y = cell 1 : i64
//     %n = size @a 1 : i64
//     %s = loop %n, 0:f32 (%k, %acc) {         // a constant is written where it is used
//       %x = read @a %y, %k
//       %next = add %acc, %x
//       yield %next
//     }
//     %big = lt 9.5:f32, %s
//     %r = branch %big { yield %s } { yield 0:f32 }
//     %d = convert %r : f64                    // a result type is written where it is not implied
//     result @out %r
//   }
//
// A node is `results = op flags... @memory immediate operands : type regions`. Flags are written
// `!guarded`; the immediate is a number, or an operation's name for `write` and `atomic`. A memory
// may end in `strides [..]` and `align N`, and a program's header has `grid=[groups, threads]`.
#pragma once

#include "ir/function.hpp"

namespace cellwise::ir {

/// Values and memories are numbered in order, so equal code prints equally. It leaves out names
/// and locations.
std::string print(const Function& function);
/// Goes through a Builder, so what can be folded is. Throws an Error that names the line.
Function parse(std::string_view text);

std::string to_string(Scalar value);

}  // namespace cellwise::ir
