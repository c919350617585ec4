// Vector calls that fill or move lanes: Duplicate, Brcb, CreateVecIndex and Copy.
#pragma once

#include "ascendc/vector.h"

namespace AscendC {

struct BrcbRepeatParams {
    BrcbRepeatParams() = default;
    constexpr BrcbRepeatParams(uint16_t dstBlkStride, uint16_t dstRepStride)
        : dstBlkStride(dstBlkStride), dstRepStride(dstRepStride) {}

    uint16_t dstBlkStride = DEFAULT_BLK_STRIDE;
    uint16_t dstRepStride = DEFAULT_REPEAT_STRIDE;
};

struct CopyRepeatParams {
    CopyRepeatParams() = default;
    constexpr CopyRepeatParams(uint16_t dstStride, uint16_t srcStride, uint16_t dstRepeatSize,
                               uint16_t srcRepeatSize)
        : dstStride(dstStride),
          srcStride(srcStride),
          dstRepeatSize(dstRepeatSize),
          srcRepeatSize(srcRepeatSize) {}

    uint16_t dstStride = DEFAULT_BLK_STRIDE;
    uint16_t srcStride = DEFAULT_BLK_STRIDE;
    uint16_t dstRepeatSize = DEFAULT_REPEAT_STRIDE;
    uint16_t srcRepeatSize = DEFAULT_REPEAT_STRIDE;
};

template <typename T>
void Duplicate(const LocalTensor<T>& dst, sim::Exactly<T> value, int32_t count) {
    sim::VectorCall("duplicate", sim::Counted(count)).Set("bits", value).Issue({dst});
}

template <typename T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, sim::Exactly<T> value, sim::Mask mask, uint8_t repeat,
               uint16_t blockStride, uint8_t repeatStride) {
    sim::VectorCall("duplicate", sim::Masked<isSetMask, T>(mask, repeat))
        .Set("bits", value)
        .DstStrides(blockStride, repeatStride)
        .Issue({dst});
}

template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeat,
          const BrcbRepeatParams& params) {
    sim::Issue("brcb", {dst, src},
               {{"repeat", repeat},
                {"dst_block_stride", params.dstBlkStride},
                {"dst_stride", params.dstRepStride}});
}

template <typename T>
void CreateVecIndex(const LocalTensor<T>& dst, sim::Exactly<T> first, uint32_t count) {
    sim::VectorCall("create_vec_index", sim::Counted(count)).Set("first", first).Issue({dst});
}

template <typename T>
void CreateVecIndex(const LocalTensor<T>& dst, sim::Exactly<T> first, sim::Mask mask,
                    uint8_t repeat, uint16_t blockStride, uint8_t repeatStride) {
    sim::Lanes lanes = sim::Masked<true, T>(mask, repeat);
    if (lanes.hasBits || lanes.isCounter) {
        sim::Fail("unsupported", "CreateVecIndex in counter mode, or with gaps in its mask");
    }
    sim::VectorCall("create_vec_index", lanes)
        .Set("first", first)
        .DstStrides(blockStride, repeatStride)
        .Issue({dst});
}

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    sim::VectorCall("vcopy", sim::Counted<isSetMask, T>(count)).Issue({dst, src});
}

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, sim::Mask mask, uint8_t repeat,
          const CopyRepeatParams& params) {
    // For this call alone, a counter is the length of each repeat.
    sim::Lanes lanes = sim::Masked<isSetMask, T>(mask, repeat);
    lanes.isCounter = false;
    lanes.repeat = repeat;
    sim::VectorCall("vcopy", lanes)
        .DstStrides(params.dstStride, params.dstRepeatSize)
        .SrcStrides(params.srcStride, params.srcRepeatSize)
        .Issue({dst, src});
}

}  // namespace AscendC
