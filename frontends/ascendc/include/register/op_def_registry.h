// OP_ADD, and what runs an operator's host code in place of CANN's framework.
#ifndef ASCEND_DIALECT_OP_DEF_REGISTRY_H
#define ASCEND_DIALECT_OP_DEF_REGISTRY_H

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "graph/utils/type_utils.h"
#include "register/op_def.h"
#include "register/op_impl_registry.h"

namespace AscendC::sim {

inline std::map<std::string, void (*)(const char*)> operatorDefinitions;

template <typename Definition>
bool AddOperator(const char* name) {
    operatorDefinitions[name] = [](const char* type) { Definition definition(type); };
    return true;
}

template <typename Context>
void CallHost(const char* what, HostFunction<Context> function, Context& context) {
    if (function(&context) != ge::GRAPH_SUCCESS) {
        Request("refusal").Add(what).Ask();
    }
}

inline void TellShape(const char* request, size_t output, const gert::Shape& shape) {
    Request(request).Add(output).Add({&shape[0], shape.GetDimNum()}).Tell();
}

inline void InferOutputs(const Prototype& prototype, const HostFunctions& functions) {
    if (functions.inferType != nullptr) {
        gert::InferDataTypeContext context(prototype);
        CallHost("type inference", functions.inferType, context);
        for (size_t output = 0; output < prototype.outputs; ++output) {
            Request("inferred_type").Add(output).Add(context.GetOutputDataType(output)).Tell();
        }
    }
    if (functions.inferShape != nullptr) {
        gert::InferShapeContext context(prototype);
        CallHost("shape inference", functions.inferShape, context);
        for (size_t output = 0; output < prototype.outputs; ++output) {
            TellShape("inferred_shape", output, *context.GetOutputShape(output));
        }
    }
    if (functions.inferRange != nullptr) {
        gert::InferShapeRangeContext context(prototype);
        CallHost("shape range inference", functions.inferRange, context);
        for (size_t output = 0; output < prototype.outputs; ++output) {
            TellShape("largest_shape", output, *context.GetOutputShapeRange(output)->GetMax());
        }
    }
    Request("end_inference").Ask();
}

inline void ComputeTiling(const Prototype& prototype, HostFunction<gert::TilingContext> function) {
    constexpr size_t bytesInRequest = 2048;
    gert::TilingContext context(prototype);
    CallHost("tiling function", function, context);
    const gert::TilingData& data = *context.GetRawTilingData();
    const uint8_t* bytes = static_cast<const uint8_t*>(data.GetData());
    for (size_t at = 0; at < data.GetDataSize(); at += bytesInRequest) {
        std::vector<int64_t> part(bytes + at,
                                  bytes + std::min(at + bytesInRequest, data.GetDataSize()));
        Request("tiling_bytes").Add({part.data(), part.size()}).Tell();
    }
    Request request("tiling");
    request.Add(context.GetBlockDim())
        .Add(context.GetTilingKey())
        .Add(*context.GetWorkspaceSizes(1))
        .Ask();
}

// The `main` of a project's host. It defines the operator, and then plans a call if there is one.
inline int RunOperator(const char* name) {
    if (operatorDefinitions.count(name) == 0) {
        Fail("load", "OP_ADD(%s) is not compiled", name);
    }
    operatorDefinitions[name](name);
    const HostFunctions& functions = hostFunctions[name];
    const int64_t* answer = Request("end_definition").Add(functions.tiling != nullptr).Ask();
    auto count = [answer](int word) { return static_cast<size_t>(answer[word]); };
    if (bool hasCall = answer[0] != 0; hasCall) {
        Prototype prototype = {name, count(1), count(2), count(3)};
        InferOutputs(prototype, functions);
        ComputeTiling(prototype, functions.tiling);
    }
    return 0;
}

}  // namespace AscendC::sim

#define OP_ADD(Name, ...) \
    static const bool ascendHasAdded##Name = ::AscendC::sim::AddOperator<Name>(#Name)

#endif
