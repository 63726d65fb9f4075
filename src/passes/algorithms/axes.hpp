// Numbers a step's cells in another way. Each cell computes and stores what it did before.
//
//   before, on 12 cells                 after, on 3 x 4 cells
//   %row = div %x, 4                    %v = load @a %y, %x
//   %column = rem %x, 4                 store @out %v, (%y * 4 + %x)
//   %v = load @a %row, %column
//   store @out %v, %x
#pragma once

#include "ir/function.hpp"

namespace cellwise::passes {

/// Makes two axes of x, for as long as x is divided by a constant that divides its extent, and an
/// axis is free. Nothing if it never is.
std::optional<ir::Function> unflatten(const ir::Function& step);

/// `order` gives, for each new axis, the old one.
ir::Function permute_axes(const ir::Function& step, const std::array<int, 3>& order);

}  // namespace cellwise::passes
