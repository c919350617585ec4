// SoftMax over the rows of a row-major matrix, a row at a time and in f32.
#pragma once

#include "ascendc/functions.h"
#include "ascendc/reduce_tensor.h"

namespace AscendC::tiling {

// Only the shape is used here. The other fields keep the struct at the vendor's size.
struct SoftMaxTiling {
    uint32_t srcM = 0, srcK = 0, srcSize = 0;
    uint32_t outMaxM = 0, outMaxK = 0, outMaxSize = 0;
    uint32_t splitM = 0, splitK = 0, splitSize = 0;
    uint32_t reduceM = 0, reduceK = 0, reduceSize = 0;
    uint32_t rangeM = 0, tailM = 0, tailSplitSize = 0, tailReduceSize = 0;
};

}  // namespace AscendC::tiling

using AscendC::tiling::SoftMaxTiling;
namespace optiling {
using ::SoftMaxTiling;
}

namespace AscendC {

struct SoftMaxShapeInfo {
    uint32_t srcM = 0;
    uint32_t srcK = 0;
    uint32_t oriSrcM = 0;
    uint32_t oriSrcK = 0;
};

enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };

struct SoftmaxConfig {
    bool isCheckTiling = true;
    uint32_t oriSrcM = 0;
    uint32_t oriSrcK = 0;
    SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL;
};

inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG = {};

namespace sim {

// In floats: a repeat for Brcb, the partial results of a reduction, and for half a row.
constexpr int64_t SoftMaxScratch(int64_t columns, int64_t typeSize) {
    int64_t partial = RoundUp(DivideUp(columns, lanesOf<float>), perBlock<float>);
    return lanesOf<float> + partial + (typeSize == sizeof(float) ? 0 : columns);
}

// Fills a row's block of `dst`, if the caller asked for it, from a block of floats.
template <typename T>
void KeepBlock(const LocalTensor<T>* dst, int64_t row, const LocalTensor<float>& block) {
    if (dst == nullptr) {
        return;
    }
    if constexpr (std::is_same_v<T, float>) {
        Copy((*dst)[row * perBlock<T>], block, perBlock<T>);
    } else {
        Cast((*dst)[row * perBlock<T>], block, RoundMode::CAST_NONE, perBlock<T>, 1, {1, 0, 0, 0});
    }
}

template <typename T, typename U>
void SoftMaxRows(const LocalTensor<T>& dst, const LocalTensor<U>* sums,
                 const LocalTensor<U>* maxima, const LocalTensor<T>& src,
                 const LocalTensor<uint8_t>& scratch, const SoftMaxTiling& tiling,
                 SoftMaxShapeInfo shape) {
    if (shape.srcK == 0) {
        shape = {tiling.srcM, tiling.srcK, tiling.srcM, tiling.srcK};
    }
    Routine routine;
    int64_t columns = shape.srcK;
    LocalTensor<float> blocks = ScratchOf<float>(scratch, SoftMaxScratch(columns, sizeof(T)));
    LocalTensor<float> partial = blocks[lanesOf<float>];
    auto reduce = [&](ReduceType type, const LocalTensor<float>& row) {
        ReduceValues(type, partial, row, partial,
                     Total(shape.oriSrcK != 0 ? shape.oriSrcK : columns));
        SpreadOverBlocks(blocks, partial, 1);
    };
    auto applyBlock = [&](const char* op, const LocalTensor<float>& to,
                          const LocalTensor<float>& from) {
        VectorCall(op, Total(columns)).Strides({1, 1, 0, 8, 8, 0}).Issue({to, from, blocks});
    };
    for (int64_t row = 0; row < shape.srcM; ++row) {
        LocalTensor<float> in, out;
        if constexpr (std::is_same_v<T, float>) {
            in = src[row * columns];
            out = dst[row * columns];
        } else {
            in = out = blocks[SoftMaxScratch(columns, sizeof(float))];
            Cast(in, src[row * columns], RoundMode::CAST_NONE, columns);
        }
        reduce(ReduceType::MAX, in);
        KeepBlock(maxima, row, blocks);
        applyBlock("vsub", out, in);
        Exp(out, out, columns);
        reduce(ReduceType::SUM, out);
        KeepBlock(sums, row, blocks);
        applyBlock("vdiv", out, out);
        if constexpr (!std::is_same_v<T, float>) {
            Cast(dst[row * columns], out, RoundMode::CAST_NONE, columns);
        }
    }
}

}  // namespace sim

template <typename T, bool isReuseSource = false, bool isBasicBlock = false, bool isNz = false,
          const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG, typename U>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<U>& sums, const LocalTensor<U>& maxima,
             const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
             const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}) {
    if (isNz) {
        sim::Fail("unsupported", "SoftMax on the NZ format");
    }
    if (config.mode != SoftmaxMode::SOFTMAX_NORMAL) {
        sim::Fail("unsupported", "SoftMax with SOFTMAX_OUTPUT_WITHOUT_BRC");
    }
    sim::SoftMaxRows(dst, &sums, &maxima, src, scratch, tiling, shape);
}

template <typename T, bool isReuseSource = false, bool isBasicBlock = false, bool isNz = false,
          const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG, typename U>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<U>& sums, const LocalTensor<U>& maxima,
             const LocalTensor<T>& src, const SoftMaxTiling& tiling,
             const SoftMaxShapeInfo& shape = {}) {
    SoftMax<T, isReuseSource, isBasicBlock, isNz, config>(dst, sums, maxima, src, sim::FreeUb(),
                                                          tiling, shape);
}

template <typename T, bool isReuseSource = false, bool isBasicBlock = false,
          const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src,
             const LocalTensor<uint8_t>& scratch, const SoftMaxTiling& tiling,
             const SoftMaxShapeInfo& shape = {}) {
    sim::SoftMaxRows<T, T>(dst, nullptr, nullptr, src, scratch, tiling, shape);
}

template <typename T, bool isReuseSource = false, bool isBasicBlock = false,
          const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SoftMaxTiling& tiling,
             const SoftMaxShapeInfo& shape = {}) {
    SoftMax(dst, src, sim::FreeUb(), tiling, shape);
}

}  // namespace AscendC
