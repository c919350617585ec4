"""The table of the vector unit's elementwise functions.

A row is all that a function needs. Its op (`ascend.v` and its name), that op's entry in the
reference, its meaning on both engines, its modelled time, its export to HIVM and its use inside
`ascend.map` all come from the row. Types and rates are those of the vendor's Ascend C API
reference for the Atlas A2.
"""

# The rows are lambdas, whose parameters cannot be annotated.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar, cast

from ascend_dialect.core.elements import (
    BF16,
    F16,
    F32,
    I8,
    I16,
    I32,
    I64,
    UI8,
    UI16,
    UI32,
    UI64,
    Element,
)
from ascend_dialect.core.lanes import Lanes
from ascend_dialect.hardware import transcendentals
from ascend_dialect.hardware.rounding import Rounding, converted, saturated

L = TypeVar("L", bound=Lanes)

FLOATS = (F16, F32)
NUMBERS = (F16, F32, I16, I32)
_BYTES, _LONGS = (I8, UI8), (I64, UI64)
_MORE_NUMBERS = (BF16, UI16, UI32, *_LONGS)
CORRECTLY_ROUNDED = 0.5
"""The error of a function that gives the nearest float."""


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    ascendc: str
    """Its name in Ascend C."""
    formula: str
    """For the reference."""
    meaning: Callable[..., Lanes]
    """Its parameters name the op's operands. Some are fields, and `dst` is the old value."""
    types: tuple[Element, ...] = ()
    cycles: tuple[int, int] = (1, 1)
    """For each repeat, on 16-bit and on 32-bit elements."""
    error: float = CORRECTLY_ROUNDED
    """The most that an f32 result is off, in units in its last place."""
    hivm: str | None = None
    upstream: tuple[str, ...] = ()
    """The `arith` and `math` ops that mean the same."""
    identity: float | None = None
    """The float that changes nothing, for a function that reductions and atomics can use."""
    accumulates: bool = False
    """Whether the hardware lets a repeat read, as `rhs`, what the last one wrote."""
    saturates: bool = False
    """Whether a result that is narrowed turns overflow into the largest value, and NaN into 0."""
    mixed: tuple[tuple[Element, Element], ...] = ()
    """The types of the sources and of `dst`, where they may differ. Integer results clamp."""
    more_types: tuple[Element, ...] = ()
    """Those that the 950 adds."""
    variants: Mapping[str, Callable[..., Lanes]] = field(default_factory=lambda: {})
    """Its meaning in each mode of its own."""
    uses_reserved_ub: bool = False
    remarks: str = ""
    """For the reference."""

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.meaning).parameters)

    @property
    def with_scalar(self) -> Function | None:
        """The same function with a scalar for its second operand."""
        return FUNCTIONS.get(f"{self.name}s") if len(self.parameters) == 2 else None

    def compute(self, operands: Sequence[L], result: Element) -> L:
        """16-bit floats are computed in f32, and rounded once."""
        if self is SELECT:
            return cast(L, self.meaning(*operands))
        clamps = not result.is_float and (self.saturates or bool(self.mixed))
        value = cast(L, self.meaning(*(_widened(x, clamps) for x in operands)))
        if clamps:
            return cast(L, converted(value, result, Rounding.RINT))
        if self.saturates and result.size < value.element.size:
            value = saturated(value, result)
        return value.to(result)


def _widened(x: L, has_headroom: bool) -> L:
    if x.element in (F16, BF16):
        return x.to(F32)
    return x.to(I32 if x.element == I16 else I64) if has_headroom and x.element in (I16, I32) else x


def dequantised(src: Lanes, scale: Lanes) -> Lanes:
    """The hardware scales down and up again, to keep the product in range."""
    return src.to(F32) * 2.0**-17 * scale * 2.0**17


def _shift_left(src: Lanes, shift: Lanes) -> Lanes:
    element = src.element
    moved = shift.less(element.width).select(src << shift.minimum(element.width - 1), 0)
    return moved & int(element.largest) | src & int(element.least)


def _shift_right(src: Lanes, shift: Lanes) -> Lanes:
    # In two steps, as a shift must be by less than the width.
    half = shift >> 1
    return src >> half >> shift - half


def _shift_right_rounded(src: Lanes, shift: Lanes) -> Lanes:
    if src.element.is_unsigned:
        return _shift_right(src, shift)
    return _shift_right(src, shift) + (src >> shift.maximum(1) - 1 & shift.minimum(1))


def _with_scalar(row: Function, *more_types: Element) -> Function:
    """Adds from Add, and so on."""
    return replace(
        row,
        name=f"{row.name}s",
        ascendc=f"{row.ascendc}s",
        formula=row.formula.replace("lhs", "src").replace("rhs", "scalar"),
        meaning=lambda src, scalar: row.meaning(src, scalar),
        upstream=(),
        identity=None,
        accumulates=False,
        more_types=(BF16, *_LONGS, *more_types),
    )


