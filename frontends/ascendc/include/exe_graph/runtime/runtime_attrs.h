// The values of an operator's attributes, by their places in its definition.
#ifndef ASCEND_DIALECT_RUNTIME_ATTRS_H
#define ASCEND_DIALECT_RUNTIME_ATTRS_H

#include <vector>

#include "exe_graph/runtime/tensor.h"

namespace gert {

// A count, with the elements straight after it.
class ContinuousVector {
public:
    size_t GetSize() const { return size_; }
    size_t GetCapacity() const { return size_; }
    const void* GetData() const { return this + 1; }

private:
    size_t size_ = 0;
};

template <typename T>
class TypedContinuousVector : public ContinuousVector {
public:
    const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
};

class RuntimeAttrs {
public:
    explicit RuntimeAttrs(size_t count) {
        for (size_t index = 0; index < count; ++index) {
            values_.push_back(AscendC::sim::AskForList("attribute_value", index));
        }
    }

    size_t GetAttrNum() const { return values_.size(); }

    // An Int is an int64_t, a Float a float, a String its characters and a list a ContinuousVector.
    template <typename T>
    const T* GetAttrPointer(size_t index) const {
        return index < values_.size() ? reinterpret_cast<const T*>(values_[index].data()) : nullptr;
    }

    const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
    const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
    const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
    const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }

    const TypedContinuousVector<int64_t>* GetListInt(size_t index) const {
        return GetAttrPointer<TypedContinuousVector<int64_t>>(index);
    }
    const TypedContinuousVector<float>* GetListFloat(size_t index) const {
        return GetAttrPointer<TypedContinuousVector<float>>(index);
    }

private:
    std::vector<std::vector<int64_t>> values_;
};

}  // namespace gert

#endif
