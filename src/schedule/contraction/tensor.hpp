// A float32 product on tensor cores, at float32 accuracy.
//
// One program splits each operand exactly into three bfloat16 pieces, and notes which exponents
// occur. The next multiplies the pieces, unless that note shows data that they cannot carry:
// infinities, NaN, or values or products near the ends of the exponent range.
#pragma once

#include "ir/tensor_product.hpp"
#include "schedule/contraction/gpu_parts.hpp"

namespace cellwise::schedule {

/// The length of a part is a multiple of this.
inline constexpr int tensor_part_unit =
    ir::tensor_product::rounds * ir::tensor_product::unit_blocks;

bool suits_tensor_cores(const plan::Capabilities& device, const ContractionTerms& terms);
double tensor_cycles(const plan::Capabilities& device, const ContractionTerms& terms,
                     std::int64_t length);

/// Gives a memory whose one element is 0 if the data was unfit, and nothing was delivered.
ir::Memory launch_tensor_product(Context& context, const ContractionTerms& terms,
                                 const ContractionParts& parts);

}  // namespace cellwise::schedule
