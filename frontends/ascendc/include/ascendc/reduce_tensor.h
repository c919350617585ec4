// ReduceSum, ReduceMax, ReduceMin and Sum: routines that reduce level by level.
#pragma once

#include "ascendc/reduce.h"
#include "ascendc/routine.h"

namespace AscendC {

struct SumParams {
    uint32_t outter = 1;
    uint32_t inner = 0;
    uint32_t n = 0;
};

namespace sim {

inline thread_local int64_t sumRegister = 0;

// Reduces each repeat of `lanes` into `dst`, and gives their number. It may exceed an
// instruction's.
template <typename T>
int64_t ReduceLevel(ReduceType type, ReduceOrder order, const LocalTensor<T>& dst,
                    const LocalTensor<T>& src, Lanes lanes,
                    int64_t stride = DEFAULT_REPEAT_STRIDE) {
    int64_t repeats = lanes.repeat;
    int64_t written = order == ReduceOrder::ORDER_VALUE_INDEX ? 2 : 1;
    for (int64_t done = 0; done < repeats; done += MAX_REPEAT_TIMES) {
        lanes.repeat = Least(repeats - done, MAX_REPEAT_TIMES);
        WholeReduceCall(type, order, lanes)
            .SrcStrides(1, stride)
            .Issue({dst[done * written], src[done * stride * perBlock<T>]});
    }
    return lanes.isCounter ? DivideUp(lanes.count, lanesOf<T>) : repeats;
}

inline Lanes Total(int64_t count) { return {count, 1, true}; }

template <typename T>
void ReduceValues(ReduceType type, const LocalTensor<T>& dst, const LocalTensor<T>& src,
                  const LocalTensor<T>& work, Lanes lanes, int64_t stride = DEFAULT_REPEAT_STRIDE) {
    Routine routine;
    bool isLast = lanes.isCounter ? lanes.count <= lanesOf<T> : lanes.repeat <= 1;
    int64_t count =
        ReduceLevel(type, ReduceOrder::ORDER_ONLY_VALUE, isLast ? dst : work, src, lanes, stride);
    if (!isLast) {
        ReduceValues(type, dst, work, work, Total(count));
    }
}

// `pairs` holds a value and an index for each of `count` repeats. Gives the number of the first
// pair with the best value. Later levels go after it.
template <typename T>
int64_t BestPair(ReduceType type, const LocalTensor<T>& pairs, int64_t count) {
    if (count <= 1) {
        return 0;
    }
    constexpr uint64_t evenLanes = 0x5555555555555555;
    constexpr int32_t lanes = lanesOf<T>;
    auto valuesOf = [](int64_t length, int64_t repeat) {
        uint64_t low = evenLanes & LowBits(length), high = evenLanes & LowBits(length - 64);
        return Lanes{lanes, repeat, false, true, low, high};
    };
    int64_t whole = 2 * count / lanes, rest = 2 * count % lanes;
    LocalTensor<T> next = pairs[RoundUp(2 * count, perBlock<T>)];
    ReduceLevel(type, ReduceOrder::ORDER_VALUE_INDEX, next, pairs, valuesOf(lanes, whole));
    ReduceLevel(type, ReduceOrder::ORDER_VALUE_INDEX, next[2 * whole], pairs[whole * lanes],
                valuesOf(rest, rest > 0));
    int64_t repeat = BestPair(type, next, whole + (rest > 0));
    OnScalarUnit scope;
    return (repeat * lanes + ToWord(next.GetValue(2 * repeat + 1))) / 2;
}

template <typename T>
void ReduceToExtremum(ReduceType type, const LocalTensor<T>& dst, const LocalTensor<T>& src,
                      const LocalTensor<T>& work, Lanes lanes, int64_t stride, bool hasIndex) {
    if (!hasIndex) {
        return ReduceValues(type, dst, src, work, lanes, stride);
    }
    Routine routine;
    int64_t count = ReduceLevel(type, ReduceOrder::ORDER_VALUE_INDEX, work, src, lanes, stride);
    int64_t repeat = BestPair(type, work, count);
    {
        OnScalarUnit scope;
        T value = work.GetValue(2 * repeat);
        int64_t index = repeat * stride * perBlock<T> + ToWord(work.GetValue(2 * repeat + 1));
        dst.SetValue(0, value);
        dst.SetValue(1, FromWord<T>(index));
    }
    Handshake(HardEvent::S_MTE3);
}

// The hardware adds the repeats up in a register, so the scratch may be too small or still be in
// use as the source. Each repeat's sum then passes through `dst`.
template <typename T>
T SumOf(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work,
        int64_t count) {
    int64_t repeats = DivideUp(count, lanesOf<T>);
    bool isApart =
        work.GetPhyAddr(repeats) <= src.GetPhyAddr() || work.GetPhyAddr() >= src.GetPhyAddr(count);
    bool hasWork = isApart && work.Bytes().size >= BytesOf<T>(repeats) &&
                   work.GetPhyAddr() % ONE_BLK_SIZE == 0;
    int64_t most = hasWork ? count : lanesOf<T>;
    T sum = 0;
    for (int64_t start = 0; start < count; start += most) {
        ReduceValues(ReduceType::SUM, dst, src[start], work, Total(Least(most, count - start)));
        OnScalarUnit scope;
        sum += dst.GetValue(0);
    }
    return sum;
}

}  // namespace sim

// As on the device, it stores its result from the scalar unit.
template <typename T, bool isSetMask = true>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work,
               int32_t count) {
    T sum = sim::SumOf(dst, src, work, sim::Counted<isSetMask, T>(count).count);
    sim::sumRegister = sim::ToWord(sum);
    dst.SetValue(0, sum);
    sim::Handshake(HardEvent::S_V);
    sim::Handshake(HardEvent::S_MTE3);
}

