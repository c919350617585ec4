// The host's calls for the scratch and the tiling of the library's routines. They give what our
// routines need, so a tiling that depends on them may differ from that on the device.
//
// `Shape` is a ge::Shape, whose header a kernel alone cannot use.
#pragma once

#include "ascendc/softmax.h"

namespace AscendC {
namespace sim {

template <typename Shape>
void FloatsScratch(const Shape& shape, uint32_t& most, uint32_t& least) {
    least = ONE_REPEAT_BYTE_SIZE;
    most = least * DivideUp(shape.GetShapeSize(), perBlock<half>);
    most = most < least ? least : most;
}

template <typename Shape>
int64_t LastSize(const Shape& shape, uint32_t typeSize) {
    return RoundUp(shape.GetDim(shape.GetDimNum() - 1), ONE_BLK_SIZE / typeSize);
}

}  // namespace sim

#define ASCEND_SCRATCH_OF(Name)                                                       \
    template <typename Shape>                                                         \
    void Get##Name##MaxMinTmpSize(const Shape& shape, uint32_t, bool, uint32_t& most, \
                                  uint32_t& least) {                                  \
        sim::FloatsScratch(shape, most, least);                                       \
    }

ASCEND_SCRATCH_OF(Clamp)
ASCEND_SCRATCH_OF(Erf)
ASCEND_SCRATCH_OF(Floor)
ASCEND_SCRATCH_OF(Log)
ASCEND_SCRATCH_OF(Sigmoid)
ASCEND_SCRATCH_OF(Tanh)
#undef ASCEND_SCRATCH_OF

template <typename Shape>
void GetGeluMaxMinTmpSize(const Shape& shape, uint32_t, uint32_t& most, uint32_t& least) {
    sim::FloatsScratch(shape, most, least);
}

template <typename Shape>
void GetSwiGLUMaxMinTmpSize(const Shape& shape, uint32_t, uint32_t& most, uint32_t& least, bool) {
    sim::FloatsScratch(shape, most, least);
}

template <typename Shape>
void GetPowerMaxMinTmpSize(const Shape& base, const Shape& exponent, bool, uint32_t, bool,
                           uint32_t& most, uint32_t& least) {
    sim::FloatsScratch(base.GetShapeSize() > exponent.GetShapeSize() ? base : exponent, most,
                       least);
}

inline void GetSumMaxMinTmpSize(uint32_t n, uint32_t typeSize, bool, uint32_t& most,
                                uint32_t& least) {
    int64_t repeats = sim::DivideUp(n * typeSize, ONE_REPEAT_BYTE_SIZE);
    most = least = sim::RoundUp(repeats * typeSize, ONE_BLK_SIZE);
}

template <typename Platform, typename Shape>
void GetBroadCastMaxMinTmpSize(const Platform&, const Shape&, const Shape&, uint32_t, bool,
                               uint32_t& most, uint32_t& least) {
    most = least = sim::perBlock<half> * ONE_BLK_SIZE;
}

template <typename Shape>
uint32_t GetSoftMaxMinTmpSize(const Shape& shape, uint32_t typeSize, bool) {
    return sim::SoftMaxScratch(sim::LastSize(shape, typeSize), typeSize) * sizeof(float);
}

template <typename Shape>
uint32_t GetSoftMaxMaxTmpSize(const Shape& shape, uint32_t typeSize, bool isReuseSource) {
    return GetSoftMaxMinTmpSize(shape, typeSize, isReuseSource);
}

template <typename Shape>
void SoftMaxTilingFunc(const Shape& shape, uint32_t typeSize, uint32_t, SoftMaxTiling& tiling) {
    tiling.srcM = 1;
    for (size_t axis = 0; axis + 1 < shape.GetDimNum(); ++axis) {
        tiling.srcM *= shape.GetDim(axis);
    }
    tiling.srcK = sim::LastSize(shape, typeSize);
    tiling.srcSize = tiling.srcM * tiling.srcK;
}

}  // namespace AscendC
