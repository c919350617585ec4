// The cache through which the scalar unit reaches GM, and the ways round it.
#pragma once

#include "ascendc/sync.h"
#include "ascendc/tensor.h"

namespace AscendC {

enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum class MemDsbT { ALL, DDR, UB, SEQ };

namespace sim {

template <typename T>
Operand InGm(const T* address) {
    return {"gm", ElementName<T>(), 0,
            GlobalOffset(const_cast<const std::remove_cv_t<T>*>(address))};
}

}  // namespace sim

template <typename T, CacheLine lines, DcciDst where = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor) {
    sim::Issue("clean_cache", {tensor.template ReinterpretCast<uint8_t>()}, {},
               {lines == CacheLine::ENTIRE_DATA_CACHE ? "all" : nullptr});
    // A core that keeps dropping lines may be polling several of them.
    static thread_local int64_t cleanings = 0;
    if (++cleanings % 64 == 0) {
        sim::Yield();
    }
}

// The scalar unit reaches UB with no cache.
template <typename T, CacheLine lines, DcciDst where>
void DataCacheCleanAndInvalid(const LocalTensor<T>&) {}

template <typename T>
std::remove_cv_t<T> ReadGmByPassDCache(T* address) {
    sim::Request("poll_signal").Add(sim::InGm(address).offset).Tell();
    int64_t bits = sim::Issue("get_value", {sim::InGm(address)}, {}, {"bypass"});
    return sim::FromWord<std::remove_cv_t<T>>(bits);
}

template <typename T>
void WriteGmByPassDCache(T* address, sim::Exactly<T> value) {
    if (sim::storesSignalNext) {
        sim::storesSignalNext = false;
        sim::Request("scalar_signal")
            .Add(sim::InGm(address).offset)
            .Add(sizeof(T))
            .AddStack()
            .Ask();
        *address = value;
    } else {
        sim::Issue("set_value", {sim::InGm(address)}, {{"value", value}}, {"bypass"});
    }
}

template <MemDsbT memory>
void DataSyncBarrier() {
    sim::storesSignalNext |= memory == MemDsbT::ALL || memory == MemDsbT::DDR;
}

// The timing model does not take hints.
template <typename T>
void DataCachePreload(const GlobalTensor<uint64_t>&, T) {}
inline void ICachePreLoad(int64_t) {}
inline int64_t GetICachePreloadStatus() { return 0; }

}  // namespace AscendC
