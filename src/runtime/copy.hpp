// Copies between layouts, which are calls of an ordinary kernel.
#pragma once

#include "runtime/array.hpp"

namespace cellwise::runtime {

/// Whether the array is dense and covers its storage.
bool is_whole(const Array& array);
/// The same elements, dense, in a storage of their own.
Array dense_copy(const Array& array, device::Device* device = nullptr);
/// The array if it is whole, or else its dense copy.
Array as_whole(const Array& array, device::Device* device = nullptr);

}  // namespace cellwise::runtime
