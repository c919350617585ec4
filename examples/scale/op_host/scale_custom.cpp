// The host's side of an msOpGen project: y = factor * x, in half or float, for any shape.
#include <algorithm>

#include "register/op_def_registry.h"
#include "scale_custom_tiling.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

constexpr uint32_t tileBytes = 8192;

static ge::graphStatus Tile(gert::TilingContext* context) {
    const uint64_t totalLength = context->GetInputShape(0)->GetOriginShape().GetShapeSize();
    if (totalLength == 0) {
        return ge::GRAPH_FAILED;
    }
    const uint32_t tileLength =
        tileBytes / ge::GetSizeByDataType(context->GetInputDesc(0)->GetDataType());
    const uint64_t tiles = (totalLength + tileLength - 1) / tileLength;
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    context->SetBlockDim(std::min<uint64_t>(tiles, platform.GetCoreNumAiv()));

    ScaleTiling tiling;
    tiling.set_totalLength(totalLength);
    tiling.set_tileLength(tileLength);
    tiling.set_factor(*context->GetAttrs()->GetFloat(0));
    gert::TilingData* data = context->GetRawTilingData();
    tiling.SaveToBuffer(data->GetData(), data->GetCapacity());
    data->SetDataSize(tiling.GetDataSize());
    return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

class ScaleCustom : public OpDef {
public:
    explicit ScaleCustom(const char* name) : OpDef(name) {
        Input("x")
            .ParamType(REQUIRED)
            .DataType({ge::DT_FLOAT16, ge::DT_FLOAT})
            .Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Output("y")
            .ParamType(REQUIRED)
            .DataType({ge::DT_FLOAT16, ge::DT_FLOAT})
            .Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Attr("factor").AttrType(OPTIONAL).Float(2.0f);
        SetInferShape(InferShape);
        AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
    }
};

OP_ADD(ScaleCustom);

}  // namespace ops
