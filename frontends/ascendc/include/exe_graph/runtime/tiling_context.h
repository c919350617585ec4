// What a tiling function is given, and where it leaves its decisions.
#ifndef ASCEND_DIALECT_TILING_CONTEXT_H
#define ASCEND_DIALECT_TILING_CONTEXT_H

#include <vector>

#include "exe_graph/runtime/extended_kernel_context.h"
#include "tiling/platform/platform_ascendc.h"

namespace gert {

class TilingData {
public:
    void* GetData() { return bytes_.data(); }
    const void* GetData() const { return bytes_.data(); }
    size_t GetCapacity() const { return bytes_.size(); }
    size_t GetDataSize() const { return size_; }

    void SetDataSize(size_t size) {
        if (size > GetCapacity()) {
            AscendC::sim::Fail("bounds", "the tiling data has %zu bytes, but its buffer has %zu",
                               size, GetCapacity());
        }
        size_ = size;
    }

    template <typename T>
    ge::graphStatus Append(const T& value) {
        SetDataSize(size_ + sizeof(T));
        std::memcpy(&bytes_[size_ - sizeof(T)], &value, sizeof(T));
        return ge::GRAPH_SUCCESS;
    }

private:
    std::vector<uint8_t> bytes_ = std::vector<uint8_t>(1 << 20);
    size_t size_ = 0;
};

class TilingContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;

    const StorageShape* GetInputShape(size_t index) const { return ShapeOf(GetInputTensor(index)); }
    const StorageShape* GetOutputShape(size_t index) const { return ShapeOf(GetOutputDesc(index)); }
    const StorageShape* GetRequiredInputShape(size_t index) const {
        return GetOptionalInputShape(index);
    }
    const StorageShape* GetOptionalInputShape(size_t index) const {
        return ShapeOf(GetOptionalInputTensor(index));
    }

    fe::PlatFormInfos* GetPlatformInfo() const {
        static fe::PlatFormInfos platform;
        return &platform;
    }

    TilingData* GetRawTilingData() { return &data_; }

    template <typename T>
    T* GetTilingData() {
        data_.SetDataSize(sizeof(T));
        return static_cast<T*>(data_.GetData());
    }

    uint32_t GetBlockDim() const { return blocks_; }
    ge::graphStatus SetBlockDim(uint32_t blocks) {
        blocks_ = blocks;
        return ge::GRAPH_SUCCESS;
    }
    ge::graphStatus SetSimdNumBlocks(uint32_t blocks) { return SetBlockDim(blocks); }

    uint64_t GetTilingKey() const { return key_; }
    ge::graphStatus SetTilingKey(uint64_t key) {
        key_ = key;
        return ge::GRAPH_SUCCESS;
    }

    // An operator has one workspace.
    size_t* GetWorkspaceSizes(size_t count) { return count <= 1 ? &workspaceBytes_ : nullptr; }
    size_t GetWorkspaceNum() const { return 1; }

    // These change nothing that the simulator models.
    ge::graphStatus SetScheduleMode(uint32_t) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetNeedAtomic(bool) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetLocalMemorySize(uint32_t) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetDynUBufSize(uint32_t) { return ge::GRAPH_SUCCESS; }

private:
    static const StorageShape* ShapeOf(const Tensor* tensor) {
        return tensor != nullptr ? &tensor->GetShape() : nullptr;
    }

    TilingData data_;
    uint32_t blocks_ = 0;
    uint64_t key_ = 0;
    size_t workspaceBytes_ = 0;
};

}  // namespace gert

#endif
