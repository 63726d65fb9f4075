// One thread copies blocks into a ring of stages with the bulk copy engine. Two warpgroups each
// multiply 64 rows of a stage by its 128 columns, so while one adds up its results, the other keeps
// the tensor cores busy.
//
// Tensor cores truncate as they accumulate. So each stage starts from zero, takes its smallest
// products first, and is then added to the sums in ordinary float32 arithmetic.
#include "codegen/gpu/tensor_cores.hpp"

#include <fmt/core.h>

namespace cellwise::codegen::gpu {
namespace {

constexpr std::string_view pipeline = R"cuda(
struct TensorCores {
  // A stage has three slots for left blocks, then three for right blocks. They hold one block of
  // each piece or, if both units have only one piece, all three blocks of that.
  static constexpr u32 stages = 4, block_bytes = 8192, stage_bytes = 6 * block_bytes;
  u8* const shared;
  const u32* const pieces;
  const i32 units;
  const u32 ring = __cvta_generic_to_shared(shared);
  const u32 warp = uniform(threadIdx.x / 32), lane = threadIdx.x % 32;
  u32 stage = 0, phase = 0;

  __device__ TensorCores(u8* shared, const u32* pieces, i32 units)
      : shared(shared), pieces(pieces), units(units) {
    if (threadIdx.x == 0) {
      for (u32 i = 0; i < stages; ++i) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" :: "r"(filled() + 8 * i));
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 8;" :: "r"(emptied() + 8 * i));
      }
      asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }
    __syncthreads();
  }

  // Shows the compiler that a warp's threads agree on a value.
  static __device__ u32 uniform(u32 value) { return __shfl_sync(~0U, value, 0); }
  __device__ bool feeds() const { return warp == 8; }
  __device__ u32 slot(u32 i) const { return ring + stage * stage_bytes + i * block_bytes; }
  __device__ u32 filled() const { return ring + stages * stage_bytes + 8 * stage; }
  __device__ u32 emptied() const { return filled() + 8 * stages; }
  __device__ void advance() {
    stage = (stage + 1) % stages;
    phase ^= stage == 0;
  }

  static __device__ void await(u32 barrier, u32 parity) {
    asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;"
                 "@!p bra again; }" :: "r"(barrier), "r"(parity) : "memory");
  }

