// The library's elementwise functions, each as a short run of vector calls in f32.
#pragma once

#include "ascendc/cast.h"
#include "ascendc/routine.h"
#include "generated/vector_calls.h"

namespace AscendC {
namespace sim {

// Some f32 values in the scratch. `x` and `y` are the operands, and the result is left in `x`.
struct Floats {
    using Tensor = LocalTensor<float>;

    void Clamp(const Tensor& tensor, float low, float high) const {
        Maxs(tensor, tensor, low, count);
        Mins(tensor, tensor, high, count);
    }

    // 1, 0 or -1. Two factors take even a subnormal past 1.
    void Sign(const Tensor& dst, const Tensor& src) const {
        Muls(dst, src, 1e30f, count);
        Muls(dst, dst, 1e30f, count);
        Clamp(dst, -1, 1);
    }

    // value / (1 + e^(-factor * gate)). It uses up `gate`.
    void Gate(const Tensor& value, const Tensor& gate, float factor) const {
        Muls(gate, gate, -factor, count);
        Exp(gate, gate, count);
        Adds(gate, gate, 1, count);
        Div(value, value, gate, count);
    }

    Tensor x, y, a, b;
    int32_t count;
};

template <typename T>
void LoadFloats(const LocalTensor<float>& dst, const LocalTensor<T>& src, int64_t start,
                int32_t count) {
    if constexpr (std::is_same_v<T, float>) {
        Copy(dst, src[start], count);
    } else {
        Cast(dst, src[start], RoundMode::CAST_NONE, count);
    }
}

inline void LoadFloats(const LocalTensor<float>& dst, float scalar, int64_t, int32_t count) {
    Duplicate(dst, scalar, count);
}

struct NoOperand {};
inline void LoadFloats(const LocalTensor<float>&, NoOperand, int64_t, int32_t) {}

// Works through the operands in pieces as long as the scratch allows. 256 bytes are enough.
template <typename T, typename X, typename Y, typename Function>
void InFloats(const LocalTensor<T>& dst, const X& x, const Y& y,
              const LocalTensor<uint8_t>& scratch, int64_t count, Function function) {
    if (!std::is_same_v<T, half> && !std::is_same_v<T, float>) {
        Fail("unsupported", "this call on elements of type %s", ElementName<T>());
    }
    Routine routine;
    LocalTensor<float> floats = ScratchOf<float>(scratch, 4 * perBlock<half>);
    int64_t most = floats.GetSize() / 4 / perBlock<half> * perBlock<half>;
    Floats piece = {floats, floats[most], floats[2 * most], floats[3 * most], 0};
    for (int64_t start = 0; start < count; start += most) {
        piece.count = Least(most, count - start);
        LoadFloats(piece.x, x, start, piece.count);
        LoadFloats(piece.y, y, start, piece.count);
        function(piece);
        if constexpr (std::is_same_v<T, float>) {
            Copy(dst[start], piece.x, piece.count);
        } else {
            Cast(dst[start], piece.x, RoundMode::CAST_NONE, piece.count);
        }
    }
}

inline void TanhOf(const Floats& f) {
    f.Clamp(f.x, -10, 10);
    Muls(f.x, f.x, 2, f.count);
    Exp(f.x, f.x, f.count);
    Adds(f.a, f.x, 1, f.count);
    Adds(f.x, f.x, -1, f.count);
    Div(f.x, f.x, f.a, f.count);
}

inline void SigmoidOf(const Floats& f) {
    Copy(f.a, f.x, f.count);
    Duplicate(f.x, 1, f.count);
    f.Gate(f.x, f.a, 1);
}

// The approximation by tanh.
inline void GeluOf(const Floats& f) {
    Mul(f.a, f.x, f.x, f.count);
    Muls(f.a, f.a, 0.044715f, f.count);
    Adds(f.a, f.a, 1, f.count);
    Mul(f.a, f.a, f.x, f.count);
    f.Gate(f.x, f.a, 1.5957691216f);
}

// Abramowitz and Stegun's formula 7.1.26, whose absolute error is 1.5e-7 before rounding.
inline void ErfOf(const Floats& f) {
    Abs(f.a, f.x, f.count);
    Muls(f.a, f.a, 0.3275911f, f.count);
    Adds(f.a, f.a, 1, f.count);
    Duplicate(f.b, 0, f.count);
    for (float term : {1.061405429f, -1.453152027f, 1.421413741f, -0.284496736f, 0.254829592f}) {
        Adds(f.b, f.b, -term, f.count);
        Div(f.b, f.b, f.a, f.count);
    }
    Mul(f.a, f.x, f.x, f.count);
    Muls(f.a, f.a, -1, f.count);
    Exp(f.a, f.a, f.count);
    Mul(f.b, f.b, f.a, f.count);
    Adds(f.b, f.b, 1, f.count);
    f.Sign(f.x, f.x);
    Mul(f.x, f.x, f.b, f.count);
}

inline void FloorOf(const Floats& f) { Cast(f.x, f.x, RoundMode::CAST_FLOOR, f.count); }

inline void PowerOf(const Floats& f) {
    constexpr float largest = std::numeric_limits<float>::max();
    // b is -1 where the base is negative, and 0 elsewhere.
    f.Sign(f.b, f.x);
    Mins(f.b, f.b, 0, f.count);
    // Finite factors keep 0 to the power 0, and 1 to an infinite power, at 1.
    Abs(f.x, f.x, f.count);
    Ln(f.x, f.x, f.count);
    f.Clamp(f.x, -largest, largest);
    f.Clamp(f.y, -largest, largest);
    Mul(f.x, f.x, f.y, f.count);
    Exp(f.x, f.x, f.count);
    // A negative base has no fractional power: the root of a negative number makes that NaN.
    Cast(f.a, f.y, RoundMode::CAST_FLOOR, f.count);
    Sub(f.a, f.y, f.a, f.count);
    Mul(f.a, f.a, f.b, f.count);
    Sqrt(f.a, f.a, f.count);
    Add(f.x, f.x, f.a, f.count);
    // Its odd powers are negative: the factor is 1 + 4 * b * (y / 2 - floor(y / 2)).
    Muls(f.y, f.y, 0.5f, f.count);
    Cast(f.a, f.y, RoundMode::CAST_FLOOR, f.count);
    Sub(f.a, f.y, f.a, f.count);
    Mul(f.a, f.a, f.b, f.count);
    Muls(f.a, f.a, 4, f.count);
    Adds(f.a, f.a, 1, f.count);
    Mul(f.x, f.x, f.a, f.count);
}

}  // namespace sim

// With or without scratch, and with a count or over the whole source.
#define ASCEND_FUNCTION(Name)                                                         \
    template <typename T, bool isReuseSource = false, bool isFast = false>            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                   \
              const LocalTensor<uint8_t>& scratch, uint32_t count) {                  \
        sim::InFloats(dst, src, sim::NoOperand(), scratch, count, sim::Name##Of);     \
    }                                                                                 \
    template <typename T, bool isReuseSource = false, bool isFast = false>            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) { \
        Name(dst, src, sim::FreeUb(), count);                                         \
    }                                                                                 \
    template <typename T, bool isReuseSource = false>                                 \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                   \
              const LocalTensor<uint8_t>& scratch = sim::FreeUb()) {                  \
        Name(dst, src, scratch, src.GetSize());                                       \
    }

