// What the vector calls share: their structs of strides, and how one becomes an instruction.
#pragma once

#include "ascendc/control.h"
#include "ascendc/mask.h"
#include "ascendc/pipe.h"
#include "ascendc/system.h"

namespace AscendC {

constexpr int32_t DEFAULT_BLK_NUM = 8;
constexpr int32_t DEFAULT_BLK_STRIDE = 1;
constexpr int32_t DEFAULT_REPEAT_STRIDE = 8;
constexpr int32_t HALF_DEFAULT_REPEAT_STRIDE = 4;
constexpr int32_t MAX_REPEAT_TIMES = 255;

struct UnaryRepeatParams {
    UnaryRepeatParams() = default;
    constexpr UnaryRepeatParams(uint16_t dstBlkStride, uint16_t srcBlkStride, uint8_t dstRepStride,
                                uint8_t srcRepStride)
        : dstBlkStride(dstBlkStride),
          srcBlkStride(srcBlkStride),
          dstRepStride(dstRepStride),
          srcRepStride(srcRepStride) {}

    uint16_t dstBlkStride = DEFAULT_BLK_STRIDE;
    uint16_t srcBlkStride = DEFAULT_BLK_STRIDE;
    uint8_t dstRepStride = DEFAULT_REPEAT_STRIDE;
    uint8_t srcRepStride = DEFAULT_REPEAT_STRIDE;
};

struct BinaryRepeatParams {
    BinaryRepeatParams() = default;
    constexpr BinaryRepeatParams(uint8_t dstBlkStride, uint8_t src0BlkStride, uint8_t src1BlkStride,
                                 uint8_t dstRepStride, uint8_t src0RepStride, uint8_t src1RepStride)
        : dstBlkStride(dstBlkStride),
          src0BlkStride(src0BlkStride),
          src1BlkStride(src1BlkStride),
          dstRepStride(dstRepStride),
          src0RepStride(src0RepStride),
          src1RepStride(src1RepStride) {}

    uint8_t dstBlkStride = DEFAULT_BLK_STRIDE;
    uint8_t src0BlkStride = DEFAULT_BLK_STRIDE;
    uint8_t src1BlkStride = DEFAULT_BLK_STRIDE;
    uint8_t dstRepStride = DEFAULT_REPEAT_STRIDE;
    uint8_t src0RepStride = DEFAULT_REPEAT_STRIDE;
    uint8_t src1RepStride = DEFAULT_REPEAT_STRIDE;
};

namespace sim {

template <typename T>
constexpr int32_t perBlock = ONE_BLK_SIZE / sizeof(T);

// While it lives, a barrier comes before each vector call: a routine is compiled with its own.
class Routine {
public:
    Routine() { ++depth; }
    ~Routine() { --depth; }

    static inline thread_local int depth = 0;
};

// Collects the fields and modes of one vector instruction.
//
//     VectorCall("vadds", Counted(n)).Set("scalar", one).Issue({dst, src});
class VectorCall {
public:
    VectorCall(const char* op, Lanes lanes) : op_(op) {
        Set("count", lanes.count).Mode("counter", lanes.isCounter);
        if (lanes.repeat != 1) {
            Set("repeat", lanes.repeat);
        }
        if (lanes.hasBits) {
            Set("mask_low", lanes.low).Set("mask_high", lanes.high);
        }
    }

    template <typename T>
    VectorCall& Set(const char* name, T value) {
        fields_[fieldCount_++] = {name, value};
        return *this;
    }

    VectorCall& Mode(const char* name, bool isOn = true) {
        if (isOn && name != nullptr) {
            modes_[modeCount_++] = name;
        }
        return *this;
    }

    // The core's switch for saturation acts only on results of type half.
    template <typename Result>
    VectorCall& Saturating() {
        return Mode("saturate", std::is_same_v<Result, half> && SaturatesFloats());
    }

    VectorCall& DstStrides(int64_t block, int64_t repeat) {
        return Set("dst_block_stride", block).Set("dst_stride", repeat);
    }

    VectorCall& SrcStrides(int64_t block, int64_t repeat) {
        return Set("src_block_stride", block).Set("src_stride", repeat);
    }

    VectorCall& SrcStrides(const BinaryRepeatParams& params) {
        Set("lhs_block_stride", params.src0BlkStride).Set("lhs_stride", params.src0RepStride);
        return Set("rhs_block_stride", params.src1BlkStride)
            .Set("rhs_stride", params.src1RepStride);
    }

    VectorCall& Strides(const UnaryRepeatParams& params) {
        DstStrides(params.dstBlkStride, params.dstRepStride);
        return SrcStrides(params.srcBlkStride, params.srcRepStride);
    }

    VectorCall& Strides(const BinaryRepeatParams& params) {
        return DstStrides(params.dstBlkStride, params.dstRepStride).SrcStrides(params);
    }

    int64_t Issue(Span<Operand> buffers) const {
        if (Routine::depth > 0) {
            PipeBarrier<PIPE_V>();
        }
        return sim::Issue(op_, buffers, {fields_, fieldCount_}, {modes_, modeCount_});
    }

private:
    const char* op_;
    Field fields_[16];
    const char* modes_[4];
    size_t fieldCount_ = 0;
    size_t modeCount_ = 0;
};

// The 910B has bitwise instructions for 16 bits only. It takes wider tensors as if they were of
// that type, and so counts 16-bit units.
template <typename T>
bool IsTakenAsShorts() {
    return std::is_integral_v<T> && sizeof(T) == 4 && IsAscend910B();
}

// Sets a flag and waits for it, within a library routine. Kernels with no TPipe leave id 7 to
// these.
inline void Handshake(HardEvent event) {
    TEventID id = currentPipe == nullptr ? TEventID{EVENT_ID7} : currentPipe->FetchEventID(event);
    SetFlag(event, id);
    WaitFlag(event, id);
}

// While it lives, scalar code may stand in for a vector instruction: it follows the vector work
// that came before, and later vector work follows it.
class OnScalarUnit {
public:
    OnScalarUnit() { Handshake(HardEvent::V_S); }
    ~OnScalarUnit() { Handshake(HardEvent::S_V); }
};

}  // namespace sim
}  // namespace AscendC
