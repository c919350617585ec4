// The shape that a tensor may carry along. No instruction looks at it.
#pragma once

#include "ascendc/types.h"

namespace AscendC {

constexpr int32_t K_MAX_DIM = 8;

enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC };

struct ShapeInfo {
    ShapeInfo() = default;
    ShapeInfo(uint8_t rank, const uint32_t sizes[], DataFormat format = DataFormat::ND)
        : ShapeInfo(rank, sizes, 0, nullptr, format) {}
    ShapeInfo(uint8_t rank, const uint32_t sizes[], uint8_t originalRank,
              const uint32_t originalSizes[], DataFormat format)
        : shapeDim(rank), originalShapeDim(originalRank), dataFormat(format) {
        if (rank > K_MAX_DIM || originalRank > K_MAX_DIM) {
            sim::Fail("bounds", "a ShapeInfo has at most %d axes", K_MAX_DIM);
        }
        for (int axis = 0; axis < K_MAX_DIM; ++axis) {
            shape[axis] = axis < rank ? sizes[axis] : 0;
            originalShape[axis] = axis < originalRank ? originalSizes[axis] : 0;
        }
    }

    uint8_t shapeDim = 0;
    uint8_t originalShapeDim = 0;
    uint32_t shape[K_MAX_DIM] = {};
    uint32_t originalShape[K_MAX_DIM] = {};
    DataFormat dataFormat = DataFormat::ND;
};

inline int GetShapeSize(const ShapeInfo& info) {
    int size = 1;
    for (int axis = 0; axis < info.shapeDim; ++axis) {
        size *= info.shape[axis];
    }
    return size;
}

namespace sim {

class Shaped {
public:
    void SetShapeInfo(const ShapeInfo& info) { info_ = info; }
    ShapeInfo GetShapeInfo() const { return info_; }

private:
    ShapeInfo info_;
};

}  // namespace sim
}  // namespace AscendC
