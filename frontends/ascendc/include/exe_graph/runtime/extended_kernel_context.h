// What shape inference and tiling both know of one call of an operator.
#ifndef ASCEND_DIALECT_EXTENDED_KERNEL_CONTEXT_H
#define ASCEND_DIALECT_EXTENDED_KERNEL_CONTEXT_H

#include <vector>

#include "exe_graph/runtime/runtime_attrs.h"
#include "exe_graph/runtime/tensor.h"

namespace AscendC::sim {

struct Prototype {
    const char* name;
    size_t inputs;
    size_t outputs;
    size_t attributes;
};

}  // namespace AscendC::sim

namespace gert {

// A plain index counts the inputs that the call has. One for a Required or an Optional input counts
// those of the definition. Past the end, and for an input that is left out, the answer is null.
class ExtendedKernelContext {
public:
    explicit ExtendedKernelContext(const AscendC::sim::Prototype& prototype)
        : name_(prototype.name), attributes_(prototype.attributes) {
        for (size_t index = 0; index < prototype.inputs; ++index) {
            declared_.emplace_back(index);
            if (declared_.back().GetDataType() != ge::DT_UNDEFINED) {
                inputs_.push_back(declared_.back());
            }
        }
        for (size_t index = 0; index < prototype.outputs; ++index) {
            outputs_.emplace_back(prototype.inputs + index);
        }
    }

    const char* GetNodeName() const { return name_; }
    const char* GetNodeType() const { return name_; }
    const RuntimeAttrs* GetAttrs() const { return &attributes_; }
    size_t GetComputeNodeInputNum() const { return inputs_.size(); }
    size_t GetComputeNodeOutputNum() const { return outputs_.size(); }

    const Tensor* GetInputTensor(size_t index) const { return Find(inputs_, index); }
    const Tensor* GetRequiredInputTensor(size_t index) const { return Find(declared_, index); }
    const Tensor* GetOptionalInputTensor(size_t index) const { return Find(declared_, index); }

    const Tensor* GetInputDesc(size_t index) const { return Find(inputs_, index); }
    const Tensor* GetRequiredInputDesc(size_t index) const { return Find(declared_, index); }
    const Tensor* GetOptionalInputDesc(size_t index) const { return Find(declared_, index); }
    const Tensor* GetOutputDesc(size_t index) const { return Find(outputs_, index); }

private:
    static const Tensor* Find(const std::vector<Tensor>& tensors, size_t index) {
        bool isThere = index < tensors.size() && tensors[index].GetDataType() != ge::DT_UNDEFINED;
        return isThere ? &tensors[index] : nullptr;
    }

    const char* name_;
    RuntimeAttrs attributes_;
    std::vector<Tensor> declared_;
    std::vector<Tensor> inputs_;
    std::vector<Tensor> outputs_;
};

}  // namespace gert

#endif
