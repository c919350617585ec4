// What the functions that infer an output's shape, its largest shape and its type are given.
#ifndef ASCEND_DIALECT_INFER_SHAPE_CONTEXT_H
#define ASCEND_DIALECT_INFER_SHAPE_CONTEXT_H

#include <deque>
#include <vector>

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class InferShapeContext : public ExtendedKernelContext {
public:
    explicit InferShapeContext(const AscendC::sim::Prototype& prototype)
        : ExtendedKernelContext(prototype), shapes_(prototype.outputs) {}

    const Shape* GetInputShape(size_t index) const { return ShapeOf(GetInputTensor(index)); }
    const Shape* GetRequiredInputShape(size_t index) const { return GetOptionalInputShape(index); }
    const Shape* GetOptionalInputShape(size_t index) const {
        return ShapeOf(GetOptionalInputTensor(index));
    }

    Shape* GetOutputShape(size_t index) {
        return index < shapes_.size() ? &shapes_[index] : nullptr;
    }

private:
    static const Shape* ShapeOf(const Tensor* tensor) {
        return tensor != nullptr ? &tensor->GetOriginShape() : nullptr;
    }

    std::vector<Shape> shapes_;
};

class InferShapeRangeContext : public ExtendedKernelContext {
public:
    explicit InferShapeRangeContext(const AscendC::sim::Prototype& prototype)
        : ExtendedKernelContext(prototype) {
        for (size_t index = 0; index < GetComputeNodeInputNum(); ++index) {
            inputs_.push_back(RangeFrom(GetInputTensor(index)->GetOriginShape()));
        }
        for (size_t index = 0; index < prototype.outputs; ++index) {
            outputs_.push_back(RangeFrom({}));
        }
    }

    const Range<Shape>* GetInputShapeRange(size_t index) const {
        return index < inputs_.size() ? &inputs_[index] : nullptr;
    }
    Range<Shape>* GetOutputShapeRange(size_t index) {
        return index < outputs_.size() ? &outputs_[index] : nullptr;
    }

private:
    Range<Shape> RangeFrom(const Shape& shape) {
        return {&bounds_.emplace_back(shape), &bounds_.emplace_back(shape)};
    }

    std::deque<Shape> bounds_;
    std::vector<Range<Shape>> inputs_;
    std::vector<Range<Shape>> outputs_;
};

class InferDataTypeContext : public ExtendedKernelContext {
public:
    explicit InferDataTypeContext(const AscendC::sim::Prototype& prototype)
        : ExtendedKernelContext(prototype), types_(prototype.outputs, ge::DT_UNDEFINED) {}

    ge::DataType GetInputDataType(size_t index) const { return TypeOf(GetInputTensor(index)); }
    ge::DataType GetRequiredInputDataType(size_t index) const {
        return GetOptionalInputDataType(index);
    }
    ge::DataType GetOptionalInputDataType(size_t index) const {
        return TypeOf(GetOptionalInputTensor(index));
    }

    ge::DataType GetOutputDataType(size_t index) const {
        return index < types_.size() ? types_[index] : ge::DT_UNDEFINED;
    }

    ge::graphStatus SetOutputDataType(size_t index, ge::DataType type) {
        if (index >= types_.size()) {
            return ge::GRAPH_FAILED;
        }
        types_[index] = type;
        return ge::GRAPH_SUCCESS;
    }

private:
    static ge::DataType TypeOf(const Tensor* tensor) {
        return tensor != nullptr ? tensor->GetDataType() : ge::DT_UNDEFINED;
    }

    std::vector<ge::DataType> types_;
};

}  // namespace gert

#endif
