// ListTensorDesc, which reads an input that is a list of tensors.
//
// In 64-bit words, the list has: the byte offset of its pointers; for each tensor, its rank and
// index in one word, and then its sizes; and the pointers.
#pragma once

#include "ascendc/tensor.h"

namespace AscendC {

template <typename T>
class TensorDesc {
public:
    void SetShapeAddr(uint64_t* shape) { shape_ = shape; }
    uint64_t GetDim() const { return rank_; }
    uint64_t GetIndex() const { return index_; }
    uint64_t GetShape(uint32_t axis) const { return shape_[axis]; }
    T* GetDataPtr() const { return data_; }

    GlobalTensor<T> GetDataObj() const {
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data_);
        return tensor;
    }

private:
    friend class ListTensorDesc;
    uint64_t* shape_ = nullptr;
    uint64_t rank_ = 0;
    uint64_t index_ = 0;
    T* data_ = nullptr;
};

class ListTensorDesc {
public:
    ListTensorDesc() = default;
    ListTensorDesc(void* data, uint32_t length = UINT32_MAX, uint32_t count = UINT32_MAX) {
        Init(data, length, count);
    }

    void Init(void* data, uint32_t /* length */ = UINT32_MAX, uint32_t count = UINT32_MAX) {
        words_.SetGlobalBuffer(static_cast<uint64_t*>(data));
        firstPointer_ = words_.GetValue(0) / sizeof(uint64_t);
        size_ = 0;
        for (uint64_t place = 1; place < firstPointer_; place = After(place)) {
            ++size_;
        }
        if (count != UINT32_MAX && count != size_) {
            sim::Fail("bounds", "the list has %u tensors, not %u", size_, count);
        }
    }

    uint32_t GetSize() const { return size_; }

    template <typename T>
    T* GetDataPtr(uint32_t index) const {
        if (index >= size_) {
            sim::Fail("bounds", "the list has %u tensors, so it has no tensor %u", size_, index);
        }
        return reinterpret_cast<T*>(words_.GetValue(firstPointer_ + index));
    }

    template <typename T>
    void GetDesc(TensorDesc<T>& desc, uint32_t index) const {
        desc.data_ = GetDataPtr<T>(index);
        uint64_t place = 1;
        for (uint32_t i = 0; i < index; ++i) {
            place = After(place);
        }
        uint64_t head = words_.GetValue(place);
        desc.rank_ = head & UINT32_MAX;
        desc.index_ = head >> 32;
        for (uint64_t axis = 0; axis < desc.rank_; ++axis) {
            desc.shape_[axis] = words_.GetValue(place + 1 + axis);
        }
    }

private:
    // A tensor of rank 0 still has one word for its sizes.
    uint64_t After(uint64_t place) const {
        uint64_t rank = words_.GetValue(place) & UINT32_MAX;
        return place + 1 + (rank > 0 ? rank : 1);
    }

    GlobalTensor<uint64_t> words_;
    uint64_t firstPointer_ = 0;
    uint32_t size_ = 0;
};

}  // namespace AscendC
