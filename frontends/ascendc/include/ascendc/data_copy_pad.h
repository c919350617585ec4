// DataCopyPad: copies between GM and UB of any number of bytes.
#pragma once

#include "ascendc/data_copy.h"

namespace AscendC {

struct DataCopyExtParams {
    DataCopyExtParams() = default;
    constexpr DataCopyExtParams(uint16_t blockCount, uint32_t blockLen, uint32_t srcStride,
                                uint32_t dstStride, uint32_t rsv)
        : blockCount(blockCount),
          blockLen(blockLen),
          srcStride(srcStride),
          dstStride(dstStride),
          rsv(rsv) {}

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    uint32_t srcStride = 0;
    uint32_t dstStride = 0;
    uint32_t rsv = 0;
};

template <typename T>
struct DataCopyPadExtParams {
    DataCopyPadExtParams() = default;
    constexpr DataCopyPadExtParams(bool isPad, uint8_t leftPadding, uint8_t rightPadding,
                                   T paddingValue)
        : isPad(isPad),
          leftPadding(leftPadding),
          rightPadding(rightPadding),
          paddingValue(paddingValue) {}

    bool isPad = false;
    uint8_t leftPadding = 0;
    uint8_t rightPadding = 0;
    T paddingValue = {};
};

// Its value is a bit pattern.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
    using DataCopyPadExtParams::DataCopyPadExtParams;
};

namespace sim {

struct PadRegister {
    bool isSet = false;
    int64_t bits = 0;
};

inline thread_local PadRegister padRegister;

inline DataCopyExtParams Widened(const DataCopyParams& params) {
    return {params.blockCount, params.blockLen, params.srcStride, params.dstStride, 0};
}

template <typename T>
void LoadPadded(Operand dst, Operand src, const DataCopyExtParams& params,
                const DataCopyPadExtParams<T>& padding) {
    if (padding.isPad) {
        padRegister = {true, ToWord(padding.paddingValue)};
    }
    Issue("data_copy_pad", {dst, src},
          {{"count", params.blockCount},
           {"bytes", params.blockLen},
           {"src_gap", params.srcStride},
           {"dst_gap", params.dstStride},
           {"left", padding.leftPadding},
           {"right", padding.rightPadding},
           {"bits", padding.leftPadding + padding.rightPadding > 0 ? padRegister.bits : 0}},
          {padRegister.isSet ? "pad" : nullptr});
}

}  // namespace sim

// The padding of later copies whose `isPad` is false.
template <typename T, TPosition position = TPosition::MAX>
void SetPadValue(T value) {
    sim::padRegister = {true, sim::ToWord(value)};
}

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params,
                 const DataCopyPadExtParams<sim::Exactly<T>>& padding) {
    sim::LoadPadded(dst, src, params, padding);
}

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyParams& params, const DataCopyPadParams& padding) {
    sim::LoadPadded(dst, src, sim::Widened(params), padding);
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params) {
    sim::IssueCopy("data_copy_pad", dst, src,
                   {{"count", params.blockCount},
                    {"bytes", params.blockLen},
                    {"src_gap", params.srcStride},
                    {"dst_gap", params.dstStride}});
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyParams& params) {
    DataCopyPad(dst, src, sim::Widened(params));
}

}  // namespace AscendC
