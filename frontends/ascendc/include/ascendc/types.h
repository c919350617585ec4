// Element types, positions and memories, and the dialect's names for them.
#pragma once

#include "ascendc/builtins.h"
#include "generated/elements.h"

namespace AscendC {

constexpr int32_t ONE_BLK_SIZE = 32;
constexpr int32_t ONE_REPEAT_BYTE_SIZE = 256;

// Two share a byte, so only tensors hold it.
struct int4b_t {
    int8_t pair;
};

enum class TPosition : int32_t {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    LCM = VECCALC,
    SPM,
    SHM = SPM,
    TSCM,
    C2PIPE2GM,
    C2PIPE2LOCAL,
    MAX,
};
using QuePosition = TPosition;

enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };

constexpr Hardware GetPhyType(TPosition position) {
    switch (position) {
        case TPosition::GM:
        case TPosition::CO2:
            return Hardware::GM;
        case TPosition::A1:
        case TPosition::B1:
        case TPosition::C1:
        case TPosition::SPM:
        case TPosition::TSCM:
            return Hardware::L1;
        case TPosition::A2:
            return Hardware::L0A;
        case TPosition::B2:
            return Hardware::L0B;
        case TPosition::CO1:
            return Hardware::L0C;
        case TPosition::C2:
            return Hardware::BIAS;
        case TPosition::C2PIPE2GM:
            return Hardware::FIXBUF;
        default:
            return Hardware::UB;
    }
}

namespace sim {

constexpr const char* SpaceName(Hardware memory) {
    constexpr const char* names[] = {"gm", "ub", "l1", "l0a", "l0b", "l0c", "bt", "fb"};
    return names[static_cast<int>(memory)];
}

template <>
inline constexpr const char* elementName<int4b_t> = "i4";

template <typename T>
constexpr int64_t bitsOf = std::is_same_v<T, int4b_t> ? 4 : 8 * sizeof(T);

template <typename T>
constexpr int64_t BytesOf(int64_t count) {
    return count * bitsOf<T> / 8;
}

template <typename T>
constexpr int64_t CountIn(int64_t bytes) {
    return bytes * 8 / bitsOf<T>;
}

template <typename T>
constexpr bool isShortFloat = std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>;

// Null for a type that is no element, such as a struct.
template <typename T>
constexpr const char* ElementName() {
    return elementName<std::remove_cv_t<T>>;
}

// Keeps a parameter out of deduction, so that `Adds(halves, halves, 1, n)` converts its 1.
template <typename T>
using Exactly = typename std::enable_if<true, T>::type;

constexpr int64_t RoundUp(int64_t value, int64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

}  // namespace sim
}  // namespace AscendC
