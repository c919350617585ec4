// The DataCopy that cuts row-major matrices into fractals on their way from GM.
#pragma once

#include "ascendc/tensor.h"

namespace AscendC {

constexpr int32_t BLOCK_CUBE = 16;

struct Nd2NzParams {
    Nd2NzParams() = default;
    Nd2NzParams(uint16_t ndNum, uint16_t nValue, uint32_t dValue, uint64_t srcNdMatrixStride,
                uint64_t srcDValue, uint16_t dstNzC0Stride, uint16_t dstNzNStride,
                uint32_t dstNzMatrixStride)
        : ndNum(ndNum),
          nValue(nValue),
          dValue(dValue),
          srcNdMatrixStride(srcNdMatrixStride),
          srcDValue(srcDValue),
          dstNzC0Stride(dstNzC0Stride),
          dstNzNStride(dstNzNStride),
          dstNzMatrixStride(dstNzMatrixStride) {}

    // Some fields are wider on the 950. They are wide here, so that too large a value is reported.
    uint16_t ndNum = 0;
    uint16_t nValue = 0;
    uint32_t dValue = 0;
    uint64_t srcNdMatrixStride = 0;
    uint64_t srcDValue = 0;
    uint16_t dstNzC0Stride = 0;
    uint16_t dstNzNStride = 0;
    uint32_t dstNzMatrixStride = 0;
};

namespace sim {

inline Operand Advanced(Operand operand, int64_t bytes) {
    operand.offset += bytes;
    return operand;
}

inline void Nd2NzIntoL1(Operand dst, Operand src, const Nd2NzParams& params) {
    // The chip ignores the strides of a single row or matrix, and programs leave anything there.
    bool hasRows = params.nValue > 1;
    bool hasMatrices = params.ndNum > 1;
    Issue("nd2nz", {dst, src},
          {{"rows", params.nValue},
           {"columns", params.dValue},
           {"src_stride", hasRows ? params.srcDValue : 1},
           {"dst_c0_stride", params.dstNzC0Stride},
           {"dst_row_stride", hasRows ? params.dstNzNStride : 1},
           {"matrices", params.ndNum},
           {"src_matrix_stride", hasMatrices ? params.srcNdMatrixStride : 0},
           {"dst_matrix_stride", hasMatrices ? params.dstNzMatrixStride : 0}});
}

// A vector core has no such instruction, so each column of blocks is a copy of its own.
inline void Nd2NzIntoUb(Operand dst, Operand src, const Nd2NzParams& params, int64_t elementSize) {
    int64_t rowBytes = params.dValue * elementSize;
    for (int64_t matrix = 0; matrix < params.ndNum; ++matrix) {
        Operand to = Advanced(dst, matrix * params.dstNzMatrixStride * elementSize);
        Operand from = Advanced(src, matrix * params.srcNdMatrixStride * elementSize);
        for (int64_t start = 0; start < rowBytes; start += ONE_BLK_SIZE) {
            int64_t bytes = rowBytes - start < ONE_BLK_SIZE ? rowBytes - start : ONE_BLK_SIZE;
            Issue("data_copy_pad",
                  {Advanced(to, start * params.dstNzC0Stride), Advanced(from, start)},
                  {{"count", params.nValue},
                   {"bytes", bytes},
                   {"src_gap", params.srcDValue * elementSize - bytes},
                   {"dst_gap", params.dstNzNStride - 1},
                   {"right", (ONE_BLK_SIZE - bytes) / elementSize}},
                  {"pad"});
        }
    }
}

}  // namespace sim

template <typename T, bool enableSmallC0 = false>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& params) {
    if (enableSmallC0) {
        sim::Fail("unsupported", "DataCopy with enableSmallC0");
    }
    if (dst.Memory() == Hardware::UB) {
        sim::Nd2NzIntoUb(dst, src, params, sizeof(T));
    } else {
        sim::Nd2NzIntoL1(dst, src, params);
    }
}

}  // namespace AscendC
