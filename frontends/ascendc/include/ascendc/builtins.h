// What the vendor's compiler provides with no header.
#pragma once

#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <limits>

#include "sim/runtime.h"

// All memories share one address space here, so a pointer into the wrong one is not caught.
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define GM_ADDR __gm__ uint8_t*

#define __aicore__
#define __host__
#define __host_aicore__
#define __inout_pipe__(...)
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __schedmode__(...)
#define __BLOCK_LOCAL__ thread_local
// Inlining would hide frames from the call stack of a report.
#define __forceinline__ inline

// kernels.py reads these before they are expanded.
#define __global__
#define __vector__
#define __cube__
#define __mix__(...)
#define KERNEL_TASK_TYPE_DEFAULT(type)
#define KERNEL_TASK_TYPE(key, type)

#define ASCEND_IS_AIC constexpr(g_coreType == ::AscendC::AIC)
#define ASCEND_IS_AIV constexpr(g_coreType == ::AscendC::AIV)
#define ASCEND_IS_NOT_AIC constexpr(g_coreType != ::AscendC::AIC)
#define ASCEND_IS_NOT_AIV constexpr(g_coreType != ::AscendC::AIV)

using half = _Float16;
#if defined(__clang__) || __GNUC__ >= 13
using bfloat16_t = __bf16;
#else
// Tensors can hold it, but scalar code cannot compute with it.
enum class bfloat16_t : uint16_t {};
#endif

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10 };
enum event_t : int32_t {
    EVENT_ID0,
    EVENT_ID1,
    EVENT_ID2,
    EVENT_ID3,
    EVENT_ID4,
    EVENT_ID5,
    EVENT_ID6,
    EVENT_ID7
};

// Variables and not macros, since programs also give these names to their own.
inline thread_local const int64_t block_idx = AscendC::sim::ThisCore().block;
inline thread_local const int64_t block_num = AscendC::sim::ThisCore().blocks;

namespace AscendC {

// The values of g_coreType, which is a macro that differs between a file's two compilations.
// These headers are compiled once for both, so they ask sim::ThisCore().
constexpr int32_t MIX = 0;
constexpr int32_t AIC = 1;
constexpr int32_t AIV = 2;

}  // namespace AscendC
