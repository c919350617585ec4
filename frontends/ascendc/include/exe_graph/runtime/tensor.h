// An input or an output, as the host sees it.
#ifndef ASCEND_DIALECT_HOST_TENSOR_H
#define ASCEND_DIALECT_HOST_TENSOR_H

#include <vector>

#include "exe_graph/runtime/shape.h"

namespace AscendC::sim {

// The answer to a request whose first word says how many more follow.
inline std::vector<int64_t> AskForList(const char* name, int64_t position) {
    const int64_t* answer = Request(name).Add(position).Ask();
    return {answer + 1, answer + 1 + answer[0]};
}

}  // namespace AscendC::sim

namespace gert {

class Tensor {
public:
    // `position` counts the inputs and then the outputs. Python describes the tensor.
    explicit Tensor(int64_t position) : position_(position) {
        std::vector<int64_t> kind = AscendC::sim::AskForList("tensor_kind", position);
        if (kind.empty()) {
            return;
        }
        type_ = static_cast<ge::DataType>(kind[0]);
        format_ = static_cast<ge::Format>(kind[1]);
        for (int64_t size : AscendC::sim::AskForList("origin_shape", position)) {
            shape_.MutableOriginShape().AppendDim(size);
        }
        for (int64_t size : AscendC::sim::AskForList("storage_shape", position)) {
            shape_.MutableStorageShape().AppendDim(size);
        }
    }

    ge::DataType GetDataType() const { return type_; }
    ge::Format GetStorageFormat() const { return format_; }
    ge::Format GetOriginFormat() const {
        return format_ <= ge::FORMAT_ND ? format_ : ge::FORMAT_ND;
    }

    const StorageShape& GetShape() const { return shape_; }
    const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
    const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
    int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
    size_t GetSize() const { return GetShapeSize() * ge::GetSizeByDataType(type_); }

    // Only an input that is marked ValueDepend has its values on the host.
    template <typename T>
    const T* GetData() const {
        if (data_.empty()) {
            const int64_t* answer =
                AscendC::sim::Request("tensor_data").Add(position_).AddStack().Ask();
            data_.assign(answer + 1, answer + 1 + answer[0]);
        }
        return reinterpret_cast<const T*>(data_.data());
    }

private:
    int64_t position_;
    ge::DataType type_ = ge::DT_UNDEFINED;
    ge::Format format_ = ge::FORMAT_ND;
    StorageShape shape_;
    mutable std::vector<int64_t> data_;
};

using CompileTimeTensorDesc = Tensor;

}  // namespace gert

#endif