  __device__ void copy(u32 to, i32 block, u32 count) const {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
        :: "r"(slot(to)), "l"(__cvta_generic_to_global(pieces) + (u64)block * block_bytes),
           "r"(count * block_bytes), "r"(filled()) : "memory");
  }

  // For each stretch of units that have the same pieces, calls
  // visit(first block, blocks, whether the left has later pieces, whether the right has).
  template <class Visit>
  __device__ __forceinline__ void each_stretch(i32 left, i32 right, i32 blocks, Visit visit) {
    const u32* const notes = pieces + (u64)units * (9 * block_bytes / 4);
    u32 kind = 0;  // Of one of the next 32 units.
    for (i32 unit = 0, length; 3 * unit < blocks; unit += length) {
      if (unit % 32 == 0) {
        const i32 mine = min(unit + (i32)lane, (blocks - 1) / 3);
        kind = notes[left + mine] % 2 + notes[right + mine] % 2 * 2;
      }
      const u32 first = __shfl_sync(~0U, kind, unit % 32);
      const u32 others = __ballot_sync(~0U, kind != first) >> unit % 32;
      length = others == 0 ? 32 - unit % 32 : __ffs(others) - 1;
      visit(3 * unit, min(blocks - 3 * unit, 3 * length), first & 1, first & 2);
    }
  }

  __device__ __forceinline__ void feed(i32 left, i32 right, i32 blocks) {
    each_stretch(left, right, blocks, [&](i32 first, i32 count, bool left_more, bool right_more) {
      const u32 deep = left_more || right_more ? 1 : 3;
      const u32 lefts = left_more ? 3 : 1, rights = right_more ? 3 : 1;
      for (i32 block = first; block < first + count; block += deep, advance()) {
        if (lane != 0) continue;
        await(emptied(), phase ^ 1);
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                     :: "r"(filled()), "r"((lefts + rights) * deep * block_bytes) : "memory");
        for (u32 piece = 0; piece < 3; ++piece) {
          if (piece < lefts) copy(piece, 3 * (piece * units + left) + block, deep);
          if (piece < rights) copy(3 + piece, 3 * (piece * units + right) + block, deep);
        }
      }
    });
  }

  // Sixteen rounds without swizzling: chunks lie 2048 bytes apart, and groups of 8 lines 128.
  // Descriptors count in units of 16 bytes.
  static __device__ u64 descriptor(u32 start, u32 slot, u32 half) {
    const u32 low = start + (2 * slot + half) * (block_bytes / 32) + (2048 / 16 << 16);
    return low | (u64)(128 / 16) << 32;
  }

  // The two hexadecimal digits of each pair name a left and a right slot.
  template <u32... pairs>
  __device__ __forceinline__ void consume(f32 (&sums)[64], i32 count) {
    constexpr u32 list[] = {pairs...};
    f32 part[64];
#pragma unroll 1
    for (i32 step = 0; step < count; ++step, advance()) {
      const u32 left = uniform(slot(0) + warp / 4 * 1024) / 16, right = uniform(slot(3)) / 16;
      await(filled(), phase);
      asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
      for (u32 i = 0; i < 2 * sizeof...(pairs); ++i) {
        wgmma(part, descriptor(left, list[i / 2] / 16, i % 2),
              descriptor(right, list[i / 2] % 16, i % 2), i);
      }
      asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
      if (lane == 0) {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" :: "r"(emptied()) : "memory");
      }
#pragma unroll
      for (u32 i = 0; i < 64; ++i) {
        asm volatile("" : "+f"(part[i]) :: "memory");  // Not to be read before the wait.
        sums[i] += part[i];
      }
    }
  }

  __device__ __forceinline__ void multiply(f32 (&sums)[64], i32 left, i32 right, i32 blocks) {
    each_stretch(left, right, blocks, [&](i32, i32 count, bool left_more, bool right_more) {
      if (left_more && right_more) consume<0x20, 0x02, 0x11, 0x10, 0x01, 0x00>(sums, count);
      else if (left_more) consume<0x20, 0x10, 0x00>(sums, count);
      else if (right_more) consume<0x02, 0x01, 0x00>(sums, count);
      else consume<0x00, 0x11, 0x22>(sums, (count + 2) / 3);
    });
  }

  // A thread's sums are scattered over its warp's 16 rows. They pass through shared memory, eight
  // rows at a time, so that the warp can deliver one whole row at once.
  __device__ f32* warp_row(u32 row) const {
    return (f32*)(shared + stages * stage_bytes + 64) + (warp * 8 + row % 8) * 136;
  }
  __device__ __forceinline__ void show(const f32 (&sums)[64], u32 first_row) const {
    __syncwarp();
#pragma unroll
    for (u32 i = 0; i < 16; ++i) {
      ((float2*)warp_row(lane / 4))[4 * i + lane % 4] =
          first_row == 0 ? float2{sums[4 * i], sums[4 * i + 1]}
                         : float2{sums[4 * i + 2], sums[4 * i + 3]};
    }
    __syncwarp();
  }
  __device__ i32 column(u32 spacing) const { return spacing == 1 ? 4 * lane : lane; }
  __device__ float4 four(u32 row, u32 spacing) const {
    const f32* first = warp_row(row) + column(spacing);
    if (spacing == 1) return *(const float4*)first;
    return {first[0], first[spacing], first[2 * spacing], first[3 * spacing]};
  }
};
)cuda";

}  // namespace

void define_tensor_cores(Unit& unit) {
  std::string registers;
  std::string bindings;
  for (int i = 0; i < 64; ++i) {
    registers += fmt::format("{}%{}", i == 0 ? "" : ", ", i);
    bindings += fmt::format(R"({}"+f"(d[{}]))", i == 0 ? "" : ", ", i);
  }
  unit.define("void", "wgmma", "f32 (&d)[64], u64 left, u64 right, u32 accumulate",
              fmt::format(R"(asm volatile("{{ .reg .pred p; setp.ne.b32 p, %66, 0;"
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {{{}}}, %64, %65, p, 1, 1, 0, 0; }}"
      : {}
      : "l"(left), "l"(right), "r"(accumulate));)",
                          registers, bindings));
  unit.declare("TensorCores", pipeline);
}

}  // namespace cellwise::codegen::gpu
