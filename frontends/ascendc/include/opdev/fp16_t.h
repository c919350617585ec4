// The host's 16-bit float.
#ifndef ASCEND_DIALECT_OPDEV_FP16_T_H
#define ASCEND_DIALECT_OPDEV_FP16_T_H

#include "kernel_operator.h"

namespace op {

// It computes as a float, and rounds when it is assigned to.
struct fp16_t {
    fp16_t() = default;
    template <typename T, typename = decltype(static_cast<float>(std::declval<T>()))>
    fp16_t(T value) : val(AscendC::sim::ToWord(static_cast<half>(static_cast<float>(value)))) {}

    float toFloat() const { return AscendC::sim::FromWord<half>(val); }
    operator float() const { return toFloat(); }

    fp16_t& operator+=(float other) { return *this = toFloat() + other; }
    fp16_t& operator-=(float other) { return *this = toFloat() - other; }
    fp16_t& operator*=(float other) { return *this = toFloat() * other; }
    fp16_t& operator/=(float other) { return *this = toFloat() / other; }

    uint16_t val = 0;
};

}  // namespace op

#endif
