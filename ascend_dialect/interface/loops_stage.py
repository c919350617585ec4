"""What the lowering to `loops` and the engines agree on, beyond the meaning of upstream ops.

Faults. A failed check calls `@ascend_fault(kind, site, v0, v1, v2, v3)`, which is only declared and
must not return. Its attributes hold each site's message and source position, so a saved file gives
the same error as the module that it was printed from.

Hints. `@ascend_will_read`, `@ascend_has_time` and `@ascend_dot4xN` are ordinary functions with
bodies, so any engine can just call them. One that finds the body unchanged may use a prefetch or a
dot-product instruction instead.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, get_args

from xdsl.dialects import arith, func, memref, vector
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    DenseIntOrFPElementsAttr,
    IndexType,
    MemRefType,
    ModuleOp,
    UnknownLoc,
    VectorType,
    i8,
    i32,
)
from xdsl.dialects.func import FuncOp
from xdsl.rewriter import InsertPoint
from xdsl.traits import SymbolTable
from xdsl.utils.hints import isa

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.errors import AscendError, InputError, KernelError, Location
from ascend_dialect.interface.functions import symbols_of
from ascend_dialect.interface.records import from_attribute, to_attribute
from ascend_dialect.ops.shapes import Requirement

INDEX = IndexType()
BYTES = MemRefType(i8, [DYNAMIC_INDEX])

CACHE_LINE = 64
LARGE_BYTES = 8 << 20
"""A buffer of this size is streamed through, and not kept in the CPU's caches."""
UNCACHED_BYTES = 1 << 20
"""A buffer of this size does not stay in one core's caches, so it is worth prefetching."""
STREAMED_PIECE = 16
"""Bytes in a nontemporal store. It must be aligned to its size, and NumPy aligns no further."""

WILL_READ, HAS_TIME = "ascend_will_read", "ascend_has_time"
HINTS = {
    WILL_READ: {"buffer": BYTES, "start": INDEX, "bytes": INDEX},
    HAS_TIME: {"lines": INDEX},
}
"""Functions that do nothing, but tell an engine what to prefetch and when."""
DOT = "ascend_dot4"

FAULT = "ascend_fault"
FAULT_VALUES = 4
FAULT_ARGUMENTS = (INDEX,) * (2 + FAULT_VALUES)
SITES = "ascend.sites"
PLACES = "ascend.places"

Kind = Literal["bounds", "index", "input"]
"""`input` is a launch that the sizes of the call make impossible."""
KINDS: tuple[Kind, ...] = get_args(Kind)

_LONGEST_LINE = 1000


class FaultSites:
    """The faults that a module can report, numbered from 0."""

    def __init__(self, declaration: FuncOp | None = None) -> None:
        """`declaration` is that of a module in which some functions are lowered already."""
        sites = [] if declaration is None else _recorded(declaration)
        self._numbers = {site: number for number, site in enumerate(sites)}

    def number(self, message: str, location: Location | None) -> int:
        """`message` has a `{}` for each value that it shows."""
        return self._numbers.setdefault((message, location), len(self._numbers))

    def declaration(self) -> FuncOp:
        function = FuncOp.external(FAULT, FAULT_ARGUMENTS, [])
        places = list(dict.fromkeys(place for _, place in self._numbers if place is not None))
        function.attributes[SITES] = to_attribute(
            [[text, places.index(at)] if at else [text] for text, at in self._numbers]
        )
        function.attributes[PLACES] = to_attribute(
            [[_escape(p.file), p.line, p.column, _escape(p.text[:_LONGEST_LINE])] for p in places]
        )
        return function


def _escape(text: str) -> str:
    # Quoted source must not look like an op or an attribute that the lowering left behind.
    escaped = text.encode("unicode_escape").decode()
    return escaped.replace("ascend.", r"ascend\x2e").replace("#", r"\x23")


def _unescape(text: str) -> str:
    return text.encode().decode("unicode_escape")