template <typename T>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work,
               sim::Mask mask, int32_t repeat, int32_t srcRepStride) {
    sim::ReduceValues(ReduceType::SUM, dst, src, work, sim::Masked<true, T>(mask, repeat),
                      srcRepStride);
}

// The result of the last ReduceSum with a count.
template <typename T>
T GetReduceRepeatSumSpr() {
    return sim::FromWord<T>(sim::sumRegister);
}

template <typename T>
T GetAccVal() {
    return GetReduceRepeatSumSpr<T>();
}

#define ASCEND_REDUCE_TO_EXTREMUM(Name, type)                                                   \
    template <typename T>                                                                       \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work, \
              int32_t count, bool calIndex = false) {                                           \
        sim::Lanes lanes = sim::Total(sim::Counted(count).count);                               \
        sim::ReduceToExtremum(type, dst, src, work, lanes, DEFAULT_REPEAT_STRIDE, calIndex);    \
    }                                                                                           \
    template <typename T>                                                                       \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work, \
              sim::Mask mask, int32_t repeat, int32_t srcRepStride, bool calIndex = false) {    \
        sim::Lanes lanes = sim::Masked<true, T>(mask, repeat);                                  \
        sim::ReduceToExtremum(type, dst, src, work, lanes, srcRepStride, calIndex);             \
    }

ASCEND_REDUCE_TO_EXTREMUM(ReduceMax, ReduceType::MAX)
ASCEND_REDUCE_TO_EXTREMUM(ReduceMin, ReduceType::MIN)
#undef ASCEND_REDUCE_TO_EXTREMUM

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
         const SumParams& shape) {
    if (shape.n <= sim::lanesOf<T>) {
        sim::ReduceLevel(ReduceType::SUM, ReduceOrder::ORDER_ONLY_VALUE, dst, src,
                         {shape.n, shape.outter}, shape.inner / sim::perBlock<T>);
        return;
    }
    LocalTensor<T> work = sim::ScratchOf<T>(scratch, sim::DivideUp(shape.n, sim::lanesOf<T>));
    for (uint32_t row = 0; row < shape.outter; ++row) {
        sim::ReduceValues(ReduceType::SUM, dst[row], src[row * shape.inner], work,
                          sim::Total(shape.n));
    }
}

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SumParams& shape) {
    Sum(dst, src, sim::FreeUb(), shape);
}

}  // namespace AscendC
