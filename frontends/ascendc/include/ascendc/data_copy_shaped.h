// The forms of DataCopy between GM and UB that are loops of copies: slices, and NZ to ND.
#pragma once

#include "ascendc/data_copy_pad.h"

namespace AscendC {

// One axis, the innermost first. `stride` is the gap between pieces, and `endIndex` is inclusive.
struct SliceInfo {
    SliceInfo() = default;
    constexpr SliceInfo(uint32_t startIndex, uint32_t endIndex, uint32_t stride, uint32_t burstLen,
                        uint32_t shapeValue = 0)
        : startIndex(startIndex),
          endIndex(endIndex),
          stride(stride),
          burstLen(burstLen),
          shapeValue(shapeValue) {}

    uint32_t startIndex = 0;
    uint32_t endIndex = 0;
    uint32_t stride = 0;
    uint32_t burstLen = 1;
    uint32_t shapeValue = 0;
};

struct Nz2NdParamsFull {
    Nz2NdParamsFull() = default;
    constexpr Nz2NdParamsFull(uint16_t ndNum, uint16_t nValue, uint16_t dValue,
                              uint16_t srcNdMatrixStride, uint16_t srcNStride, uint16_t dstDStride,
                              uint16_t dstNdMatrixStride)
        : ndNum(ndNum),
          nValue(nValue),
          dValue(dValue),
          srcNdMatrixStride(srcNdMatrixStride),
          srcNStride(srcNStride),
          dstDStride(dstDStride),
          dstNdMatrixStride(dstNdMatrixStride) {}

    uint16_t ndNum = 1;
    uint16_t nValue = 0;
    uint16_t dValue = 0;
    uint16_t srcNdMatrixStride = 1;
    uint16_t srcNStride = 0;
    uint16_t dstDStride = 0;
    uint16_t dstNdMatrixStride = 1;
};

namespace sim {

// Where a slice's piece of this number starts, in elements, or -1 after the last.
template <typename Tensor>
int64_t PieceOfSlice(const Tensor& tensor, const SliceInfo* axes, uint32_t rank, int64_t number) {
    int64_t offset = 0, axisStep = 1;
    for (uint32_t i = 0; i < rank; ++i) {
        const SliceInfo& axis = axes[i];
        int64_t length =
            i > 0 ? 1 : CountIn<typename Tensor::PrimType>(axis.burstLen * ONE_BLK_SIZE);
        int64_t step = length + axis.stride;
        int64_t pieces =
            length == 0 ? 0 : (int64_t{axis.endIndex} + 1 - axis.startIndex + axis.stride) / step;
        if (pieces <= 0) {
            return -1;
        }
        offset += (axis.startIndex + number % pieces * step) * axisStep;
        number /= pieces;
        axisStep *= axis.shapeValue != 0 ? axis.shapeValue : tensor.GetShapeInfo().shape[i];
    }
    return number == 0 ? offset : -1;
}

template <typename To, typename From>
void CopySlice(const To& dst, const From& src, const SliceInfo* dstAxes, const SliceInfo* srcAxes,
               uint32_t rank) {
    for (int64_t number = 0;; ++number) {
        int64_t to = PieceOfSlice(dst, dstAxes, rank, number);
        int64_t from = PieceOfSlice(src, srcAxes, rank, number);
        if ((to < 0) != (from < 0) || dstAxes[0].burstLen != srcAxes[0].burstLen) {
            Fail("bounds", "the two slices of a DataCopy must have as many pieces, of one length");
        }
        if (to < 0) {
            return;
        }
        CopyBytes(dst[to], src[from], srcAxes[0].burstLen * ONE_BLK_SIZE);
    }
}

}  // namespace sim

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const SliceInfo dstAxes[],
              const SliceInfo srcAxes[], uint32_t rank = 1) {
    sim::CopySlice(dst, src, dstAxes, srcAxes, rank);
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const SliceInfo dstAxes[],
              const SliceInfo srcAxes[], uint32_t rank = 1) {
    sim::CopySlice(dst, src, dstAxes, srcAxes, rank);
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
              const Nz2NdParamsFull& params) {
    constexpr uint32_t side = 16;
    DataCopyExtParams strip(params.nValue, side * sizeof(T), 0,
                            (params.dstDStride - side) * sizeof(T), 0);
    for (uint32_t matrix = 0; matrix < params.ndNum; ++matrix) {
        for (uint32_t column = 0; column < params.dValue; column += side) {
            DataCopyPad(
                dst[matrix * params.dstNdMatrixStride + column],
                src[matrix * params.srcNdMatrixStride * side * side + column * params.srcNStride],
                strip);
        }
    }
}

}  // namespace AscendC
