// Arithmetic of the scalar unit.
#pragma once

#include "ascendc/cast.h"

namespace AscendC {

// Each gives 0 for a divisor of 0.
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }

template <int bit>
int64_t GetBitCount(uint64_t value) {
    return __builtin_popcountll(bit == 1 ? value : ~value);
}

// The place of the lowest such bit, or -1.
template <int bit>
int64_t GetSFFValue(uint64_t value) {
    return __builtin_ffsll(bit == 1 ? value : ~value) - 1;
}

inline int64_t CountLeadingZero(uint64_t value) { return value == 0 ? 64 : __builtin_clzll(value); }

// How many bits after the sign equal it, or -1 if all do.
inline int64_t CountBitsCntSameAsSignBit(int64_t value) {
    return value == 0 || value == -1 ? -1 : __builtin_clrsbll(value);
}

template <typename T>
float ToFloat(const T& value) {
    return static_cast<float>(value);
}

inline bfloat16_t ToBfloat16(float value) { return static_cast<bfloat16_t>(value); }
inline bfloat16_t Cast(float value) { return ToBfloat16(value); }

template <typename T, std::enable_if_t<sim::isShortFloat<T>, int> = 0>
float Cast(T value) {
    return ToFloat(value);
}

namespace sim {

// Toward zero, with the last bit set if anything was lost.
inline half RoundedToOdd(float value) {
    half nearest = static_cast<half>(value);
    float back = static_cast<float>(nearest);
    if (back == value || value != value) {
        return nearest;
    }
    return FromWord<half>((ToWord(nearest) - (std::fabs(back) > std::fabs(value))) | 1);
}

inline int32_t RoundedToInt(float value, RoundMode mode) {
    float whole = mode == RoundMode::CAST_FLOOR   ? std::floor(value)
                  : mode == RoundMode::CAST_CEIL  ? std::ceil(value)
                  : mode == RoundMode::CAST_ROUND ? std::round(value)
                                                  : std::nearbyint(value);
    double clamped = std::fmin(std::fmax(double{whole}, INT32_MIN), INT32_MAX);
    return value != value ? 0 : static_cast<int32_t>(clamped);
}

}  // namespace sim

template <typename From, typename To, RoundMode mode>
To Cast(From value) {
    if constexpr (std::is_same_v<To, half>) {
        static_assert(mode == RoundMode::CAST_ODD, "a scalar becomes a half only with CAST_ODD");
        return sim::RoundedToOdd(value);
    } else {
        static_assert(mode >= RoundMode::CAST_RINT && mode <= RoundMode::CAST_ROUND,
                      "a scalar becomes an int32_t with CAST_RINT, FLOOR, CEIL or ROUND");
        return sim::RoundedToInt(value, mode);
    }
}

// The earlier names.
template <typename From, typename To, RoundMode mode>
To ScalarCast(From value) {
    return Cast<From, To, mode>(value);
}

template <int bit>
int64_t ScalarGetCountOfValue(uint64_t value) {
    return GetBitCount<bit>(value);
}

template <int bit>
int64_t ScalarGetSFFValue(uint64_t value) {
    return GetSFFValue<bit>(value);
}

inline int64_t ScalarCountLeadingZero(uint64_t value) { return CountLeadingZero(value); }

}  // namespace AscendC
