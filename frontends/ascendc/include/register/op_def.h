// An operator's definition. Each call tells Python, whose definition.py keeps the whole of it.
#ifndef ASCEND_DIALECT_OP_DEF_H
#define ASCEND_DIALECT_OP_DEF_H

#include <map>
#include <string>
#include <vector>

#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/tiling_context.h"

namespace AscendC::sim {

template <typename Context>
using HostFunction = ge::graphStatus (*)(Context*);

struct HostFunctions {
    HostFunction<gert::InferShapeContext> inferShape = nullptr;
    HostFunction<gert::InferShapeRangeContext> inferRange = nullptr;
    HostFunction<gert::InferDataTypeContext> inferType = nullptr;
    HostFunction<gert::TilingContext> tiling = nullptr;
};

// By the operator's name.
inline std::map<std::string, HostFunctions> hostFunctions;

}  // namespace AscendC::sim

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class DependScope { ALL, TILING };
enum class FormatCheckOption { DEFAULT, STRICT };

class OpParamDef {
public:
    OpParamDef(const char* role, const char* name) : role_(role), name_(name) {}

    OpParamDef& ParamType(Option option) { return Set("option", std::vector{option}); }
    // The operator takes the first type and format of each tensor, or the second of each, and so
    // on.
    OpParamDef& DataType(const std::vector<ge::DataType>& types) { return Set("types", types); }
    OpParamDef& Format(const std::vector<ge::Format>& formats) { return Set("formats", formats); }
    // These go with any choice for the other tensors.
    OpParamDef& DataTypeList(const std::vector<ge::DataType>& types) {
        return Set("any_types", types);
    }
    OpParamDef& FormatList(const std::vector<ge::Format>& formats) {
        return Set("any_formats", formats);
    }

    OpParamDef& OutputShapeDependOnCompute() { return Set("is_data_dependent", std::vector{1}); }
    OpParamDef& ValueDepend(Option, DependScope = DependScope::ALL) {
        return Set("is_on_host", std::vector{1});
    }
    OpParamDef& InitValue(uint64_t value) { return Set("initial_value", std::vector{value}); }

    OpParamDef& Follow(const char* input, FollowType what = FollowType::ALL) {
        AscendC::sim::Request request("follow");
        request.Add(role_)
            .Add(name_.c_str())
            .Add(input)
            .Add(static_cast<int64_t>(what))
            .AddStack()
            .Ask();
        return *this;
    }

    // These concern graphs, or the generated aclnn call.
    OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>&) { return *this; }
    OpParamDef& FormatForBinQuery(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& AutoContiguous() { return *this; }
    OpParamDef& IgnoreContiguous() { return *this; }
    OpParamDef& Scalar() { return *this; }
    OpParamDef& ScalarList() { return *this; }
    OpParamDef& Version(uint32_t) { return *this; }
    OpParamDef& Comment(const char*) { return *this; }

private:
    template <typename T>
    OpParamDef& Set(const char* property, const std::vector<T>& values) {
        std::vector<int64_t> words(values.begin(), values.end());
        AscendC::sim::Request request("tensor_property");
        request.Add(role_)
            .Add(name_.c_str())
            .Add(property)
            .Add({words.data(), words.size()})
            .Tell();
        return *this;
    }

    const char* role_;
    std::string name_;
};

class OpAttrDef {
public:
    explicit OpAttrDef(const char* name) : name_(name) {}

    OpAttrDef& AttrType(Option option) {
        AscendC::sim::Request("attribute_option").Add(name_.c_str()).Add(option).Tell();
        return *this;
    }

