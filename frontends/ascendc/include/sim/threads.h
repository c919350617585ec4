// The threads of a SIMT block, which run one after another.
#pragma once

#include "sim/runtime.h"

namespace AscendC::sim {

struct Extents {
    constexpr Extents(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}

    constexpr int64_t Count() const { return int64_t{x} * y * z; }
    // The position with this number, where x varies fastest.
    constexpr Extents At(int64_t number) const {
        return Extents(number % x, number / x % y, number / x / y);
    }

    uint32_t x;
    uint32_t y;
    uint32_t z;
};

inline thread_local Extents threadIdx, blockIdx, blockDim, gridDim;

// Between these two, child/threads.cpp reports each load and store in GM.
void BeginThread(int64_t thread);
void EndThread();

template <typename Body>
void RunThreads(Extents blocks, Extents threads, Body body) {
    Request("threads").Add(threads.Count()).AddStack().Ask();
    gridDim = blocks;
    blockDim = threads;
    blockIdx = blocks.At(ThisCore().block);
    for (int64_t thread = 0; thread < threads.Count(); ++thread) {
        threadIdx = threads.At(thread);
        BeginThread(thread);
        body();
        EndThread();
    }
    Request("end_threads").Tell();
}

// A thread's accesses are seen only in GM, so a pointer to anywhere else would go unchecked.
template <typename T>
void RequireInGlobalMemory(const char* kernel, T argument) {
    if constexpr (std::is_pointer_v<T>) {
        if (GlobalOffset(const_cast<const std::remove_cv_t<std::remove_pointer_t<T>>*>(argument)) <
            0) {
            Fail("bounds", "%s is given a pointer into the host's memory, and not into GM", kernel);
        }
    }
}

}  // namespace AscendC::sim
