// Broadcast, along one axis of a vector or a matrix.
#pragma once

#include "ascendc/routine.h"

namespace AscendC {
namespace sim {

// Copies `rows` rows of whole blocks. Both source strides count blocks.
template <typename T>
void CopyRows(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t rows, int64_t columns,
              int64_t srcBlockStride, int64_t srcRowStride) {
    constexpr int64_t longestStride = 4095;
    int64_t blocks = columns / perBlock<T>, most = blocks > longestStride ? 1 : MAX_REPEAT_TIMES;
    for (int64_t row = 0; row < rows; row += most) {
        VectorCall("vcopy", {columns, Least(most, rows - row)})
            .DstStrides(1, most == 1 ? 0 : blocks)
            .SrcStrides(srcBlockStride, srcRowStride)
            .Issue({dst[row * columns], src[row * srcRowStride * perBlock<T>]});
    }
}

}  // namespace sim

template <typename T, int32_t rank, int32_t axis, bool isReuseSource = false>
void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t dstShape[],
               const uint32_t srcShape[], const LocalTensor<uint8_t>& scratch = sim::FreeUb()) {
    static_assert(0 <= axis && axis < rank && rank <= 2, "it takes a vector or a matrix");
    constexpr int64_t block = sim::perBlock<T>;
    int64_t rows = rank == 2 ? dstShape[0] : 1, srcRows = rank == 2 ? srcShape[0] : 1;
    int64_t columns = dstShape[rank - 1], srcColumns = srcShape[rank - 1];
    if ((srcRows != rows && srcRows != 1) || (srcColumns != columns && srcColumns != 1)) {
        sim::Fail("bounds", "each size of Broadcast's source must be 1, or that of its result");
    }
    sim::Routine routine;
    bool hasWholeBlocks = sizeof(T) > 1 && columns % block == 0;
    if (hasWholeBlocks && srcColumns == columns) {
        sim::CopyRows(dst, src, rows, columns, 1, srcRows == 1 ? 0 : columns / block);
    } else if (hasWholeBlocks && srcRows == rows) {
        LocalTensor<T> blocks = sim::ScratchOf<T>(scratch, block * block);
        for (int64_t row = 0; row < rows; row += block) {
            int64_t count = sim::Least(block, rows - row);
            sim::SpreadOverBlocks(blocks, src[row], count);
            sim::CopyRows(dst[row * columns], blocks, count, columns, 0, 1);
        }
    } else {
        sim::Rearrange(dst, src, scratch, rows * columns, [=](int64_t i) {
            return i / columns % srcRows * srcColumns + i % srcColumns;
        });
    }
}

// Its earlier name.
template <typename T, int32_t rank, int32_t axis, bool isReuseSource = false>
void BroadCast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t dstShape[],
               const uint32_t srcShape[], const LocalTensor<uint8_t>& scratch = sim::FreeUb()) {
    Broadcast<T, rank, axis>(dst, src, dstShape, srcShape, scratch);
}

}  // namespace AscendC