    OpAttrDef& Bool(bool value = false) { return Set("bool", std::vector{value}); }
    OpAttrDef& Int(int64_t value = 0) { return Set("int", std::vector{value}); }
    OpAttrDef& Float(float value = 0) { return Set("float", std::vector{value}); }
    OpAttrDef& ListBool(const std::vector<bool>& values = {}) {
        return Set("list of bool", values);
    }
    OpAttrDef& ListInt(const std::vector<int64_t>& values = {}) {
        return Set("list of int", values);
    }
    OpAttrDef& ListFloat(const std::vector<float>& values = {}) {
        return Set("list of float", values);
    }
    OpAttrDef& String(const char* text = "") {
        return Set("string", std::vector<uint8_t>(text, text + std::strlen(text)));
    }

    OpAttrDef& Version(uint32_t) { return *this; }
    OpAttrDef& Comment(const char*) { return *this; }

private:
    template <typename T>
    OpAttrDef& Set(const char* type, const std::vector<T>& defaults) {
        std::vector<int64_t> words;
        for (T value : defaults) {
            words.push_back(AscendC::sim::ToWord(value));
        }
        AscendC::sim::Request request("attribute_type");
        request.Add(name_.c_str()).Add(type).Add({words.data(), words.size()}).Tell();
        return *this;
    }

    std::string name_;
};

// Options of the vendor's build, which change nothing here.
class OpAICoreConfig {
public:
    explicit OpAICoreConfig(const char* = nullptr) {}

    OpAICoreConfig& DynamicCompileStaticFlag(bool) { return *this; }
    OpAICoreConfig& DynamicFormatFlag(bool) { return *this; }
    OpAICoreConfig& DynamicRankSupportFlag(bool) { return *this; }
    OpAICoreConfig& DynamicShapeSupportFlag(bool) { return *this; }
    OpAICoreConfig& NeedCheckSupportFlag(bool) { return *this; }
    OpAICoreConfig& PrecisionReduceFlag(bool) { return *this; }
    OpAICoreConfig& ExtendCfgInfo(const char*, const char*) { return *this; }
};

class OpAICoreDef {
public:
    explicit OpAICoreDef(AscendC::sim::HostFunctions& functions) : functions_(functions) {}

    OpAICoreDef& SetTiling(AscendC::sim::HostFunction<gert::TilingContext> function) {
        functions_.tiling = function;
        return *this;
    }

    OpAICoreDef& AddConfig(const char* chip, const OpAICoreConfig& = OpAICoreConfig()) {
        AscendC::sim::Request("chip_config").Add(chip).Tell();
        return *this;
    }

private:
    AscendC::sim::HostFunctions& functions_;
};

class OpDef {
public:
    explicit OpDef(const char* name)
        : functions_(AscendC::sim::hostFunctions[name]), core_(functions_) {}

    OpParamDef& Input(const char* name) { return Declare(inputs_, "input", name); }
    OpParamDef& Output(const char* name) { return Declare(outputs_, "output", name); }
    OpAttrDef& Attr(const char* name) { return attributes_.try_emplace(name, name).first->second; }
    OpAICoreDef& AICore() { return core_; }

    OpDef& SetInferShape(AscendC::sim::HostFunction<gert::InferShapeContext> function) {
        functions_.inferShape = function;
        return *this;
    }

    OpDef& SetInferShapeRange(AscendC::sim::HostFunction<gert::InferShapeRangeContext> function) {
        functions_.inferRange = function;
        return *this;
    }

    OpDef& SetInferDataType(AscendC::sim::HostFunction<gert::InferDataTypeContext> function) {
        functions_.inferType = function;
        return *this;
    }

    OpDef& FormatMatchMode(FormatCheckOption) { return *this; }
    OpDef& EnableFallBack() { return *this; }

private:
    using Tensors = std::map<std::string, OpParamDef>;

    static OpParamDef& Declare(Tensors& tensors, const char* role, const char* name) {
        AscendC::sim::Request("tensor").Add(role).Add(name).Tell();
        return tensors.try_emplace(name, role, name).first->second;
    }

    AscendC::sim::HostFunctions& functions_;
    OpAICoreDef core_;
    Tensors inputs_;
    Tensors outputs_;
    std::map<std::string, OpAttrDef> attributes_;
};

}  // namespace ops

#endif
