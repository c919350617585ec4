// A core's control registers: saturation, and the scale of dequantising casts.
#pragma once

#include "ascendc/tensor.h"

namespace AscendC {

enum class SaturationMode : uint8_t { FLOAT };

constexpr int32_t VDEQ_TENSOR_SIZE = 16;

struct VdeqInfo {
    VdeqInfo() = default;
    VdeqInfo(const float scales[], const int16_t offsets[], const bool signModes[]) {
        std::memcpy(vdeqScale, scales, sizeof(vdeqScale));
        std::memcpy(vdeqOffset, offsets, sizeof(vdeqOffset));
        std::memcpy(vdeqSignMode, signModes, sizeof(vdeqSignMode));
    }

    float vdeqScale[VDEQ_TENSOR_SIZE] = {};
    int16_t vdeqOffset[VDEQ_TENSOR_SIZE] = {};
    bool vdeqSignMode[VDEQ_TENSOR_SIZE] = {};
};

namespace sim {

// While this bit of the control register is 1, floats overflow to infinity.
constexpr int overflowBit = 48;
constexpr uint64_t firstControl = uint64_t{1} << overflowBit;
inline thread_local uint64_t control = firstControl;

inline bool SaturatesFloats() { return (control >> overflowBit & 1) == 0; }

template <int8_t first, int8_t last>
constexpr uint64_t controlBits = ~uint64_t{0} >> (63 - last + first) << first;

struct DeqScale {
    half toHalf = 1;
    float scale = 1;
    int16_t offset = 0;
    LocalTensor<uint64_t> words;
};

inline thread_local DeqScale deqScale;

}  // namespace sim

template <int8_t first, int8_t last>
int64_t GetCtrlSpr() {
    return (sim::control & sim::controlBits<first, last>) >> first;
}

template <int8_t first, int8_t last>
void SetCtrlSpr(int64_t value) {
    constexpr uint64_t bits = sim::controlBits<first, last>;
    uint64_t next = (sim::control & ~bits) | (static_cast<uint64_t>(value) << first & bits);
    if ((next ^ sim::control) & ~sim::firstControl) {
        sim::Fail("unsupported", "SetCtrlSpr on any bit but %d", sim::overflowBit);
    }
    sim::control = next;
}

template <int8_t first, int8_t last>
void ResetCtrlSpr() {
    SetCtrlSpr<first, last>(sim::firstControl >> first);
}

template <SaturationMode mode>
void SetSaturationFlag(bool saturates) {
    SetCtrlSpr<sim::overflowBit, sim::overflowBit>(!saturates);
}

template <SaturationMode mode>
bool GetSaturationFlag() {
    return sim::SaturatesFloats();
}

inline void SetDeqScale(half scale) { sim::deqScale.toHalf = scale; }

// The type of the result says whether it is signed.
inline void SetDeqScale(float scale, int16_t offset, bool /* isSigned */) {
    sim::deqScale.scale = scale;
    sim::deqScale.offset = offset;
}

template <typename T>
void SetDeqScale(const LocalTensor<T>& words, const VdeqInfo& info) {
    for (int32_t i = 0; i < VDEQ_TENSOR_SIZE; ++i) {
        int64_t offset = info.vdeqOffset[i] & 0x1ff;
        int64_t sign = info.vdeqSignMode[i];
        words.SetValue(i, sim::ToWord(info.vdeqScale[i]) | offset << 37 | sign << 46);
    }
    sim::deqScale.words = words.template ReinterpretCast<uint64_t>();
}

}  // namespace AscendC