def _recorded(declaration: FuncOp) -> list[tuple[str, Location | None]]:
    """Nothing, if the attributes were damaged: the fault is then reported by its number."""
    try:
        places = [
            Location(_unescape(file), int(line), int(column), _unescape(text))
            for file, line, column, text in from_attribute(declaration.attributes[PLACES])
        ]
        sites = from_attribute(declaration.attributes[SITES])
        return [(str(text), places[int(at[0])] if at else None) for text, *at in sites]
    except (LookupError, ValueError, TypeError, AttributeError, DeprecationWarning):
        return []


def fault_declaration(module: ModuleOp) -> FuncOp | None:
    return symbols_of(module).get(FAULT)


def fault_error(module: ModuleOp, arguments: Sequence[int]) -> AscendError:
    """The error for a call of `@ascend_fault` with these arguments."""
    number, site, *values = (*map(int, arguments), 0, 0)
    declaration = fault_declaration(module)
    sites = [] if declaration is None else _recorded(declaration)
    text, location = sites[site] if 0 <= site < len(sites) else (f"fault at site {site}", None)
    message = Requirement(0, text.replace("{u}", "{}")).describe(_signs_applied(text, values))
    kind = KINDS[number] if 0 <= number < len(KINDS) else "bounds"
    return (
        InputError(message, location) if kind == "input" else KernelError(kind, message, location)
    )


def _signs_applied(text: str, values: Sequence[int]) -> tuple[int, ...]:
    """A value that is shown as `{u}` is unsigned."""
    is_unsigned = [part.startswith("u}") for part in text.split("{")[1:]]
    return tuple(value % (1 << 64) if flag else value for value, flag in zip(values, is_unsigned))


def constant_bytes(op: memref.GetGlobalOp) -> bytes | None:
    """Those of the global that it names, if that is a constant of its type."""
    definition = SymbolTable.lookup_symbol(op, op.name_)
    if not isinstance(definition, memref.GlobalOp) or definition.constant is None:
        return None
    value, type = definition.initial_value, op.memref.type
    if not isa(value, DenseIntOrFPElementsAttr) or not isa(type, MemRefType):
        return None
    is_alike = value.get_shape() == type.get_shape()
    is_alike &= value.get_element_type() == type.element_type
    return value.data.data if is_alike else None


def hint_function(name: str) -> FuncOp:
    function = FuncOp(name, ([*HINTS[name].values()], []), visibility="private")
    for argument, hint in zip(function.args, HINTS[name]):
        argument.name_hint = hint
    function.body.block.add_op(func.ReturnOp())
    return function


def dot_function(lanes: int) -> FuncOp:
    """`sum` plus, in each lane, the dot product of `a`'s unsigned bytes and `b`'s signed ones."""
    type = VectorType(i32, [lanes])
    function = FuncOp(f"{DOT}x{lanes}", ([type] * 3, [type]), visibility="private")
    emit = Emitter(InsertPoint.at_end(function.body.block), UnknownLoc())
    total, a, b = function.args
    total.name_hint, a.name_hint, b.name_hint = "sum", "a", "b"
    shifts = {
        bits: emit.value(
            vector.BroadcastOp(emit.value(arith.ConstantOp.from_int_and_width(bits, 32)), type)
        )
        for bits in (8, 16, 24)
    }
    for bits in (24, 16, 8, 0):
        x, y = (emit.value(arith.ShLIOp(v, shifts[bits])) if bits else v for v in (a, b))
        x, y = emit.value(arith.ShRUIOp(x, shifts[24])), emit.value(arith.ShRSIOp(y, shifts[24]))
        total = emit.value(arith.AddiOp(total, emit.value(arith.MuliOp(x, y))))
    emit.insert(func.ReturnOp(total))
    return function


ATOMIC_KINDS = {
    "arith.addf": 0,
    "arith.addi": 1,
    "arith.maximumf": 4,
    "arith.maxsi": 6,
    "arith.minimumf": 8,
    "arith.minsi": 10,
}
"""The `kind` of a `memref.atomic_rmw`, as MLIR 22 numbers them, by the op that it applies."""


def atomic_operation(op: memref.AtomicRMWOp) -> str | None:
    """The name of the op that it applies, if that is one of ours and suits its type."""
    name = next((name for name, kind in ATOMIC_KINDS.items() if kind == op.kind.value.data), None)
    is_float = isinstance(op.value.type, AnyFloat)
    return name if name is not None and name.endswith("f") == is_float else None
