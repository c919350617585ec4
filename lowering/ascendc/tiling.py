"""Tiling structs, and the arithmetic that fills them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from xdsl.dialects.func import FuncOp

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.hardware.abi import TilingField, TilingStruct
from ascend_dialect.interface.contract import LaunchValues
from ascend_dialect.lowering.ascendc.analysis import Liveness, yielded
from ascend_dialect.lowering.ascendc.body import BodyWriter
from ascend_dialect.lowering.ascendc.cpp import Code, Names, Source, camel_case
from ascend_dialect.lowering.ascendc.helpers import Helpers


def members(struct: TilingStruct) -> list[tuple[str, TilingField]]:
    """Each field, with its name in C++."""
    names = Names()
    return [(names.fresh(field.name), field) for field in struct.fields]


def _accessors(struct: TilingStruct) -> Iterator[str]:
    for name, field in members(struct):
        if isinstance(field.type, TilingStruct):
            yield from (f"{name}.{inner}" for inner in _accessors(field.type))
        elif field.count is None:
            yield name
        else:
            yield from (f"{name}[{i}]" for i in range(field.count))


def field_paths(struct: TilingStruct) -> dict[str, str]:
    """From each scalar's path in the IR to its path in C++."""
    return dict(zip((scalar.path for scalar in struct.scalars()), _accessors(struct)))


Member = tuple[str, str, TilingField]
"""A type and a name in C++, and the field that they stand for."""


def define_structs(
    name: str, struct: TilingStruct, define: Callable[[str, Sequence[Member]], None]
) -> None:
    """Call `define` for the structs nested in `struct`, and then for itself."""
    typed: list[Member] = []
    for number, (member, field) in enumerate(members(struct)):
        if isinstance(field.type, TilingStruct):
            type = f"{name}{camel_case(member)}{number}"
            define_structs(type, field.type, define)
        else:
            type = ELEMENTS[field.type].c_type
        typed.append((type, member, field))
    define(name, typed)


def compute_tiling(
    function: FuncOp, sizes: Sequence[str], out: Source, names: Names, helpers: Helpers
) -> LaunchValues[Code]:
    """Write a tiling function's arithmetic on the variables `sizes`, and give its results."""
    results = yielded(function)
    writer = BodyWriter(function, Liveness(function, lambda op: True, results), out, names, helpers)
    writer.codes.update(zip(function.args, map(Code, sizes)))
    writer.write_block(function.body.block)
    return LaunchValues.of(map(writer.code, results))
