// The earlier names of calls that have been renamed. Shipped kernels still use them.
#pragma once

#include "ascendc/atomic.h"
#include "ascendc/cast.h"
#include "ascendc/compare.h"
#include "ascendc/reduce.h"
#include "generated/vector_calls.h"

namespace AscendC {

inline void SetAtomicNone() { DisableDmaAtomic(); }

template <typename T, bool isSetMask = true>
void FusedMulAddRelu(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
                     const LocalTensor<T>& src1, int32_t count) {
    MulAddRelu<T, isSetMask>(dst, src0, src1, count);
}

template <typename T, bool isSetMask = true>
void FusedMulAddRelu(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
                     const LocalTensor<T>& src1, sim::Mask mask, uint8_t repeat,
                     const BinaryRepeatParams& params) {
    MulAddRelu<T, isSetMask>(dst, src0, src1, mask, repeat, params);
}

template <typename T, typename U>
void CompareScalar(const LocalTensor<U>& dst, const LocalTensor<T>& src, sim::Exactly<T> scalar,
                   CMPMODE mode, uint32_t count) {
    Compares(dst, src, scalar, mode, count);
}

template <typename T, typename U, bool isSetMask = true>
void CompareScalar(const LocalTensor<U>& dst, const LocalTensor<T>& src, sim::Exactly<T> scalar,
                   CMPMODE mode, sim::Mask mask, uint8_t repeat, const UnaryRepeatParams& params) {
    Compares<T, U, isSetMask>(dst, src, scalar, mode, mask, repeat, params);
}

template <typename T, typename U, bool isVecDeq = true, bool halfBlock = true>
void CastDeq(const LocalTensor<T>& dst, const LocalTensor<U>& src, uint32_t count) {
    CastDequant<T, U, isVecDeq, halfBlock>(dst, src, count);
}

template <typename T, typename U, bool isSetMask = true, bool isVecDeq = true,
          bool halfBlock = true>
void CastDeq(const LocalTensor<T>& dst, const LocalTensor<U>& src, sim::Mask mask, uint8_t repeat,
             const UnaryRepeatParams& params) {
    CastDequant<T, U, isSetMask, isVecDeq, halfBlock>(dst, src, mask, repeat, params);
}

#define ASCEND_WHOLE_REDUCE(Name, type)                                                         \
    template <typename T, bool isSetMask = true>                                                \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, sim::Mask mask,             \
              int32_t repeat, int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride, \
              ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {                             \
        ReduceRepeat<type, T, T, isSetMask>(dst, src, mask, repeat, dstRepStride, srcBlkStride, \
                                            srcRepStride, order);                               \
    }

ASCEND_WHOLE_REDUCE(WholeReduceSum, ReduceType::SUM)
ASCEND_WHOLE_REDUCE(WholeReduceMax, ReduceType::MAX)
ASCEND_WHOLE_REDUCE(WholeReduceMin, ReduceType::MIN)
#undef ASCEND_WHOLE_REDUCE

// These took their repeats before their mask.
#define ASCEND_PART_REDUCE(Name, NewName, type)                                                   \
    template <typename T, bool isSetMask = true>                                                  \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeat,               \
              sim::Mask mask, int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride) { \
        NewName<type, T, T, isSetMask>(dst, src, mask, repeat, dstRepStride, srcBlkStride,        \
                                       srcRepStride);                                             \
    }

ASCEND_PART_REDUCE(BlockReduceSum, ReduceDataBlock, ReduceType::SUM)
ASCEND_PART_REDUCE(BlockReduceMax, ReduceDataBlock, ReduceType::MAX)
ASCEND_PART_REDUCE(BlockReduceMin, ReduceDataBlock, ReduceType::MIN)
ASCEND_PART_REDUCE(PairReduceSum, ReducePairElem, ReduceType::SUM)
#undef ASCEND_PART_REDUCE

}  // namespace AscendC
