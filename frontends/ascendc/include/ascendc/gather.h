// Gather, Gatherb and GatherMask.
#pragma once

#include "ascendc/moves.h"

namespace AscendC {

struct GatherRepeatParams {
    GatherRepeatParams() = default;
    constexpr GatherRepeatParams(uint8_t dstBlkStride, uint8_t dstRepStride)
        : dstBlkStride(dstBlkStride), dstRepStride(dstRepStride) {}

    uint8_t dstBlkStride = DEFAULT_BLK_STRIDE;
    uint8_t dstRepStride = DEFAULT_REPEAT_STRIDE;
};

struct GatherMaskParams {
    GatherMaskParams() = default;
    constexpr GatherMaskParams(uint8_t src0BlockStride, uint16_t repeatTimes,
                               uint16_t src0RepeatStride, uint8_t src1RepeatStride)
        : src0BlockStride(src0BlockStride),
          repeatTimes(repeatTimes),
          src0RepeatStride(src0RepeatStride),
          src1RepeatStride(src1RepeatStride) {}

    uint8_t src0BlockStride = DEFAULT_BLK_STRIDE;
    uint16_t repeatTimes = 0;
    uint16_t src0RepeatStride = DEFAULT_REPEAT_STRIDE;
    uint8_t src1RepeatStride = DEFAULT_REPEAT_STRIDE;
};

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V2;

namespace sim {

template <typename T>
VectorCall GatherMaskCall(bool isCounted, uint32_t count, const GatherMaskParams& params) {
    Lanes lanes = Counted(isCounted ? count : lanesOf<T>);
    lanes.repeat = params.repeatTimes;
    return VectorCall("gather_mask", lanes)
        .SrcStrides(params.src0BlockStride, params.src0RepeatStride);
}

}  // namespace sim

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& offsets, uint32_t base, uint32_t count) {
    sim::VectorCall("vgather", sim::Counted(count)).Set("base", base).Issue({dst, src, offsets});
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& offsets, uint32_t base, sim::Mask mask, uint8_t repeat,
            uint16_t repeatStride) {
    sim::Lanes lanes = sim::Masked<true, T>(mask, repeat);
    if (lanes.isCounter && repeatStride != DEFAULT_REPEAT_STRIDE) {
        sim::Fail("unsupported", "Gather in counter mode with gaps between its repeats");
    }
    lanes.isCounter = false;
    sim::VectorCall("vgather", lanes)
        .Set("base", base)
        .Set("dst_stride", repeatStride)
        .Issue({dst, src, offsets});
}

template <typename T>
void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src,
             const LocalTensor<uint32_t>& offsets, uint8_t repeat,
             const GatherRepeatParams& params) {
    sim::Issue("vgatherb", {dst, src, offsets},
               {{"repeat", repeat},
                {"dst_block_stride", params.dstBlkStride},
                {"dst_stride", params.dstRepStride}});
}

template <typename T, typename U, GatherMaskMode mode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& bits,
                bool isCounted, uint32_t count, const GatherMaskParams& params, uint64_t& kept) {
    kept = sim::GatherMaskCall<T>(isCounted, count, params)
               .Set("bits_stride", params.src1RepeatStride)
               .Issue({dst, src, bits});
}

template <typename T, GatherMaskMode mode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern,
                bool isCounted, uint32_t count, const GatherMaskParams& params, uint64_t& kept) {
    kept =
        sim::GatherMaskCall<T>(isCounted, count, params).Set("pattern", pattern).Issue({dst, src});
}

}  // namespace AscendC
