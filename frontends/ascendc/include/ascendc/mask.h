// The vector unit's mask register, and the lanes that each form of a call covers.
#pragma once

#include "ascendc/types.h"

namespace AscendC {

enum class MaskMode : uint8_t { NORMAL, COUNTER };

constexpr uint64_t FULL_MASK = ~uint64_t{0};
constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};

namespace sim {

constexpr uint64_t LowBits(int64_t count) {
    return count <= 0 ? 0 : count >= 64 ? FULL_MASK : (uint64_t{1} << count) - 1;
}

struct MaskRegister {
    // In counter mode, `low` is a number of elements.
    void SetLength(uint64_t length, bool asCount) {
        int64_t lanes = length < 128 ? length : 128;
        low = asCount ? length : LowBits(lanes);
        high = asCount ? 0 : LowBits(lanes - 64);
    }

    uint64_t low = FULL_MASK;
    uint64_t high = FULL_MASK;
    bool isCounter = false;
};

inline thread_local MaskRegister maskRegister;

// The `mask` of a call: a number of lanes, or two words of bits with the low one first.
class Mask {
public:
    template <typename T, std::enable_if_t<std::is_convertible_v<T, uint64_t>, int> = 0>
    Mask(T length) : length_(length) {}
    Mask(const uint64_t* words) : words_(words) {}

    void Load() const {
        if (words_ == nullptr) {
            maskRegister.SetLength(length_, maskRegister.isCounter);
        } else {
            maskRegister.low = words_[0];
            maskRegister.high = words_[1];
        }
    }

private:
    uint64_t length_ = 0;
    const uint64_t* words_ = nullptr;
};

// A repeat covers 256 bytes of the widest operand.
template <typename T, typename U = T>
constexpr int32_t lanesOf = ONE_REPEAT_BYTE_SIZE / (sizeof(T) > sizeof(U) ? sizeof(T) : sizeof(U));

// The dialect has no mask register, so each instruction is told its lanes.
struct Lanes {
    int64_t count;
    int64_t repeat = 1;
    bool isCounter = false;
    bool hasBits = false;
    uint64_t low = FULL_MASK;
    uint64_t high = FULL_MASK;
};

inline Lanes LanesInRegister(int32_t lanes, int64_t repeat) {
    if (maskRegister.isCounter) {
        return {static_cast<int64_t>(maskRegister.low), 1, true};
    }
    uint64_t low = maskRegister.low & LowBits(lanes);
    uint64_t high = maskRegister.high & LowBits(lanes - 64);
    int64_t count = __builtin_popcountll(low) + __builtin_popcountll(high);
    if (low == LowBits(count) && high == LowBits(count - 64)) {
        return {count, repeat};
    }
    return {lanes, repeat, false, true, low, high};
}

// The form with a mask and repeats. The mask stays in the register afterwards.
template <bool isSetMask, typename T, typename U = T>
Lanes Masked(Mask mask, int64_t repeat) {
    if (isSetMask) {
        mask.Load();
    }
    return LanesInRegister(lanesOf<T, U>, repeat);
}

// The form with a count. It leaves the core in normal mode, with a full mask.
template <bool isSetMask = true, typename T = half>
Lanes Counted(int64_t count) {
    if (isSetMask) {
        maskRegister = {};
        return {count};
    }
    Lanes lanes = LanesInRegister(lanesOf<T>, 1);
    lanes.isCounter = false;
    return lanes;
}

}  // namespace sim

inline void SetMaskCount() { sim::maskRegister.isCounter = true; }
inline void SetMaskNorm() { sim::maskRegister.isCounter = false; }

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low) {
    sim::maskRegister.low = low;
    sim::maskRegister.high = high;
}

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t length) {
    sim::maskRegister.SetLength(length, mode == MaskMode::COUNTER);
}

inline void ResetMask() { SetVectorMask<half>(FULL_MASK, FULL_MASK); }

}  // namespace AscendC
