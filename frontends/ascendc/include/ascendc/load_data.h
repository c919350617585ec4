// The 2D forms of LoadData, which move whole fractals, and Fill.
#pragma once

#include "ascendc/nd2nz.h"

namespace AscendC {

struct LoadData2DParams {
    LoadData2DParams() = default;
    LoadData2DParams(uint16_t startIndex, uint8_t repeatTimes, uint16_t srcStride, uint8_t sid,
                     uint16_t dstGap, bool ifTranspose, uint8_t addrMode)
        : startIndex(startIndex),
          repeatTimes(repeatTimes),
          srcStride(srcStride),
          sid(sid),
          dstGap(dstGap),
          ifTranspose(ifTranspose),
          addrMode(addrMode) {}

    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0;
    uint8_t sid = 0;
    uint16_t dstGap = 0;
    bool ifTranspose = false;
    uint8_t addrMode = 0;  // 1 walks the source backwards.
};
using LoadData2dParams = LoadData2DParams;

struct LoadData2dTransposeParams {
    LoadData2dTransposeParams() = default;
    LoadData2dTransposeParams(uint16_t startIndex, uint8_t repeatTimes, uint16_t srcStride,
                              uint16_t dstGap, uint16_t dstFracGap, uint8_t addrMode = 0)
        : startIndex(startIndex),
          repeatTimes(repeatTimes),
          srcStride(srcStride),
          dstGap(dstGap),
          dstFracGap(dstFracGap),
          addrMode(addrMode) {}

    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0;
    uint16_t dstGap = 0;
    uint16_t dstFracGap = 0;
    uint8_t addrMode = 0;
};

// The 950's.
struct LoadData2DParamsV2 {
    LoadData2DParamsV2() = default;
    LoadData2DParamsV2(uint32_t mStartPosition, uint32_t kStartPosition, uint16_t mStep,
                       uint16_t kStep, int32_t srcStride, uint16_t dstStride, bool ifTranspose,
                       uint8_t sid)
        : mStartPosition(mStartPosition),
          kStartPosition(kStartPosition),
          mStep(mStep),
          kStep(kStep),
          srcStride(srcStride),
          dstStride(dstStride),
          ifTranspose(ifTranspose),
          sid(sid) {}

    uint32_t mStartPosition = 0;
    uint32_t kStartPosition = 0;
    uint16_t mStep = 0;
    uint16_t kStep = 0;
    int32_t srcStride = 0;
    uint16_t dstStride = 0;
    bool ifTranspose = false;
    uint8_t sid = 0;
};

template <typename T>
struct InitConstValueParams {
    InitConstValueParams() = default;
    InitConstValueParams(uint16_t repeatTimes, uint16_t blockNum, uint16_t dstGap, T initValue)
        : repeatTimes(repeatTimes), blockNum(blockNum), dstGap(dstGap), initValue(initValue) {}

    uint16_t repeatTimes = 0;
    uint16_t blockNum = 0;
    uint16_t dstGap = 0;
    T initValue = T();
};

namespace sim {

constexpr int64_t fractalBytes = BLOCK_CUBE * ONE_BLK_SIZE;

// The ops have no backward walk, and no path from GM to L1. There each fractal is a copy.
inline void LoadEachFractal(Operand dst, Operand src, const LoadData2DParams& params) {
    int64_t step = params.addrMode ? -params.srcStride : params.srcStride;
    for (int64_t i = 0; i < params.repeatTimes; ++i) {
        Operand to = Advanced(dst, i * (1 + params.dstGap) * fractalBytes);
        Operand from = Advanced(src, (params.startIndex + i * step) * fractalBytes);
        if (std::strcmp(dst.space, "l1") == 0) {
            Issue("data_copy", {to, from}, {{"blocks", BLOCK_CUBE}});
        } else {
            Issue("load_data", {to, from}, {{"repeat", 1}},
                  {params.ifTranspose ? "transpose" : nullptr});
        }
    }
}

inline void LoadFractals(Operand dst, Operand src, const LoadData2DParams& params) {
    if (params.addrMode || std::strcmp(dst.space, "l1") == 0) {
        LoadEachFractal(dst, src, params);
        return;
    }
    Issue("load_data", {dst, Advanced(src, params.startIndex * fractalBytes)},
          {{"repeat", params.repeatTimes},
           {"src_stride", params.srcStride},
           {"dst_gap", params.dstGap}},
          {params.ifTranspose ? "transpose" : nullptr});
}

// A square is the fewest fractals that have as many rows as columns.
inline void LoadSquares(Operand dst, Operand src, const LoadData2dTransposeParams& params) {
    int64_t squareBytes = (std::strcmp(src.element, "i4") == 0 ? 4 : 2) * fractalBytes;
    int64_t calls = params.addrMode ? params.repeatTimes : 1;
    for (int64_t i = 0; i < calls; ++i) {
        Issue("load_data_transpose",
              {Advanced(dst, i * (1 + params.dstGap) * fractalBytes),
               Advanced(src, (params.startIndex - i * params.srcStride) * squareBytes)},
              {{"repeat", params.repeatTimes / calls},
               {"src_stride", params.srcStride},
               {"dst_gap", params.dstGap},
               {"dst_fractal_gap", params.dstFracGap}});
    }
}

}  // namespace sim

template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src,
              const LoadData2DParams& params) {
    sim::LoadFractals(dst, src, params);
}

template <typename T>
void LoadData(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
              const LoadData2DParams& params) {
    sim::LoadFractals(dst, src, params);
}

template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src,
              const LoadData2DParamsV2& params) {
    int64_t first = int64_t{params.kStartPosition} * params.srcStride + params.mStartPosition;
    sim::Issue("load_data_v2", {dst, sim::Advanced(src, first * sim::fractalBytes)},
               {{"m_step", params.mStep},
                {"k_step", params.kStep},
                {"src_stride", params.srcStride},
                {"dst_stride", params.dstStride}},
               {params.ifTranspose ? "transpose" : nullptr});
}

template <typename T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const LoadData2dTransposeParams& params) {
    if constexpr (sizeof(T) == 2) {
        sim::LoadFractals(dst, src,
                          {params.startIndex, params.repeatTimes, params.srcStride, 0,
                           params.dstGap, true, params.addrMode});
    } else {
        sim::LoadSquares(dst, src, params);
    }
}

template <typename T>
void Fill(const LocalTensor<T>& dst, const InitConstValueParams<sim::Exactly<T>>& params) {
    sim::Issue("init_const", {dst},
               {{"repeat", params.repeatTimes},
                {"blocks", params.blockNum},
                {"dst_gap", params.dstGap},
                {"bits", params.initValue}});
}

template <typename T>
void InitConstValue(const LocalTensor<T>& dst,
                    const InitConstValueParams<sim::Exactly<T>>& params) {
    Fill(dst, params);
}

}  // namespace AscendC
