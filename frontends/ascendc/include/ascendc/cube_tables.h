// What DataCopy does when its destination is the bias table or the Fixpipe buffer.
#pragma once

#include "ascendc/system.h"
#include "ascendc/types.h"

namespace AscendC::sim {

inline bool IsBiasTable(Operand tensor) { return std::strcmp(tensor.space, "bt") == 0; }
inline bool IsTable(Operand tensor) {
    return IsBiasTable(tensor) || std::strcmp(tensor.space, "fb") == 0;
}

// The arguments are those of DataCopyParams, whose units differ between the two tables.
inline void LoadTable(Operand dst, Operand src, int64_t count, int64_t length, int64_t srcGap,
                      int64_t dstGap) {
    if (IsBiasTable(dst)) {
        Issue("load_bias", {dst, src},
              {{"count", count}, {"length", length}, {"src_gap", srcGap}, {"dst_gap", dstGap}});
    } else {
        Issue(
            "load_scales", {dst, src},
            {{"count", count}, {"length", length}, {"src_stride", srcGap}, {"dst_stride", dstGap}});
    }
}

// A last part of a block is not copied, but a last part of a unit takes the whole unit.
inline void LoadTable(Operand dst, Operand src, int64_t size) {
    int64_t unit = (IsBiasTable(dst) ? 1 : 2) * (IsAscend910B() ? 2 : 1) * ONE_BLK_SIZE;
    LoadTable(dst, src, 1, RoundUp(size - size % ONE_BLK_SIZE, unit) / unit, 0, 0);
}

}  // namespace AscendC::sim
