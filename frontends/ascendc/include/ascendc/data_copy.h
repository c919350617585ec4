// DataCopy in whole 32-byte blocks.
#pragma once

#include "ascendc/atomic.h"
#include "ascendc/cube_tables.h"
#include "ascendc/tensor.h"

namespace AscendC {

// Parameter structs have constructors of the exact arity. With default arguments, a list in braces
// would fit several of them.
struct DataCopyParams {
    DataCopyParams() = default;
    DataCopyParams(uint16_t blockCount, uint16_t blockLen, uint16_t srcGap, uint16_t dstGap)
        : blockCount(blockCount), blockLen(blockLen), srcStride(srcGap), dstStride(dstGap) {}

    uint16_t blockCount = 1;
    uint16_t blockLen = 0;
    // Each gap has an old name and a new one.
    union {
        uint16_t srcStride = 0;
        uint16_t srcGap;
    };
    union {
        uint16_t dstStride = 0;
        uint16_t dstGap;
    };
};

namespace sim {

inline void CopyBlocks(Operand dst, Operand src, const DataCopyParams& params) {
    if (IsTable(dst)) {
        LoadTable(dst, src, params.blockCount, params.blockLen, params.srcStride, params.dstStride);
        return;
    }
    IssueCopy("data_copy", dst, src,
              {{"count", params.blockCount},
               {"blocks", params.blockLen},
               {"src_gap", params.srcStride},
               {"dst_gap", params.dstStride}});
}

// As on the device, a last part of a block is not copied.
inline void CopyBytes(Operand dst, Operand src, int64_t size) {
    if (IsTable(dst)) {
        LoadTable(dst, src, size);
        return;
    }
    IssueCopy("data_copy", dst, src, {{"blocks", size / ONE_BLK_SIZE}});
}

}  // namespace sim

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t count) {
    sim::CopyBytes(dst, src, sim::BytesOf<T>(count));
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params) {
    sim::CopyBlocks(dst, src, params);
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    sim::CopyBytes(dst, src, sim::BytesOf<T>(count));
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params) {
    sim::CopyBlocks(dst, src, params);
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    sim::CopyBytes(dst, src, sim::BytesOf<T>(count));
}

// The types differ only on the way into the bias table.
template <typename T, typename U>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyParams& params) {
    sim::CopyBlocks(dst, src, params);
}

}  // namespace AscendC
