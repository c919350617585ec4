// The reducing instructions: over each repeat, each block or each pair.
#pragma once

#include "ascendc/vector.h"

namespace AscendC {

enum class ReduceType : uint8_t { SUM, MAX, MIN };
enum class ReduceOrder : uint8_t {
    ORDER_VALUE_INDEX,
    ORDER_INDEX_VALUE,
    ORDER_ONLY_VALUE,
    ORDER_ONLY_INDEX,
};

namespace sim {

inline VectorCall WholeReduceCall(ReduceType type, ReduceOrder order, Lanes lanes) {
    constexpr const char* ops[] = {"whole_reduce_sum", "whole_reduce_max", "whole_reduce_min"};
    constexpr const char* orders[] = {"value_index", "index_value", nullptr, "only_index"};
    return VectorCall(ops[static_cast<int>(type)], lanes)
        .Mode(orders[static_cast<int>(order)], type != ReduceType::SUM);
}

}  // namespace sim

template <ReduceType type, typename T, typename U, bool isSetMask = true>
void ReduceRepeat(const LocalTensor<T>& dst, const LocalTensor<U>& src, sim::Mask mask,
                  int32_t repeat, int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride,
                  ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {
    sim::WholeReduceCall(type, order, sim::Masked<isSetMask, U>(mask, repeat))
        .Set("dst_stride", dstRepStride)
        .SrcStrides(srcBlkStride, srcRepStride)
        .Issue({dst, src});
}

template <ReduceType type, typename T, typename U, bool isSetMask = true>
void ReduceDataBlock(const LocalTensor<T>& dst, const LocalTensor<U>& src, sim::Mask mask,
                     int32_t repeat, int32_t dstRepStride, int32_t srcBlkStride,
                     int32_t srcRepStride) {
    constexpr const char* ops[] = {"block_reduce_sum", "block_reduce_max", "block_reduce_min"};
    sim::VectorCall(ops[static_cast<int>(type)], sim::Masked<isSetMask, U>(mask, repeat))
        .Set("dst_stride", dstRepStride)
        .SrcStrides(srcBlkStride, srcRepStride)
        .Issue({dst, src});
}

template <ReduceType type, typename T, typename U, bool isSetMask = true>
void ReducePairElem(const LocalTensor<T>& dst, const LocalTensor<U>& src, sim::Mask mask,
                    int32_t repeat, int32_t dstRepStride, int32_t srcBlkStride,
                    int32_t srcRepStride) {
    static_assert(type == ReduceType::SUM, "pairs can only be summed");
    sim::VectorCall("pair_reduce_sum", sim::Masked<isSetMask, U>(mask, repeat))
        .Set("dst_stride", dstRepStride)
        .SrcStrides(srcBlkStride, srcRepStride)
        .Issue({dst, src});
}

}  // namespace AscendC
