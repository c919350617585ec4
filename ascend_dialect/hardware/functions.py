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
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar, cast

from ascend_dialect.core.elements import BF16, F16, F32, I16, I32, Element
from ascend_dialect.core.lanes import Lanes
from ascend_dialect.hardware import transcendentals

L = TypeVar("L", bound=Lanes)

FLOATS = (F16, F32)
NUMBERS = (F16, F32, I16, I32)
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
    """Its parameters name the op's operands. `scalar` is a field, and `dst` the old destination."""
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

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.meaning).parameters)

    @property
    def with_scalar(self) -> Function | None:
        """The same function with a scalar for its second operand."""
        return FUNCTIONS.get(f"{self.name}s") if len(self.parameters) == 2 else None

    def compute(self, operands: Sequence[L], result: Element) -> L:
        """16-bit floats are computed in f32, and rounded once."""
        wide = (x.to(F32) if x.element in (F16, BF16) else x for x in operands)
        value = cast(L, self.meaning(*wide))
        if self.saturates and result.size < value.element.size:
            value = value.equal(value).select(value.clamp(-result.largest, result.largest), 0)
        return value.to(result)


def _with_scalar(row: Function) -> Function:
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
    )


# fmt: off
ADD = Function("add", "Add", "lhs + rhs", lambda lhs, rhs: lhs + rhs, NUMBERS,
               hivm="vadd", accumulates=True,
               upstream=("arith.addf", "arith.addi"), identity=-0.0)
SUB = Function("sub", "Sub", "lhs - rhs", lambda lhs, rhs: lhs - rhs, NUMBERS,
               hivm="vsub", accumulates=True,
               upstream=("arith.subf", "arith.subi"))
MUL = Function("mul", "Mul", "lhs * rhs", lambda lhs, rhs: lhs * rhs, NUMBERS,
               hivm="vmul", accumulates=True,
               upstream=("arith.mulf", "arith.muli"), identity=1.0)
MAX = Function("max", "Max", "max(lhs, rhs)", lambda lhs, rhs: lhs.maximum(rhs), NUMBERS, error=0,
               hivm="vmax", accumulates=True,
               upstream=("arith.maximumf", "arith.maxsi"), identity=-math.inf)
MIN = Function("min", "Min", "min(lhs, rhs)", lambda lhs, rhs: lhs.minimum(rhs), NUMBERS, error=0,
               hivm="vmin", accumulates=True,
               upstream=("arith.minimumf", "arith.minsi"), identity=math.inf)
RELU = Function("relu", "Relu", "max(src, 0)", lambda src: src.maximum(0), (F16, F32, I32),
                error=0, hivm="vrelu")

_ROWS = (
    ADD, SUB, MUL, MAX, MIN, RELU,
    *map(_with_scalar, (ADD, MUL, MAX, MIN)),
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
)
# fmt: on

FUNCTIONS = {row.name: row for row in _ROWS}
_BY_UPSTREAM = {name: row for row in _ROWS for name in row.upstream}

# Instructions that are not regular use these, which have no op of their own.
COPY = Function("copy", "", "src", lambda src: src, error=0)
"""Moves bits, whatever their type."""
CONVERT = Function("convert", "Cast", "src", lambda src: src, hivm="vcast")
UNDEFINE = replace(COPY, name="undefine")
"""Writes something that nobody may rely on."""


def function_for(upstream: str) -> Function | None:
    """The row that means the same as the `arith` or `math` op of this name."""
    return _BY_UPSTREAM.get(upstream)
