// The host's bfloat16.
#ifndef ASCEND_DIALECT_OPDEV_BFLOAT16_H
#define ASCEND_DIALECT_OPDEV_BFLOAT16_H

#include "kernel_operator.h"

namespace op {

// It computes as a float, and rounds to nearest even when it is assigned to.
struct bfloat16 {
    bfloat16() = default;
    template <typename T, typename = decltype(static_cast<float>(std::declval<T>()))>
    bfloat16(T number) : value(Rounded(static_cast<float>(number))) {}

    operator float() const { return AscendC::sim::FromWord<float>(int64_t{value} << 16); }

    bfloat16& operator+=(float other) { return *this = float(*this) + other; }
    bfloat16& operator-=(float other) { return *this = float(*this) - other; }
    bfloat16& operator*=(float other) { return *this = float(*this) * other; }
    bfloat16& operator/=(float other) { return *this = float(*this) / other; }

    uint16_t value = 0;

private:
    static uint16_t Rounded(float number) {
        constexpr uint16_t quietNan = 0x7fc0;
        int64_t bits = AscendC::sim::ToWord(number);
        return std::isnan(number) ? quietNan : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
};

}  // namespace op

#endif
