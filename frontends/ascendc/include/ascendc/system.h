// Which core and which chip this is.
#pragma once

#include "ascendc/atomic.h"
#include "ascendc/mask.h"

namespace AscendC {
namespace sim {

inline int64_t ChipFigure(const char* name) { return Request("chip_figure").Add(name).Ask()[0]; }

inline bool IsAscend910B() {
    static thread_local int64_t architecture = 0;
    if (architecture == 0) {
        architecture = ChipFigure("npu_arch");
    }
    return architecture == 2201;
}

}  // namespace sim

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

constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
constexpr uint32_t GetVecLen() { return ONE_REPEAT_BYTE_SIZE; }
inline void GetArchVersion(uint32_t& version) { version = sim::IsAscend910B() ? 220 : 310; }

// Times are modelled after a run, so this counter only goes up by one each time that it is read.
inline int64_t GetSystemCycle() {
    static thread_local int64_t reads = 0;
    return ++reads;
}

inline void InitSocState() {
    DisableDmaAtomic();
    sim::maskRegister = {};
}

}  // namespace AscendC
