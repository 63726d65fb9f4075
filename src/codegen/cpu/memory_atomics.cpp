#include "codegen/cpu/arithmetic.hpp"
#include "codegen/cpu/memory.hpp"

namespace cellwise::codegen::cpu {

using ir::Op;

void Memory::update(Op op, Pointer place, Reg value) const {
  const auto combined = [&](Reg old) { return compute(op, stored_, {old, value}); };
  if (!declaration_.is_global()) {
    code_.store(place, combined(code_.load(place, stored_)));
    return;
  }
  constexpr LLVMAtomicOrdering relaxed = LLVMAtomicOrderingMonotonic;
  if (op == Op::add && !is_float(stored_)) {
    LLVMBuildAtomicRMW(code_.builder, LLVMAtomicRMWBinOpAdd, place, value.ref, relaxed, 0);
    return;
  }
  const Type bits = !is_float(stored_) ? stored_ : stored_ == Type::f32 ? Type::u32 : Type::u64;
  Block retry = code_.new_block();
  Block done = code_.new_block();
  code_.jump(retry);
  code_.move_to(retry);
  const Reg old = code_.load(place, bits);
  LLVMSetOrdering(old.ref, relaxed);
  const Reg next = combined(old.bitcast(stored_)).bitcast(bits);
  // Most updates of an extremum change nothing, and need not own the cache line.
  code_.jump_if(next.equals(old), done);
  LLVMValueRef swap =
      LLVMBuildAtomicCmpXchg(code_.builder, place, old.ref, next.ref, relaxed, relaxed, 0);
  code_.branch({&code_, LLVMBuildExtractValue(code_.builder, swap, 1, ""), Type::boolean}, done,
               retry);
  code_.move_to(done);
}

void Memory::atomic(Op op, const Lanes& index, const Lanes& value, const Lanes& wanted,
                    const Mask& mask) const {
  const Lanes active = group_.both(mask.lanes, wanted);
  code_.when(group_.any(active), [&] {
    const Lanes where = position(index);
    if (where.is_uniform()) {
      return update(op, address(where.scalar()), group_.reduce(op, value, active).cast(stored_));
    }
    const auto position_of = group_.by_thread(where);
    const auto value_of = group_.by_thread(value);
    code_.for_each_lane(group_.joined(active), [&](Reg thread) {
      update(op, address(position_of(thread)), value_of(thread).cast(stored_));
    });
  });
}

}  // namespace cellwise::codegen::cpu