# fmt: off
ADD = Function("add", "Add", "lhs + rhs", lambda lhs, rhs: lhs + rhs, NUMBERS,
               hivm="vadd", accumulates=True, more_types=(*_MORE_NUMBERS, *_BYTES),
               upstream=("arith.addf", "arith.addi"), identity=-0.0)
SUB = Function("sub", "Sub", "lhs - rhs", lambda lhs, rhs: lhs - rhs, NUMBERS,
               hivm="vsub", accumulates=True, more_types=(*_MORE_NUMBERS, *_BYTES),
               upstream=("arith.subf", "arith.subi"))
MUL = Function("mul", "Mul", "lhs * rhs", lambda lhs, rhs: lhs * rhs, NUMBERS,
               hivm="vmul", accumulates=True, more_types=_MORE_NUMBERS,
               upstream=("arith.mulf", "arith.muli"), identity=1.0)
MAX = Function("max", "Max", "max(lhs, rhs)", lambda lhs, rhs: lhs.maximum(rhs), NUMBERS, error=0,
               hivm="vmax", accumulates=True, more_types=(*_MORE_NUMBERS, *_BYTES),
               upstream=("arith.maximumf", "arith.maxsi"), identity=-math.inf)
MIN = Function("min", "Min", "min(lhs, rhs)", lambda lhs, rhs: lhs.minimum(rhs), NUMBERS, error=0,
               hivm="vmin", accumulates=True, more_types=(*_MORE_NUMBERS, *_BYTES),
               upstream=("arith.minimumf", "arith.minsi"), identity=math.inf)
RELU = Function("relu", "Relu", "max(src, 0)", lambda src: src.maximum(0), (F16, F32, I32),
                error=0, hivm="vrelu", more_types=(I64,))

_APPROXIMATE = ("The chip gives only a rough estimate, worse than 1e-3 in f16 and 1e-4 in f32, "
                "whose bits are not published. That is not modelled: prefer Div and Sqrt.")
_ROUNDS_TWICE = "In f32 the product is rounded first. Whether the chip does so is not published."
_SHORTS, _WORDS, _OTHER_INTEGERS = (I16, UI16), (I32, UI32), (*_BYTES, *_LONGS)
_IN_SHORTS = "On the 910B, Ascend C takes 32-bit tensors too but counts 16-bit units: use a view."
_NARROWED = ((F32, F16), (F16, I8), (I16, I8))

