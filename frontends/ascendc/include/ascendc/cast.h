// Cast and CastDequant on tensors.
#pragma once

#include "ascendc/vector.h"

namespace AscendC {

enum class RoundMode : uint8_t {
    CAST_NONE,
    CAST_RINT,
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,
    CAST_TRUNC,
    CAST_ODD,
};

namespace sim {

template <typename T, typename U>
VectorCall CastCall(RoundMode mode, Lanes lanes) {
    constexpr const char* names[] = {nullptr, "rint", "floor", "ceil", "round", "trunc", "odd"};
    VectorCall call("vcast", lanes);
    call.Mode("saturate", isShortFloat<T> && SaturatesFloats());
    if (std::is_same_v<T, half> && std::is_same_v<U, int32_t>) {
        return call.Set("scale", deqScale.toHalf);
    }
    return call.Mode(names[static_cast<int>(mode)]);
}

template <bool hasWords, bool isSecondHalf, typename T, typename U>
void Dequantise(const LocalTensor<T>& dst, const LocalTensor<U>& src, Lanes lanes,
                const UnaryRepeatParams& params) {
    if (std::is_same_v<U, int32_t>) {
        CastCall<T, U>(RoundMode::CAST_NONE, lanes).Strides(params).Issue({dst, src});
        return;
    }
    VectorCall call("vcast_dequant", lanes);
    call.Strides(params).Mode("second_half", isSecondHalf);
    if (hasWords) {
        call.Issue({dst, src, deqScale.words});
    } else {
        call.Set("scale", deqScale.scale).Set("offset", deqScale.offset).Issue({dst, src});
    }
}

}  // namespace sim

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, uint32_t count) {
    sim::CastCall<T, U>(mode, sim::Counted(count)).Issue({dst, src});
}

template <typename T, typename U, bool isSetMask = true>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, sim::Mask mask,
          uint8_t repeat, const UnaryRepeatParams& params) {
    sim::Lanes lanes = sim::Masked<isSetMask, T, U>(mask, repeat);
    sim::CastCall<T, U>(mode, lanes).Strides(params).Issue({dst, src});
}

template <typename T, typename U, bool isVecDeq = true, bool halfBlock = true>
void CastDequant(const LocalTensor<T>& dst, const LocalTensor<U>& src, uint32_t count) {
    sim::Dequantise<isVecDeq, halfBlock>(dst, src, sim::Counted(count), {});
}

template <typename T, typename U, bool isSetMask = true, bool isVecDeq = true,
          bool halfBlock = true>
void CastDequant(const LocalTensor<T>& dst, const LocalTensor<U>& src, sim::Mask mask,
                 uint8_t repeat, const UnaryRepeatParams& params) {
    sim::Lanes lanes = sim::Masked<isSetMask, T, U>(mask, repeat);
    sim::Dequantise<isVecDeq, halfBlock>(dst, src, lanes, params);
}

}  // namespace AscendC
