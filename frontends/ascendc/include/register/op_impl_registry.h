// Registering an operator's host functions apart from its definition.
#ifndef ASCEND_DIALECT_OP_IMPL_REGISTRY_H
#define ASCEND_DIALECT_OP_IMPL_REGISTRY_H

#include "register/op_def.h"

namespace AscendC::sim {

class Implementation {
public:
    explicit Implementation(const char* name) : functions_(&hostFunctions[name]) {}

    Implementation& InferShape(HostFunction<gert::InferShapeContext> function) {
        functions_->inferShape = function;
        return *this;
    }

    Implementation& InferShapeRange(HostFunction<gert::InferShapeRangeContext> function) {
        functions_->inferRange = function;
        return *this;
    }

    Implementation& InferDataType(HostFunction<gert::InferDataTypeContext> function) {
        functions_->inferType = function;
        return *this;
    }

    Implementation& Tiling(HostFunction<gert::TilingContext> function) {
        functions_->tiling = function;
        return *this;
    }

private:
    HostFunctions* functions_;
};

}  // namespace AscendC::sim

#define ASCEND_IMPLEMENT(variable, Name) \
    static const ::AscendC::sim::Implementation variable = ::AscendC::sim::Implementation(#Name)
#define IMPL_OP(Name) ASCEND_IMPLEMENT(ascendFunctionsOf##Name, Name)
#define IMPL_OP_INFERSHAPE(Name) ASCEND_IMPLEMENT(ascendInferenceOf##Name, Name)
#define IMPL_OP_OPTILING(Name) ASCEND_IMPLEMENT(ascendTilingOf##Name, Name)

#endif
