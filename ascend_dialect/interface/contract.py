"""Kernels: functions with the attribute `ascend.kernel`, and their contract with the host.

A kernel's arguments are GM buffers in the order of the CANN ABI: inputs, outputs, shape_out if any,
workspace, tiling. A SIMT kernel has scalars in place of the last two. Its tiling function is plain
arithmetic from the host's sizes to `LAUNCH_VALUES` and then each scalar of the tiling struct.

The contract is kept in builtin attributes, so it outlives the kernel's types.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, Generic, TypeVar

from xdsl.dialects.builtin import ArrayAttr, IndexType, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint
from xdsl.utils.hints import isa

from ascend_dialect.builder.emitter import Emitter, named
from ascend_dialect.builder.walks import parents
from ascend_dialect.core.elements import ELEMENTS, Element
from ascend_dialect.core.index import Index, substitute
from ascend_dialect.core.layout import ND, Layout
from ascend_dialect.errors import CompileError, InputError, unknown_name
from ascend_dialect.hardware.abi import TilingField, TilingStruct
from ascend_dialect.hardware.chips import CoreKind
from ascend_dialect.interface.functions import functions_of, name_attributes
from ascend_dialect.interface.records import decode_layout, from_attribute, to_attribute
from ascend_dialect.interface.roles import (
    WRITTEN_ROLES,
    Role,
    mark_argument,
    mark_output,
    shared_argument,
)
from ascend_dialect.ops.structure.launch import OnVectorCoresOp

KERNEL = "ascend.kernel"
CONTRACT = "ascend.contract"
TILING_FOR = "ascend.tiling_for"
ALIASES = "ascend.aliases"
"""On a kernel that operators share: the names that their own kernels would have had."""
IN_ORDER = "ascend.in_order"
"""On a kernel that has no flags yet, and means what it does in program order."""
DISJOINT_WRITES = "ascend.disjoint_writes"
"""On a kernel: a promise that until its output is read, an instruction's bytes are overwritten
neither by itself nor, if it is a copy, by another copy between the same two buffers."""

LAUNCH_VALUES = ("blocks", "threads", "key", "workspace")

Value = TypeVar("Value")
Item = TypeVar("Item")


class KernelKind(Enum):
    CUBE = "cube"
    VECTOR = "vector"
    MIX = "mix"
    SIMT = "simt"


@dataclass(frozen=True)
class LaunchValues(Generic[Value]):
    """The results of a tiling function: as numbers, as expressions or as SSA values."""

    blocks: Value
    threads: Value
    key: Value
    workspace: Value
    fields: Sequence[Value]

    @staticmethod
    def of(results: Iterable[Item]) -> LaunchValues[Item]:
        blocks, threads, key, workspace, *fields = results
        return LaunchValues(blocks, threads, key, workspace, fields)


@dataclass(frozen=True)
class Argument:
    name: str
    role: Role
    element: Element = ELEMENTS["ui8"]
    layout: Layout = ND
    byte_count: int | None = None
    """The least that the buffer must have, where that is static."""
    in_place: int | None = None
    """The position of the argument whose buffer this one may share."""


@dataclass(frozen=True)
class Contract:
    arguments: tuple[Argument, ...]
    tiling_function: str | None
    """None for a hand-written kernel that can only be launched with the caller's own tiling."""
    tiling_data: TilingStruct = TilingStruct()  # noqa: RUF009
    """For a SIMT kernel, its scalar arguments."""
    keys: tuple[int, ...] = (0,)

    def launch_arguments(
        self,
        launch: Operation,
        buffers: Iterable[Item],
        scalars: Iterable[Item],
        tiling: Callable[[], Item],
    ) -> list[Item]:
        """What the kernel receives: the launch's buffers, and the tiling as scalars or as bytes."""
        given, fields = list(buffers), list(scalars)
        roles = [argument.role for argument in self.arguments]
        scalar_count = roles.count(Role.SCALAR)
        buffer_count = len(roles) - scalar_count - roles.count(Role.TILING)
        if buffer_count != len(given) or scalar_count > len(fields):
            message = "the roles in the kernel's contract do not match its arguments"
            raise CompileError(message, launch)
        return [
            tiling() if role is Role.TILING else (fields if role is Role.SCALAR else given).pop(0)
            for role in roles
        ]

    def may_share(self, first: int, second: int) -> bool:
        """Whether the arguments at these positions may be the same buffer."""
        x, y = self.arguments[first].in_place, self.arguments[second].in_place
        return (first if x is None else x) == (second if y is None else y)

    def is_read_only(self, position: int) -> bool:
        """Whether the kernel writes neither this argument nor one that may share its buffer."""
        written = (n for n, argument in enumerate(self.arguments) if argument.role in WRITTEN_ROLES)
        return not any(self.may_share(position, other) for other in written)

    def attach(self, kernel: FuncOp) -> None:
        entries: dict[str, object] = {"arguments": [_encode_argument(a) for a in self.arguments]}
        if self.tiling_function is not None:
            entries["tiling"] = self.tiling_function
        entries |= {"tiling_data": encode_struct(self.tiling_data), "keys": self.keys}
        kernel.attributes[CONTRACT] = to_attribute(entries)
        for position, argument in enumerate(self.arguments):
            if argument.role is Role.OUTPUT:
                mark_output(kernel, position, argument.name, argument.in_place)
            elif argument.in_place is not None:
                mark_argument(kernel, position, in_place=argument.in_place)

    @staticmethod
    def recorded(kernel: FuncOp) -> Contract:
        try:
            entries = from_attribute(kernel.attributes[CONTRACT])
            return Contract(
                tuple(
                    replace(_decode_argument(entry), in_place=shared_argument(kernel, position))
                    for position, entry in enumerate(entries["arguments"])
                ),
                str(entries["tiling"]) if "tiling" in entries else None,
                decode_struct(entries["tiling_data"]),
                tuple(map(int, entries["keys"])),
            )
        except (KeyError, ValueError, TypeError, AttributeError, InputError) as error:
            raise CompileError(f"{CONTRACT} is malformed: {error!r}"[:200], kernel) from None


