// SIMT's built-ins. A file that uses any of them is given this header, and its loads and stores are
// traced. Other files are not, since they often call a variable of their own blockDim.
#ifndef ASCEND_DIALECT_ASC_SIMT_H
#define ASCEND_DIALECT_ASC_SIMT_H

#include "kernel_operator.h"

#define __launch_bounds__(...)
#define LAUNCH_BOUND(...)
#define __maxnreg__(...)
#define __simt_vf__
#define __simt_callee__

using dim3 = AscendC::sim::Extents;
using AscendC::sim::blockDim;
using AscendC::sim::blockIdx;
using AscendC::sim::gridDim;
using AscendC::sim::threadIdx;

constexpr int warpSize = 32;

[[noreturn]] inline void __trap() { AscendC::Trap(); }

// Runs a function on each thread of this block.
template <auto function, typename... Arguments>
void asc_vf_call(dim3 threads, Arguments... arguments) {
    uint32_t blocks = AscendC::sim::ThisCore().blocks;
    AscendC::sim::RunThreads(blocks, threads, [=] { function(arguments...); });
}

// The older spellings.
namespace AscendC::Simt {

using Dim3 = dim3;

template <auto function, typename... Arguments>
void VF_CALL(Dim3 threads, Arguments... arguments) {
    asc_vf_call<function>(threads, arguments...);
}

template <int axis = 0>
uint32_t GetThreadIdx() {
    return axis == 0 ? threadIdx.x : axis == 1 ? threadIdx.y : threadIdx.z;
}

template <int axis = 0>
uint32_t GetThreadNum() {
    return axis == 0 ? blockDim.x : axis == 1 ? blockDim.y : blockDim.z;
}

inline uint32_t GetBlockIdx() { return blockIdx.x; }
inline uint32_t GetBlockNum() { return gridDim.x; }

}  // namespace AscendC::Simt

#endif
