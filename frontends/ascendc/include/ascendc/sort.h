// Sorting scores, with their indices, from the largest down. Equal scores keep their order.
//
// The dialect has no sorting instruction, so the scalar unit stands in for these. Their results and
// their accesses are checked, but their modelled time is far too long.
#pragma once

#include "ascendc/routine.h"

namespace AscendC {

constexpr int32_t MRG_SORT_ELEMENT_LEN = 4;

template <typename T>
struct MrgSortSrcList {
    MrgSortSrcList() = default;
    MrgSortSrcList(const LocalTensor<T>& src1, const LocalTensor<T>& src2,
                   const LocalTensor<T>& src3, const LocalTensor<T>& src4)
        : src1(src1), src2(src2), src3(src3), src4(src4) {}

    LocalTensor<T> src1, src2, src3, src4;
};

struct MrgSort4Info {
    MrgSort4Info() = default;
    MrgSort4Info(const uint16_t lengths[], bool ifExhaustedSuspension, uint16_t validBit,
                 uint16_t repeatTimes)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
          ifExhaustedSuspension(ifExhaustedSuspension),
          validBit(validBit),
          repeatTimes(repeatTimes) {}

    uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    uint16_t repeatTimes = 1;
};

namespace sim {

// A record has its score in the low bytes, and its index in the high four.
using SortRecord = uint64_t;
constexpr int32_t sortedAtOnce = 32;

inline thread_local uint16_t mergedCounts[MRG_SORT_ELEMENT_LEN];

template <typename T>
bool Precedes(SortRecord a, SortRecord b) {
    return FromWord<T>(a) > FromWord<T>(b);
}

template <typename T>
void SortRun(const LocalTensor<SortRecord>& dst, const LocalTensor<T>& scores,
             const LocalTensor<uint32_t>& indices, int64_t count) {
    auto* records = static_cast<SortRecord*>(std::calloc(count, sizeof(SortRecord)));
    for (int64_t i = 0; i < count; ++i) {
        SortRecord record = ToWord(scores.GetValue(i)) | SortRecord{indices.GetValue(i)} << 32;
        int64_t place = i;
        for (; place > 0 && Precedes<T>(record, records[place - 1]); --place) {
            records[place] = records[place - 1];
        }
        records[place] = record;
    }
    for (int64_t i = 0; i < count; ++i) {
        dst.SetValue(i, records[i]);
    }
    std::free(records);
}

// Merges the queues that lie `start` records into each source, and gives how many it wrote.
template <typename T>
int64_t Merge(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& info,
              int64_t start) {
    const LocalTensor<T> queues[] = {src.src1, src.src2, src.src3, src.src4};
    SortRecord heads[MRG_SORT_ELEMENT_LEN] = {};
    bool hasHead[MRG_SORT_ELEMENT_LEN] = {};
    auto advance = [&](int queue, uint16_t taken) {
        mergedCounts[queue] = taken;
        hasHead[queue] = (info.validBit >> queue & 1) && taken < info.elementLengths[queue];
        if (hasHead[queue]) {
            heads[queue] = queues[queue].template ReinterpretCast<SortRecord>()(start + taken);
        }
    };
    for (int queue = 0; queue < MRG_SORT_ELEMENT_LEN; ++queue) {
        advance(queue, 0);
    }
    for (int64_t written = 0;; ++written) {
        int best = -1;
        for (int queue = 0; queue < MRG_SORT_ELEMENT_LEN; ++queue) {
            if (hasHead[queue] && (best < 0 || Precedes<T>(heads[queue], heads[best]))) {
                best = queue;
            }
        }
        if (best < 0) {
            return written;
        }
        dst.template ReinterpretCast<SortRecord>().SetValue(start + written, heads[best]);
        advance(best, mergedCounts[best] + 1);
        if (info.ifExhaustedSuspension && !hasHead[best]) {
            return written + 1;
        }
    }
}

}  // namespace sim

template <typename T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores,
            const LocalTensor<uint32_t>& indices, int32_t repeat) {
    sim::OnScalarUnit scope;
    LocalTensor<sim::SortRecord> records = dst.template ReinterpretCast<sim::SortRecord>();
    for (int32_t start = 0; start < repeat * sim::sortedAtOnce; start += sim::sortedAtOnce) {
        sim::SortRun(records[start], scores[start], indices[start], sim::sortedAtOnce);
    }
}

template <typename T, bool isFullSort>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& scores,
          const LocalTensor<uint32_t>& indices, const LocalTensor<T>& /* scratch */,
          int32_t repeat) {
    if (!isFullSort) {
        return Sort32(dst, scores, indices, repeat);
    }
    sim::OnScalarUnit scope;
    sim::SortRun(dst.template ReinterpretCast<sim::SortRecord>(), scores, indices,
                 repeat * sim::sortedAtOnce);
}

template <typename T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& info) {
    sim::OnScalarUnit scope;
    int64_t start = 0;
    for (uint16_t repeat = 0; repeat < info.repeatTimes; ++repeat) {
        start += sim::Merge(dst, src, info, start);
    }
}

template <typename T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const uint16_t lengths[4],
             uint32_t merged[4], uint16_t validBit, int32_t repeat) {
    MrgSort(dst, src, MrgSort4Info(lengths, isExhaustedSuspension, validBit, repeat));
    for (int queue = 0; isExhaustedSuspension && queue < MRG_SORT_ELEMENT_LEN; ++queue) {
        merged[queue] = sim::mergedCounts[queue];
    }
}

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth) {
    first = sim::mergedCounts[0];
    second = sim::mergedCounts[1];
    third = sim::mergedCounts[2];
    fourth = sim::mergedCounts[3];
}

// Only older chips need scores to be made into records before a sort.
template <typename T>
void Concat(LocalTensor<T>& concat, const LocalTensor<T>& src, const LocalTensor<T>& /* scratch */,
            int32_t /* repeat */) {
    concat = src;
}

template <typename T>
void Extract(const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
             const LocalTensor<T>& sorted, int32_t repeat) {
    constexpr uint8_t evenLanes = 1, oddLanes = 2, firstOfFour = 3;
    GatherMaskParams params(1, repeat, DEFAULT_REPEAT_STRIDE, 0);
    uint64_t kept = 0;
    GatherMask(scores, sorted, sizeof(T) == 2 ? firstOfFour : evenLanes, false, 0, params, kept);
    GatherMask(indices, sorted.template ReinterpretCast<uint32_t>(), oddLanes, false, 0, params,
               kept);
}

// In elements of T.
template <typename T>
constexpr uint32_t GetSortLen(uint32_t records) {
    return records * sizeof(sim::SortRecord) / sizeof(T);
}

template <typename T>
constexpr uint32_t GetSortOffset(uint32_t records) {
    return GetSortLen<T>(records);
}

}  // namespace AscendC