ASCEND_FUNCTION(Erf)
ASCEND_FUNCTION(Floor)
ASCEND_FUNCTION(Gelu)
ASCEND_FUNCTION(Sigmoid)
ASCEND_FUNCTION(Tanh)
#undef ASCEND_FUNCTION

// The base or the exponent may be a scalar.
template <typename T, bool isReuseSource = false, typename Base, typename Exponent>
void Power(const LocalTensor<T>& dst, const Base& base, const Exponent& exponent,
           const LocalTensor<uint8_t>& scratch, uint32_t count) {
    sim::InFloats(dst, base, exponent, scratch, count, sim::PowerOf);
}

template <typename T, bool isReuseSource = false, typename Base, typename Exponent>
void Power(const LocalTensor<T>& dst, const Base& base, const Exponent& exponent, uint32_t count) {
    Power(dst, base, exponent, sim::FreeUb(), count);
}

template <typename T, bool isReuseSource = false, typename Base, typename Exponent>
void Power(const LocalTensor<T>& dst, const Base& base, const Exponent& exponent,
           const LocalTensor<uint8_t>& scratch = sim::FreeUb()) {
    if constexpr (std::is_same_v<Base, LocalTensor<T>>) {
        Power(dst, base, exponent, scratch, base.GetSize());
    } else {
        Power(dst, base, exponent, scratch, exponent.GetSize());
    }
}

// src0 * src1 / (1 + e^(-beta * src1))
template <typename T, bool isReuseSource = false>
void SwiGLU(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
            float beta, const LocalTensor<uint8_t>& scratch, uint32_t count) {
    sim::InFloats(dst, src0, src1, scratch, count, [beta](const sim::Floats& f) {
        Mul(f.x, f.x, f.y, f.count);
        f.Gate(f.x, f.y, beta);
    });
}

template <typename T, bool isReuseSource = false>
void SwiGLU(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
            float beta, uint32_t count) {
    SwiGLU(dst, src0, src1, beta, sim::FreeUb(), count);
}

template <typename T, bool isReuseSource = false>
void SwiGLU(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
            float beta, const LocalTensor<uint8_t>& scratch = sim::FreeUb()) {
    SwiGLU(dst, src0, src1, beta, scratch, src0.GetSize());
}

// The rest have no scratch, and compute in the tensors' own type.
template <typename T, bool isReuseSource = false>
void Silu(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    if (count > 0 && dst.GetPhyAddr() == src.GetPhyAddr()) {
        sim::Fail("bounds", "Silu cannot work in place");
    }
    sim::Routine routine;
    Muls(dst, src, -1, count);
    Exp(dst, dst, count);
    Adds(dst, dst, 1, count);
    Div(dst, src, dst, count);
}

template <typename T, bool isReuseSource = false>
void Log(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    Ln(dst, src, count);
}

template <typename T, bool isReuseSource = false>
void Log(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
    Log(dst, src, src.GetSize());
}

#define ASCEND_CLAMP(Name, Instruction)                                                          \
    template <typename T, bool isReuseSource = false>                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, sim::Exactly<T> limit,       \
              uint32_t count) {                                                                  \
        Instruction(dst, src, limit, count);                                                     \
    }                                                                                            \
    template <typename T, bool isReuseSource = false>                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&, \
              sim::Exactly<T> limit, uint32_t count) {                                           \
        Instruction(dst, src, limit, count);                                                     \
    }

ASCEND_CLAMP(ClampMax, Mins)
ASCEND_CLAMP(ClampMin, Maxs)
#undef ASCEND_CLAMP

}  // namespace AscendC
