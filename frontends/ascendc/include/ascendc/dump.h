// DumpTensor. It sees memory as program order leaves it, and takes no modelled time.
#pragma once

#include "ascendc/tensor.h"

namespace AscendC {
namespace sim {

inline void Dump(Operand tensor, uint32_t label, int64_t count, const ShapeInfo& info) {
    int64_t sizes[K_MAX_DIM] = {count};
    size_t rank = 1;
    if (info.shapeDim > 0 && GetShapeSize(info) == count) {
        for (rank = 0; rank < info.shapeDim; ++rank) {
            sizes[rank] = info.shape[rank];
        }
    }
    Request request("dump");
    request.Add(tensor.space).Add(tensor.element).Add(tensor.buffer).Add(tensor.offset);
    request.Add({sizes, rank}).Add(label).AddStack().Tell();
}

}  // namespace sim

template <typename T>
void DumpTensor(const GlobalTensor<T>& tensor, uint32_t label, uint32_t count,
                const ShapeInfo& shape = {}) {
    sim::Dump(tensor, label, count, shape);
}

// In a mix kernel, it is for the kind of core that has the memory.
template <typename T>
void DumpTensor(const LocalTensor<T>& tensor, uint32_t label, uint32_t count,
                const ShapeInfo& shape = {}) {
    if ((tensor.Memory() == Hardware::UB) != sim::ThisCore().isCube) {
        sim::Dump(tensor, label, count, shape);
    }
}

template <typename Tensor>
void DumpAccChkPoint(const Tensor& tensor, uint32_t label, uint32_t start, uint32_t count) {
    DumpTensor(tensor[start], label, count);
}

}  // namespace AscendC
