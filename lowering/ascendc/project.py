"""The files of an msOpGen project: for each operator, its kernel, its host code and its JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import islice

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.core.index import Index, variables_of
from ascend_dialect.hardware.abi import TilingField, TilingStruct
from ascend_dialect.interface.functions import unique_name
from ascend_dialect.lowering.ascendc.cpp import Code, Names, Source, binary, choice, integer, string
from ascend_dialect.lowering.ascendc.helpers import DEVICE, HOST, Helpers
from ascend_dialect.lowering.ascendc.kernels import KernelWriter
from ascend_dialect.lowering.ascendc.operators import Operator, Tensor
from ascend_dialect.lowering.ascendc.sizes import Sizes
from ascend_dialect.lowering.ascendc.tiling import (
    Member,
    compute_tiling,
    define_structs,
    field_paths,
    members,
)
from ascend_dialect.ops.module_attrs import chip_of

_JSON_TYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float", "f64": "double"}


def project_files(operators: Sequence[Operator]) -> dict[str, str]:
    """By path within the project."""
    files: dict[str, str] = {}
    for operator in operators:
        name = operator.kernel.name
        files[f"{name}.json"] = json.dumps([_description(operator)], indent=4) + "\n"
        files[f"op_kernel/{name}.cpp"] = _kernel_file(operator)
        files[f"op_host/{name}_tiling.h"] = _tiling_header(operator)
        files[f"op_host/{name}.cpp"] = _HostFile(operator).text()
    return files


def _description(operator: Operator) -> dict[str, object]:
    def tensor(x: Tensor) -> dict[str, object]:
        element = x.spec.element
        return {
            "name": x.name,
            "param_type": "required",
            "format": [x.format.removeprefix("FORMAT_")],
            "type": [_JSON_TYPES.get(element.name, element.numpy_name)],
        }

    return {
        "op": operator.type,
        "language": "cpp",
        "input_desc": list(map(tensor, operator.inputs)),
        "output_desc": list(map(tensor, operator.outputs)),
    }


def _struct_of(operator: Operator) -> TilingStruct:
    """The kernel's, with a SIMT kernel's threads added. CANN has no empty tiling data."""
    fields = operator.kernel.contract.tiling_data.fields
    if fields and not operator.kernel.is_simt:
        return TilingStruct(fields)
    added = "threads" if operator.kernel.is_simt else "unused"
    return TilingStruct(
        (*fields, TilingField(unique_name(added, (f.name for f in fields)), "ui32"))
    )


def _start_file(operator: Operator, headers: Sequence[str]) -> Source:
    out, chip = Source(), chip_of(operator.kernel.function)
    out.comment(f"{operator.type}: {operator.summary}.")
    out.banner(chip)
    out.blank()
    for header in headers:
        out.line(header if header.startswith("#") else f'#include "{header}"')
    out.blank()
    return out


def _kernel_file(operator: Operator) -> str:
    kernel, body, helpers = operator.kernel, Source(), Helpers(DEVICE)
    paths = field_paths(_struct_of(operator))
    KernelWriter(kernel, body, helpers, {kernel.name}).write_operator(paths, [*paths.values()][-1])
    simt = ["simt_api/asc_simt.h"] if kernel.is_simt else []
    out = _start_file(operator, ["kernel_operator.h", *simt])
    helpers.define(out)
    out.extend(body)
    return str(out)


def _tiling_header(operator: Operator) -> str:
    out = _start_file(operator, ["#pragma once", "register/tilingdata_base.h"])

    def define(name: str, fields: Sequence[Member]) -> None:
        out.line(f"BEGIN_TILING_DATA_DEF({name})")
        for type, member, field in fields:
            if isinstance(field.type, TilingStruct):
                out.line(f"    TILING_DATA_FIELD_DEF_STRUCT({type}, {member});")
            elif field.count is not None:
                out.line(f"    TILING_DATA_FIELD_DEF_ARR({type}, {field.count}, {member});")
            else:
                out.line(f"    TILING_DATA_FIELD_DEF({type}, {member});")
        out.line("END_TILING_DATA_DEF;")
        owner = operator.type if name == operator.kernel.struct_name else f"{name}Op"
        out.line(f"REGISTER_TILING_DATA_CLASS({owner}, {name})")
        out.blank()

    out.line("namespace optiling {")
    define_structs(operator.kernel.struct_name, _struct_of(operator), define)
    out.line("}  // namespace optiling")
    return str(out)


class _HostFile:
    def __init__(self, operator: Operator) -> None:
        self.operator, self.out, self.helpers = operator, Source(), Helpers(HOST)
        self.names = Names(["context", "tiling", "platform"])
        self.shapes = [self.names.fresh(f"{x.name}_shape") for x in operator.inputs]
        self.dimensions = operator.dimensions()
        variables = {
            symbol: self.names.fresh(operator.size_names[symbol]) for symbol in self.dimensions
        }
        self.sizes = Sizes(variables, self.helpers)

    def text(self) -> str:
        parts = {"optiling": self._tiling, "ge": self._inference, "ops": self._definition}
        for namespace, write in parts.items():
            self.out.line(f"namespace {namespace} {{")
            with self.names.scope():
                write()
            self.out.line(f"}}  // namespace {namespace}")
            self.out.blank()
        headers = [
            "#include <cstdint>",
            "#include <cstdio>",
            f"{self.operator.kernel.name}_tiling.h",
        ]
        headers += ["register/op_def_registry.h", "tiling/platform/platform_ascendc.h"]
        out = _start_file(self.operator, headers)
        self.helpers.define(out)
        out.extend(self.out)
        return str(out)

    def _fail_if(self, condition: Code | str, complaint: str) -> None:
        with self.out.block(f"if ({condition})"):
            self.out.line(complaint)
            self.out.line("return ge::GRAPH_FAILED;")

    def _check_inputs(self) -> None:
        """The kernel was tiled for these shapes, and would leave the buffers of any others."""
        out, operator = self.out, self.operator
        for position, shape in enumerate(self.shapes):
            given = f"context->GetInputShape({position})->GetOriginShape()"
            out.line(f"const gert::Shape &{shape} = {given};")
        for symbol, (position, axis) in self.dimensions.items():
            size = f"{self.shapes[position]}.GetDim({axis})"
            out.line(f"const int64_t {self.sizes.names[symbol]} = {size};")
        for position, (shape, tensor) in enumerate(zip(self.shapes, operator.inputs)):
            wrong = [f"{shape}.GetDimNum() != {len(tensor.shape)}"] if tensor.shape else []
            wrong += [
                f"{shape}.GetDim({axis}) != {self.sizes.code(size)}"
                for axis, size in enumerate(tensor.shape)
                if self.dimensions.get(str(size)) != (position, axis)
                and self.dimensions.keys() >= set(variables_of(size))
            ]
            message = string(f"{operator.type}: {tensor.name} must be {self._spelled(tensor)}\n")
            condition = " || ".join(wrong) or f"{shape}.GetShapeSize() != 1"
            self._fail_if(condition, f"std::fputs({message}, stderr);")
        for requirement in operator.requirements:
            self._fail_if(self.sizes.is_unmet(requirement), self.sizes.complaint(requirement))
        out.blank()

    def _spelled(self, tensor: Tensor) -> str:
        return f"[{', '.join(str(n) if isinstance(n, int) else '?' for n in tensor.shape)}]"

    def _tiling(self) -> None:
        out, operator, kernel = self.out, self.operator, self.operator.kernel
        with out.function("static ge::graphStatus TilingFunc(gert::TilingContext *context)"):
            self._check_inputs()
            sizes = [self.sizes.code(size).operand for size in operator.sizes]
            values = compute_tiling(operator.tiling, sizes, out, self.names, self.helpers)
            out.line(f"{kernel.struct_name} tiling;")
            added = values.threads if kernel.is_simt else integer(0)
            self._fill("tiling", _struct_of(operator), iter([*values.fields, added]))
            raw = "context->GetRawTilingData()"
            out.line(f"tiling.SaveToBuffer({raw}->GetData(), {raw}->GetCapacity());")
            out.line(f"{raw}->SetDataSize(tiling.GetDataSize());")
            out.line(f"context->SetBlockDim({values.blocks});")
            if kernel.has_keys:
                out.line(f"context->SetTilingKey({values.key});")
            out.blank()
            out.comment("CANN keeps the start of the workspace for itself.")
            out.line(
                "const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());"
            )
            system = Code("static_cast<size_t>(platform.GetLibApiWorkSpaceSize())")
            total = (
                system if values.workspace.text == "0" else binary(system, "+", values.workspace)
            )
            out.line(f"context->GetWorkspaceSizes(1)[0] = {total};")
            out.line("return ge::GRAPH_SUCCESS;")

    def _fill(self, target: str, struct: TilingStruct, values: Iterator[Code]) -> None:
        for name, field in members(struct):
            if isinstance(field.type, TilingStruct):
                self._fill(f"{target}.{name}", field.type, values)
            elif field.count is None:
                self.out.line(f"{target}.set_{name}({next(values)});")
            else:
                type, array = ELEMENTS[field.type].c_type, self.names.fresh(name)
                items = (f"static_cast<{type}>({x})" for x in islice(values, field.count))
                self.out.line(f"{type} {array}[] = {{{', '.join(items)}}};")
                self.out.line(f"{target}.set_{name}({array});")

    def _inferred(self, size: Index) -> Code:
        """While a graph is compiled an unknown size is -1, and so is whatever depends on it."""
        code = self.sizes.code(size)
        for symbol in () if code.is_simple else variables_of(size):
            is_unknown = binary(Code(self.sizes.names[symbol]), "<", integer(0))
            code = choice(is_unknown, integer(-1), code)
        return code

    def _inference(self) -> None:
        out, outputs = self.out, self.operator.outputs
        used = {symbol for x in outputs for size in x.shape for symbol in variables_of(size)}
        with out.function("static graphStatus InferShape(gert::InferShapeContext *context)"):
            for symbol, (position, axis) in self.dimensions.items():
                if symbol in used:
                    size = f"context->GetInputShape({position})->GetDim({axis})"
                    out.line(f"const int64_t {self.sizes.names[symbol]} = {size};")
            for position, tensor in enumerate(outputs):
                shape = self.names.fresh(f"{tensor.name}_shape")
                if tensor.spec.is_data_dependent:
                    out.comment("The largest that it can be. The kernel gives the real shape.")
                out.line(f"gert::Shape *{shape} = context->GetOutputShape({position});")
                out.line(f"{shape}->SetDimNum({len(tensor.shape)});")
                for axis, size in enumerate(tensor.shape):
                    out.line(f"{shape}->SetDim({axis}, {self._inferred(size)});")
            out.line("return GRAPH_SUCCESS;")
        with out.function("static graphStatus InferDataType(gert::InferDataTypeContext *context)"):
            for position, tensor in enumerate(outputs):
                out.line(
                    f"context->SetOutputDataType({position}, {tensor.spec.element.cann_name});"
                )
            out.line("return GRAPH_SUCCESS;")

    def _declare(self, kind: str, tensor: Tensor) -> None:
        clauses = [
            "ParamType(REQUIRED)",
            f"DataType({{ge::{tensor.spec.element.cann_name}}})",
            f"Format({{ge::{tensor.format}}})",
            f"UnknownShapeFormat({{ge::{tensor.format}}})",
            *(["OutputShapeDependOnCompute()"] if tensor.spec.is_data_dependent else []),
        ]
        self.out.line(
            f"this->{kind}({string(tensor.name)})  // {self._spelled(tensor)}{tensor.note}"
        )
        self.out.verbatim("\n".join(f"    .{clause}" for clause in clauses) + ";")

    def _definition(self) -> None:
        out, operator = self.out, self.operator
        with out.block(f"class {operator.type} : public OpDef", "};"):
            out.lines.append("public:")
            with out.function(f"explicit {operator.type}(const char *name) : OpDef(name)"):
                for kind, tensors in (("Input", operator.inputs), ("Output", operator.outputs)):
                    for tensor in tensors:
                        self._declare(kind, tensor)
                soc = string(chip_of(operator.kernel.function).family.soc_name)
                out.line("this->SetInferShape(ge::InferShape).SetInferDataType(ge::InferDataType);")
                out.line(f"this->AICore().SetTiling(optiling::TilingFunc).AddConfig({soc});")
        out.blank()
        out.line(f"OP_ADD({operator.type});")