_ROWS = (
    ADD, SUB, MUL, MAX, MIN, RELU,
    _with_scalar(ADD, *_BYTES), _with_scalar(MUL),
    _with_scalar(MAX, *_BYTES), _with_scalar(MIN, *_BYTES),
    Function("div", "Div", "lhs / rhs", lambda lhs, rhs: lhs / rhs, FLOATS, cycles=(4, 2),
             hivm="vdiv", upstream=("arith.divf",)),
    Function("abs", "Abs", "|src|", lambda src: abs(src), FLOATS, error=0,
             hivm="vabs", upstream=("math.absf",)),
    Function("sqrt", "Sqrt", "sqrt(src)", lambda src: src.sqrt(), FLOATS, cycles=(4, 2),
             hivm="vsqrt", upstream=("math.sqrt",)),
    Function("exp", "Exp", "e^src", lambda src: transcendentals.exp(src), FLOATS, cycles=(4, 2),
             error=1.5, hivm="vexp", upstream=("math.exp",)),
    Function("ln", "Ln", "ln(src)", lambda src: transcendentals.ln(src), FLOATS, cycles=(4, 2),
             error=1.5, hivm="vln", upstream=("math.log",)),
    Function("reciprocal", "Reciprocal", "1 / src", lambda src: src.constant(1) / src, FLOATS,
             remarks=_APPROXIMATE),
    Function("rsqrt", "Rsqrt", "1 / sqrt(src)", lambda src: src.constant(1) / src.sqrt(), FLOATS,
             error=1.5, remarks=_APPROXIMATE),
    Function("leaky_relu", "LeakyRelu", "src < 0 ? src * scalar : src",
             lambda src, scalar: src.less(0).select(src * scalar, src), FLOATS),
    Function("not", "Not", "~src", lambda src: ~src, _SHORTS, error=0,
             more_types=(*_WORDS, *_OTHER_INTEGERS)),
    Function("and", "And", "lhs & rhs", lambda lhs, rhs: lhs & rhs, _SHORTS, error=0,
             more_types=(*_WORDS, *_OTHER_INTEGERS), remarks=_IN_SHORTS),
    Function("or", "Or", "lhs | rhs", lambda lhs, rhs: lhs | rhs, _SHORTS, error=0,
             more_types=(*_WORDS, *_OTHER_INTEGERS), remarks=_IN_SHORTS),
    Function("shift_left", "ShiftLeft", "src << shift", _shift_left, (*_SHORTS, *_WORDS), error=0,
             more_types=_OTHER_INTEGERS,
             remarks="A signed type keeps its sign bit, and drops the bits below it."),
    Function("shift_right", "ShiftRight", "src >> shift", _shift_right, (*_SHORTS, *_WORDS),
             error=0, more_types=_OTHER_INTEGERS, variants={"round": _shift_right_rounded},
             remarks="On a signed type, mode `round` adds the last bit that was shifted out."),
    Function("axpy", "Axpy", "dst + src * scalar", lambda dst, src, scalar: dst + src * scalar,
             FLOATS, mixed=((F16, F32),), remarks=_ROUNDS_TWICE),
    Function("mul_add_dst", "MulAddDst", "dst + lhs * rhs", lambda dst, lhs, rhs: dst + lhs * rhs,
             FLOATS, cycles=(2, 2), mixed=((F16, F32),), remarks=_ROUNDS_TWICE),
    Function("fused_mul_add", "FusedMulAdd", "lhs * dst + rhs",
             lambda dst, lhs, rhs: lhs * dst + rhs, FLOATS, remarks=_ROUNDS_TWICE),
    Function("mul_add_relu", "MulAddRelu", "max(lhs * dst + rhs, 0)",
             lambda dst, lhs, rhs: (lhs * dst + rhs).maximum(0), FLOATS, remarks=_ROUNDS_TWICE),
    Function("add_relu", "AddRelu", "max(lhs + rhs, 0)", lambda lhs, rhs: (lhs + rhs).maximum(0),
             (*FLOATS, I16), accumulates=True),
    Function("sub_relu", "SubRelu", "max(lhs - rhs, 0)", lambda lhs, rhs: (lhs - rhs).maximum(0),
             (*FLOATS, I16), accumulates=True),
    Function("add_relu_cast", "AddReluCast", "max(lhs + rhs, 0)",
             lambda lhs, rhs: (lhs + rhs).maximum(0), mixed=_NARROWED),
    Function("sub_relu_cast", "SubReluCast", "max(lhs - rhs, 0)",
             lambda lhs, rhs: (lhs - rhs).maximum(0), mixed=_NARROWED),
    Function("mul_cast", "MulCast", "lhs * rhs", lambda lhs, rhs: lhs * rhs,
             mixed=((F16, I8), (F16, UI8))),
    # A routine, which is charged as an Add, a Cast and a Relu.
    Function("add_deq_relu", "AddDeqRelu", "max((lhs + rhs) * scale, 0)",
             lambda lhs, rhs, scale: dequantised(lhs + rhs, scale).maximum(0),
             mixed=((I32, F16),), cycles=(3, 3), uses_reserved_ub=True,
             remarks="On the 910B it has the top 8 KiB of UB as its scratch."),
)

_PREDICATES: dict[str, Callable[[Lanes, Lanes], Lanes]] = {
    "lt": lambda lhs, rhs: lhs.less(rhs),
    "gt": lambda lhs, rhs: rhs.less(lhs),
    "ge": lambda lhs, rhs: rhs.less(lhs) | lhs.equal(rhs),
    "eq": lambda lhs, rhs: lhs.equal(rhs),
    "ne": lambda lhs, rhs: lhs.less(rhs) | rhs.less(lhs),
    "le": lambda lhs, rhs: lhs.less(rhs) | lhs.equal(rhs),
}
# fmt: on

FUNCTIONS = {row.name: row for row in _ROWS}
_BY_UPSTREAM = {name: row for row in _ROWS for name in row.upstream}

# Instructions that are not regular use these, which have no op of their own.
COPY = Function("copy", "", "src", lambda src: src, error=0)
"""Moves bits, whatever their type."""
CONVERT = Function("convert", "Cast", "src", lambda src: src, hivm="vcast")
COMPARISONS = {name: Function(name, "Compare", name, test) for name, test in _PREDICATES.items()}
"""Each gives a condition, which is false for a NaN."""
SELECT = Function("select", "Select", "bit ? lhs : rhs", lambda bit, lhs, rhs: bit.choose(lhs, rhs))
"""Moves bits, and depends only on the side that it takes."""
UNDEFINE = replace(COPY, name="undefine")
"""Writes something that nobody may rely on."""


def function_for(upstream: str) -> Function | None:
    """The row that means the same as the `arith` or `math` op of this name."""
    return _BY_UPSTREAM.get(upstream)
