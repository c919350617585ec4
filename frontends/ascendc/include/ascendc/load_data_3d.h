// The 3D LoadData, and the registers that describe its source.
#pragma once

#include "ascendc/load_data.h"

namespace AscendC {

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };

// Whether a call sets those registers from its own parameters.
struct IsResetLoad3dConfig {
    bool isSetFMatrix = true;
    bool isSetPadding = true;
};
inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG = {true, true};

template <typename T>
struct LoadData3DParamsV2 {
    LoadData3DParamsV2() = default;
    LoadData3DParamsV2(const uint8_t (&pads)[4], uint16_t l1H, uint16_t l1W, uint16_t channelSize,
                       uint16_t kExtension, uint16_t mExtension, uint16_t kStartPt,
                       uint16_t mStartPt, uint8_t strideW, uint8_t strideH, uint8_t filterW,
                       uint8_t filterH, uint8_t dilationFilterW, uint8_t dilationFilterH,
                       bool enTranspose, bool enSmallK, T padValue, bool filterSizeW = false,
                       bool filterSizeH = false, bool fMatrixCtrl = false)
        : padList{pads[0], pads[1], pads[2], pads[3]},
          l1H(l1H),
          l1W(l1W),
          channelSize(channelSize),
          kExtension(kExtension),
          mExtension(mExtension),
          kStartPt(kStartPt),
          mStartPt(mStartPt),
          strideW(strideW),
          strideH(strideH),
          filterW(filterW),
          filterH(filterH),
          dilationFilterW(dilationFilterW),
          dilationFilterH(dilationFilterH),
          enTranspose(enTranspose),
          enSmallK(enSmallK),
          padValue(padValue),
          filterSizeW(filterSizeW),
          filterSizeH(filterSizeH),
          fMatrixCtrl(fMatrixCtrl) {}

    uint8_t padList[4] = {};  // Left, right, top and bottom.
    uint16_t l1H = 0;
    uint16_t l1W = 0;
    uint16_t channelSize = 0;
    uint16_t kExtension = 0;
    uint16_t mExtension = 0;
    uint16_t kStartPt = 0;
    uint16_t mStartPt = 0;
    uint8_t strideW = 1;
    uint8_t strideH = 1;
    uint8_t filterW = 1;
    uint8_t filterH = 1;
    uint8_t dilationFilterW = 1;
    uint8_t dilationFilterH = 1;
    bool enTranspose = false;
    bool enSmallK = false;
    T padValue = T();
    bool filterSizeW = false;  // Adds 256 to filterW.
    bool filterSizeH = false;
    bool fMatrixCtrl = false;  // Takes the image of FMATRIX_RIGHT.
};

// The same, with fields packed into words from their low bits up.
struct LoadData3DParamsV2Pro {
    LoadData3DParamsV2Pro() {}  // As an aggregate, it would fit the braces of other forms.

    uint16_t channelSize = 0;
    bool enTranspose = false;
    bool enSmallK = false;
    bool filterSizeW = false;
    bool filterSizeH = false;
    bool fMatrixCtrl = false;
    uint64_t extConfig = 0;                  // kExtension, mExtension, kStartPt, mStartPt.
    uint64_t filterConfig = 0x010101010101;  // The stride, filter and dilation, each W and then H.
};

struct LoadDataRepeatParam {
    uint16_t repeatStride = 0;
    uint8_t repeatTime = 1;
    uint8_t repeatMode = 0;
    uint16_t dstStride = 0;
};

namespace sim {

struct Image {
    uint16_t height;
    uint16_t width;
    uint8_t pads[4];
};

inline thread_local Image featureMaps[2] = {};  // By FmatrixMode.

template <typename T>
void LoadImage(Operand dst, Operand src, const LoadData3DParamsV2<T>& params) {
    const Image& image = featureMaps[params.fMatrixCtrl];
    bool isTransposed = params.enTranspose && std::strcmp(dst.space, "l0a") == 0;
    Issue("load_data_3d", {dst, src},
          {{"height", image.height},
           {"width", image.width},
           {"channels", params.channelSize},
           {"m", params.mExtension},
           {"k", params.kExtension},
           {"m_start", params.mStartPt},
           {"k_start", params.kStartPt},
           {"filter_h", params.filterH + 256 * params.filterSizeH},
           {"filter_w", params.filterW + 256 * params.filterSizeW},
           {"stride_h", params.strideH},
           {"stride_w", params.strideW},
           {"dilation_h", params.dilationFilterH},
           {"dilation_w", params.dilationFilterW},
           {"pad_left", image.pads[0]},
           {"pad_right", image.pads[1]},
           {"pad_top", image.pads[2]},
           {"pad_bottom", image.pads[3]}},
          {isTransposed ? "transpose" : nullptr});
}

}  // namespace sim

inline void SetFmatrix(uint16_t l1H, uint16_t l1W, const uint8_t padList[4], FmatrixMode mode) {
    sim::Image& image = sim::featureMaps[static_cast<int>(mode)];
    image = {l1H, l1W, {padList[0], padList[1], padList[2], padList[3]}};
}

inline void Load3DSetFMatrixCal(uint16_t l1H, uint16_t l1W, const uint8_t padList[4]) {
    SetFmatrix(l1H, l1W, padList, FmatrixMode::FMATRIX_LEFT);
}

// Nothing reads the value, since a load with any padding is refused.
template <typename T>
void SetLoadDataPaddingValue(T) {}

inline void SetLoadDataRepeat(const LoadDataRepeatParam& params) {
    if (params.repeatTime != 1) {
        sim::Fail("unsupported", "SetLoadDataRepeat with repeatTime = %d", params.repeatTime);
    }
}

inline void SetLoadDataBoundary(uint32_t boundary) {
    if (boundary != 0) {
        sim::Fail("unsupported", "SetLoadDataBoundary with a boundary");
    }
}

template <typename T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG,
          typename U>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src,
              const LoadData3DParamsV2<U>& params) {
    if (config.isSetFMatrix) {
        SetFmatrix(params.l1H, params.l1W, params.padList, FmatrixMode{params.fMatrixCtrl});
    }
    sim::LoadImage(dst, src, params);
}

template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src,
              const LoadData3DParamsV2Pro& packed) {
    auto extent = [&](int i) { return static_cast<uint16_t>(packed.extConfig >> 16 * i); };
    auto filter = [&](int i) { return static_cast<uint8_t>(packed.filterConfig >> 8 * i); };
    LoadData3DParamsV2<int> params({}, 0, 0, packed.channelSize, extent(0), extent(1), extent(2),
                                   extent(3), filter(0), filter(1), filter(2), filter(3), filter(4),
                                   filter(5), packed.enTranspose, packed.enSmallK, 0,
                                   packed.filterSizeW, packed.filterSizeH, packed.fMatrixCtrl);
    sim::LoadImage(dst, src, params);
}

}  // namespace AscendC
