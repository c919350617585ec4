// TransDataTo5HD and Transpose.
#pragma once

#include "ascendc/routine.h"

namespace AscendC {

constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16;

struct TransDataTo5HDParams {
    TransDataTo5HDParams() = default;
    constexpr TransDataTo5HDParams(bool dstHighHalf, bool srcHighHalf, uint8_t repeatTimes,
                                   uint16_t dstRepStride, uint16_t srcRepStride)
        : dstHighHalf(dstHighHalf),
          srcHighHalf(srcHighHalf),
          repeatTimes(repeatTimes),
          dstRepStride(dstRepStride),
          srcRepStride(srcRepStride) {}

    bool dstHighHalf = false;
    bool srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0;
    uint16_t srcRepStride = 0;
};

enum class TransposeType : uint8_t {
    TRANSPOSE_TYPE_NONE,
    TRANSPOSE_NZ2ND_0213,
    TRANSPOSE_NZ2NZ_0213,
    TRANSPOSE_NZ2NZ_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITHOUT_N,
    TRANSPOSE_NZ2NZ_012_WITHOUT_N,
    TRANSPOSE_ND2ND_ONLY,
    TRANSPOSE_ND_UB_GM,
    TRANSPOSE_GRAD_ND_UB_GM,
    TRANSPOSE_ND2ND_B16,
    TRANSPOSE_NCHW2NHWC,
    TRANSPOSE_NHWC2NCHW,
    TRANSPOSE_ND2ND_021,
    TRANSPOSE_ND2ND_102,
    TRANSPOSE_ND2ND_210,
    TRANSPOSE_ND2NZ_WITH_INTLV,
};

struct TransposeParamsExt {
    uint16_t nSize = 0;
    uint16_t cSize = 0;
    uint16_t hSize = 0;
    uint16_t wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;

    TransposeParamsExt() = default;
    constexpr TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w, TransposeType type)
        : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}
};

namespace sim {

// Lines are so many blocks apart.
template <typename T>
void TransposeLines(const LocalTensor<T>& dst, int64_t dstLine, const LocalTensor<T>& src,
                    int64_t srcLine, const TransDataTo5HDParams& params) {
    Issue("trans_data_to_5hd", {dst, src},
          {{"repeat", params.repeatTimes},
           {"dst_line", dstLine},
           {"src_line", srcLine},
           {"dst_stride", params.dstRepStride},
           {"src_stride", params.srcRepStride},
           {"dst_high", sizeof(T) == 1 && params.dstHighHalf},
           {"src_high", sizeof(T) == 1 && params.srcHighHalf}});
}

// The blocks from one line of a list to the next. A line takes `width` entries.
template <typename T>
int64_t LineStep(const LocalTensor<T>* list, int width) {
    int64_t first = list[0].GetPhyAddr(), step = list[width].GetPhyAddr() - first;
    for (int i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; ++i) {
        int64_t expected = first + i / width * step + i % width * ONE_BLK_SIZE;
        if (step < 0 || static_cast<int64_t>(list[i].GetPhyAddr()) != expected) {
            Fail("unsupported", "TransDataTo5HD with addresses that do not rise in even steps");
        }
    }
    if (step % ONE_BLK_SIZE != 0) {
        Fail("alignment", "TransDataTo5HD is given addresses that are not multiples of 32 bytes");
    }
    return step / ONE_BLK_SIZE;
}

}  // namespace sim

template <typename T>
void TransDataTo5HD(const LocalTensor<T>* dstList, const LocalTensor<T>* srcList,
                    const TransDataTo5HDParams& params) {
    sim::TransposeLines(dstList[0], sim::LineStep(dstList, sizeof(T) == 4 ? 2 : 1), srcList[0],
                        sim::LineStep(srcList, 1), params);
}

template <typename T>
void TransDataTo5HD(const uint64_t* dstList, const uint64_t* srcList,
                    const TransDataTo5HDParams& params) {
    LocalTensor<T> dst[NCHW_CONV_ADDR_LIST_SIZE], src[NCHW_CONV_ADDR_LIST_SIZE];
    for (int i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; ++i) {
        dst[i] = LocalTensor<T>(sim::LocalBytes::InUb(dstList[i]));
        src[i] = LocalTensor<T>(sim::LocalBytes::InUb(srcList[i]));
    }
    TransDataTo5HD(dst, src, params);
}

template <typename T>
void TransDataTo5HD(const LocalTensor<uint64_t>& dstList, const LocalTensor<uint64_t>& srcList,
                    const TransDataTo5HDParams& params) {
    uint64_t dst[NCHW_CONV_ADDR_LIST_SIZE], src[NCHW_CONV_ADDR_LIST_SIZE];
    {
        sim::OnScalarUnit scope;
        for (int i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; ++i) {
            dst[i] = dstList.GetValue(i);
            src[i] = srcList.GetValue(i);
        }
    }
    TransDataTo5HD<T>(dst, src, params);
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
    sim::Issue("vtranspose", {dst, src});
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const LocalTensor<uint8_t>& scratch, const TransposeParamsExt& params) {
    if (params.transposeType == TransposeType::TRANSPOSE_ND2ND_B16) {
        return Transpose(dst, src);
    }
    bool isToNhwc = params.transposeType == TransposeType::TRANSPOSE_NCHW2NHWC;
    if (!isToNhwc && params.transposeType != TransposeType::TRANSPOSE_NHWC2NCHW) {
        sim::Fail("bounds",
                  "with TransposeParamsExt, the type is ND2ND_B16, NCHW2NHWC or NHWC2NCHW");
    }
    int64_t pixels = params.hSize * params.wSize, image = pixels * params.cSize;
    int64_t rows = isToNhwc ? params.cSize : pixels, columns = isToNhwc ? pixels : params.cSize;
    sim::Routine routine;
    sim::Rearrange(dst, src, scratch, params.nSize * image, [=](int64_t i) {
        return i / image * image + i % rows * columns + i % image / rows;
    });
}

}  // namespace AscendC
