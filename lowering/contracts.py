"""`-t abi`: what a CANN host must know to call each kernel, as JSON."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.utils.target import Target

from ascend_dialect.core.elements import FRACTAL_ROWS, Element
from ascend_dialect.core.index import Index
from ascend_dialect.core.layout import ND, Layout, Order
from ascend_dialect.hardware.abi import TilingStruct
from ascend_dialect.interface.contract import Argument, Contract, kernels_of, kind_of
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.interface.kernel_defaults import complete_handwritten
from ascend_dialect.interface.roles import Role
from ascend_dialect.interface.signature import SIGNATURE, Signature, TensorSpec
from ascend_dialect.interface.stages import Stage, stage_of
from ascend_dialect.lowering.pipeline import LowerPass
from ascend_dialect.ops.module_attrs import chip_of, set_chip
from ascend_dialect.reader.roles import make_roles_explicit

__all__ = ["AbiTarget", "describe_abi"]

Json = dict[str, object]

_FORMAT_CODES = {
    "FORMAT_ND": 2,
    "FORMAT_FRACTAL_ZZ": 28,
    "FORMAT_FRACTAL_NZ": 29,
    "FORMAT_FRACTAL_NZ_C0_16": 50,
    "FORMAT_FRACTAL_NZ_C0_32": 51,
    "FORMAT_FRACTAL_NZ_C0_8": 54,
}


@dataclass(frozen=True)
class AbiTarget(Target):
    """Print each kernel's contract as JSON: its arguments in order with their `DTYPE_`,
    `ORIG_DTYPE_` and `FORMAT_` values, its tiling struct with offsets, and its tiling keys.

    The module may be at any stage, and is lowered until it has kernels. `chip` and `cores` are
    those of `ascend-lower`.
    """

    name = "abi"

    chip: str | int | None = None
    cores: int | None = None

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        module = module.clone()
        make_roles_explicit(module)
        set_chip(module, None if self.chip is None else str(self.chip), self.cores)
        if stage_of(module) <= Stage.GRID:
            LowerPass(to=str(Stage.GRID)).apply(ctx, module)
        complete_handwritten(module)
        output.write(json.dumps(describe_abi(module), indent=2) + "\n")


def describe_abi(module: ModuleOp) -> Json:
    """For a module whose kernels all have their contracts."""
    chip = chip_of(module)
    hosts = [f for f in functions_of(module).values() if SIGNATURE in f.attributes]
    return {
        "chip": chip.name,
        "cores": chip.cores,
        "functions": [_host(function) for function in hosts],
        "kernels": [_kernel(kernel) for kernel in kernels_of(module)],
    }


def _host(function: FuncOp) -> Json:
    signature = Signature.recorded(function)
    return {
        "name": function.sym_name.data,
        "inputs": [_tensor(spec) for spec in signature.inputs],
        "results": [_tensor(spec) for spec in signature.results],
        "workspace_bytes": _size(signature.workspace_bytes),
        "launches": signature.kernels,
    }


def _size(size: Index) -> int | str:
    return size if isinstance(size, int) else str(size)


def _tensor(spec: TensorSpec) -> Json:
    entries: Json = {
        "name": spec.name,
        "type": spec.element.name,
        "layout": str(spec.layout),
        "shape": [_size(size) for size in spec.shape],
    }
    if spec.in_place is not None:
        entries["in_place"] = spec.in_place
    return entries | ({"sized_by": "shape_out"} if spec.is_data_dependent else {})


def _kernel(kernel: FuncOp) -> Json:
    contract = Contract.recorded(kernel)
    return {
        "name": kernel.sym_name.data,
        "kind": kind_of(kernel).value,
        "arguments": [_argument(argument) for argument in contract.arguments],
        "tiling_function": contract.tiling_function,
        "tiling_data": _struct(contract.tiling_data),
        "tiling_keys": contract.keys,
    }


def _argument(argument: Argument) -> Json:
    entries: Json = {"name": argument.name, "role": argument.role.value}
    if argument.byte_count is not None:
        entries["bytes"] = argument.byte_count
    if argument.in_place is not None:
        entries["in_place"] = argument.in_place
    element, layout = argument.element, argument.layout
    if argument.role is Role.SCALAR:
        return entries | {"type": element.name}
    if argument.role not in (Role.INPUT, Role.OUTPUT):
        return entries
    # CANN has formats for row-major layouts alone; the others are their transposes.
    is_transposed = not layout.order.is_row_major
    format = cann_format(layout.transposed() if is_transposed else layout, element)
    suffix = re.sub(r"\W", "_", argument.name, flags=re.ASCII).upper()
    return entries | {
        "type": element.name,
        "layout": str(layout),
        "transposed": is_transposed,
        "macros": {
            f"DTYPE_{suffix}": element.c_type,
            f"ORIG_DTYPE_{suffix}": element.cann_name,
            f"FORMAT_{suffix}": format,
        },
        "dtype_code": element.cann_code,
        "format_code": _FORMAT_CODES.get(format or ""),
    }


def cann_format(layout: Layout, element: Element) -> str | None:
    """None for a block that CANN has no name for."""
    if layout == ND:
        return "FORMAT_ND"
    name = f"FORMAT_FRACTAL_{layout.order.name}"
    if layout == Layout.of(layout.order, element):
        return name
    rows, columns = layout.block
    name = f"{name}_C0_{columns}"
    is_named = layout.order is Order.NZ and rows == FRACTAL_ROWS and name in _FORMAT_CODES
    return name if is_named else None


def _struct(struct: TilingStruct) -> Json:
    fields: list[Json] = []
    for field, offset in zip(struct.fields, struct.offsets):
        type = field.type if isinstance(field.type, str) else _struct(field.type)
        count = {} if field.count is None else {"count": field.count}
        fields.append({"name": field.name, "type": type, **count, "offset": offset})
    return {"size": struct.size, "fields": fields}
