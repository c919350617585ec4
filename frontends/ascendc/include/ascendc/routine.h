// What the library's routines share. Each is composed here from instructions: it gives the results
// that are documented, but its modelled time is that of our composition and not of the vendor's.
#pragma once

#include "ascendc/data_copy_pad.h"
#include "ascendc/gather.h"

namespace AscendC {
namespace sim {

constexpr int64_t Least(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// The UB above the TPipe's buffers, or with no TPipe above every tensor so far.
inline LocalTensor<uint8_t> FreeUb() {
    constexpr int64_t reservedOn910B = 8 * 1024;
    int64_t start = currentPipe != nullptr ? currentPipe->FirstFreeAddress(Hardware::UB) : ubInUse;
    int64_t end = ChipFigure("ub");
    if (IsAscend910B() && start < end - reservedOn910B) {
        end -= reservedOn910B;
    }
    int64_t freeUb = NameBuffer("ub", start, end - start, Caller::Here());
    return LocalTensor<uint8_t>({TPosition::VECCALC, freeUb, start, 0, end - start});
}

template <typename T>
LocalTensor<T> ScratchOf(const LocalTensor<uint8_t>& scratch, int64_t leastCount) {
    if (scratch.GetSize() < leastCount * sizeof(T)) {
        Fail("bounds", "this call needs %lld bytes of scratch in UB, but it has %u",
             static_cast<long long>(leastCount * sizeof(T)), scratch.GetSize());
    }
    return scratch.ReinterpretCast<T>();
}

// Brcb, with a barrier before it. It writes eight blocks for every eight elements or fewer.
template <typename T>
void SpreadOverBlocks(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t count) {
    PipeBarrier<PIPE_V>();
    Brcb(dst, src, DivideUp(count, DEFAULT_BLK_NUM), {});
}

// Moves that no stride can describe: `dst[i] = src[sourceOf(i)]`.
template <typename T, typename SourceOf>
void Rearrange(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const LocalTensor<uint8_t>& scratch, int64_t count, SourceOf sourceOf) {
    if constexpr (sizeof(T) == 1) {
        OnScalarUnit scope;
        for (int64_t i = 0; i < count; ++i) {
            dst.SetValue(i, src.GetValue(sourceOf(i)));
        }
    } else {
        LocalTensor<uint32_t> offsets = ScratchOf<uint32_t>(scratch, perBlock<T>);
        int64_t most = offsets.GetSize() / perBlock<T> * perBlock<T>;
        for (int64_t start = 0; start < count; start += most) {
            int64_t size = Least(most, count - start);
            {
                OnScalarUnit scope;
                for (int64_t i = 0; i < size; ++i) {
                    offsets.SetValue(i, sourceOf(start + i) * sizeof(T));
                }
            }
            Gather(dst[start], src, offsets, 0, size);
        }
    }
}

}  // namespace sim

template <typename T, TPosition position>
bool PopStackBuffer(LocalTensor<T>& tensor) {
    static_assert(GetPhyType(position) == Hardware::UB, "only UB has a stack here");
    tensor = sim::FreeUb().ReinterpretCast<T>();
    return tensor.GetSize() > 0;
}

// Fills GM through the free part of UB. As documented, later users of that UB must wait for MTE3.
template <typename T>
void Fill(const GlobalTensor<T>& dst, uint64_t count, sim::Exactly<T> value) {
    if (sim::ThisCore().isCube) {
        return;
    }
    LocalTensor<T> values = sim::ScratchOf<T>(sim::FreeUb(), sim::perBlock<T>);
    int64_t most = sim::Least(values.GetSize(), count);
    Duplicate(values, value, most);
    sim::Handshake(HardEvent::V_MTE3);
    for (uint64_t start = 0; start < count; start += most) {
        uint32_t size = sim::Least(most, count - start) * sizeof(T);
        DataCopyPad(dst[start], values, DataCopyExtParams(1, size, 0, 0, 0));
    }
}

// Its earlier names.
template <typename T>
void InitGlobalMemory(const GlobalTensor<T>& dst, uint64_t count, sim::Exactly<T> value) {
    Fill(dst, count, value);
}

template <typename T>
void InitOutput(const GlobalTensor<T>& dst, uint32_t count, sim::Exactly<T> value = 0) {
    Fill(dst, count, value);
}

}  // namespace AscendC
