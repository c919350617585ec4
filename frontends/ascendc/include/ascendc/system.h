// Which core this is.
#pragma once

#include "sim/runtime.h"

namespace AscendC {

// The vector cores of a mix kernel are numbered through all its blocks.
inline int64_t GetBlockIdx() {
    const sim::Core& core = sim::ThisCore();
    return core.block * core.subBlocks + core.subBlock;
}

inline int64_t GetBlockNum() { return sim::ThisCore().blocks; }
inline int64_t GetSubBlockIdx() { return sim::ThisCore().subBlock; }
inline int64_t GetSubBlockNum() { return sim::ThisCore().subBlocks; }
inline int64_t GetTaskRatio() { return sim::ThisCore().subBlocks; }
inline int64_t GetTaskRation() { return GetTaskRatio(); }

// A simulated core starts in its default state.
inline void InitSocState() {}

}  // namespace AscendC