def _encode_argument(argument: Argument) -> dict[str, object]:
    entries: dict[str, object] = {"name": argument.name, "role": argument.role.value}
    if argument.role not in (Role.WORKSPACE, Role.TILING):
        entries["type"] = argument.element
    if argument.layout != ND:
        entries["layout"] = argument.layout
    return entries if argument.byte_count is None else entries | {"bytes": argument.byte_count}


def _decode_argument(entries: Any) -> Argument:
    element = ELEMENTS[entries.get("type", "ui8")]
    layout = decode_layout(entries.get("layout", "ND"), element)
    byte_count = int(entries["bytes"]) if "bytes" in entries else None
    return Argument(str(entries["name"]), Role(entries["role"]), element, layout, byte_count)


def encode_struct(struct: TilingStruct) -> list[Any]:
    return [
        {"name": f.name, "type": f.type if isinstance(f.type, str) else encode_struct(f.type)}
        | ({} if f.count is None else {"count": f.count})
        for f in struct.fields
    ]


def decode_struct(fields: Any) -> TilingStruct:
    return TilingStruct(
        tuple(
            TilingField(
                str(f["name"]),
                f["type"] if isinstance(f["type"], str) else decode_struct(f["type"]),
                int(f["count"]) if "count" in f else None,
            )
            for f in fields
        )
    )


def kind_of(kernel: FuncOp) -> KernelKind:
    attribute, kinds = kernel.attributes[KERNEL], [kind.value for kind in KernelKind]
    name = attribute.data if isinstance(attribute, StringAttr) else str(attribute)
    if name not in kinds:
        raise CompileError(unknown_name("kind of kernel", name, kinds), kernel)
    return KernelKind(name)


def kernels_of(module: ModuleOp) -> list[FuncOp]:
    return [function for function in functions_of(module).values() if KERNEL in function.attributes]


def aliases_of(kernel: FuncOp) -> list[str]:
    names = kernel.attributes.get(ALIASES)
    return [name.data for name in names] if isa(names, ArrayAttr[StringAttr]) else []


def core_of(op: Operation) -> CoreKind:
    """The kind of core that runs an op of a kernel."""
    scopes = (parent for parent in parents(op) if isinstance(parent, FuncOp | OnVectorCoresOp))
    scope = next(scopes, None)
    is_cube = isinstance(scope, FuncOp) and kind_of(scope) in (KernelKind.CUBE, KernelKind.MIX)
    return CoreKind.CUBE if is_cube else CoreKind.VECTOR


def build_tiling_function(
    name: str, kernel: FuncOp, sizes: Sequence[tuple[object, str]], values: dict[str, Index]
) -> FuncOp:
    """A function that returns `values` from `sizes`: the key and the name of each variable."""
    index = IndexType()
    types = [index] * len(sizes), [index] * len(values)
    function = FuncOp(name, types, visibility="private", res_attrs=name_attributes(values))
    function.location = kernel.location
    function.attributes[TILING_FOR] = kernel.sym_name
    emit = Emitter(InsertPoint.at_end(function.body.block), kernel.location)
    arguments = {
        key: emit.trace(named(arg, hint)) for (key, hint), arg in zip(sizes, function.args)
    }
    results = [emit.name(substitute(x, arguments), hint) for hint, x in values.items()]
    emit.insert(ReturnOp(*map(emit.index, results)))
    return function
