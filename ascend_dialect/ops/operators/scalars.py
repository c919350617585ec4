"""Writing a region as a Python function."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, f32, i32
from xdsl.ir import Block, Operation, Region, SSAValue

from ascend_dialect.core.elements import Element
from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.hardware.functions import FUNCTIONS
from ascend_dialect.ops.base import either
from ascend_dialect.ops.operators.regions import (
    COMPUTED_AS,
    SCALAR_TYPES,
    Computation,
    ReduceOp,
    YieldOp,
)

Formula: TypeAlias = "Callable[..., Scalar | Sequence[Scalar]]"
"""Takes a `Scalar` for each operand, and returns one for each result."""

_UPSTREAM: dict[str, Any] = {
    op.name: op for dialect in (arith.Arith, math.Math) for op in dialect.operations
}


@dataclass(frozen=True)
class Scalar:
    """One element, in a region that is being built.

    It takes `+`, `-`, `*` and `/` with another or with a number, and has a method for each row of
    the function table that `arith` or `math` can spell: `x.exp()`, `x.max(0.0)` and so on.

        def centred(x):
            return x - x.reduce_max()
    """

    value: SSAValue
    block: Block

    def apply(self, name: str, *others: Scalar | float) -> Scalar:
        """The function of this name in the table."""
        operands = [self.value, *(self._coerced(x).value for x in others)]
        # Where a function has two spellings, the table gives that for floats first.
        spellings = FUNCTIONS[name].upstream
        kind = _UPSTREAM[spellings[0 if self.value.type == f32 else -1]]
        return self._added(kind(*operands))

    def to_float(self) -> Scalar:
        """An i32 as the nearest f32."""
        return self._added(arith.SIToFPOp(self.value, f32))

    def reduce_sum(self) -> Scalar:
        return self._added(ReduceOp("sum", self.value))

    def reduce_max(self) -> Scalar:
        return self._added(ReduceOp("max", self.value))

    def reduce_min(self) -> Scalar:
        return self._added(ReduceOp("min", self.value))

    def __getattr__(self, name: str) -> Callable[..., Scalar]:
        known = [row.name for row in FUNCTIONS.values() if row.upstream]
        if name not in known:
            raise AttributeError(unknown_name("function", name, known))
        return partial(self.apply, name)

    def __add__(self, other: Scalar | float) -> Scalar:
        return self.apply("add", other)

    def __sub__(self, other: Scalar | float) -> Scalar:
        return self.apply("sub", other)

    def __mul__(self, other: Scalar | float) -> Scalar:
        return self.apply("mul", other)

    def __truediv__(self, other: Scalar | float) -> Scalar:
        return self.apply("div", other)

    def __radd__(self, other: float) -> Scalar:
        return self + other

    def __rsub__(self, other: float) -> Scalar:
        return self._coerced(other) - self

    def __rmul__(self, other: float) -> Scalar:
        return self * other

    def __rtruediv__(self, other: float) -> Scalar:
        return self._coerced(other) / self

    def __neg__(self) -> Scalar:
        return self * -1

    def __bool__(self) -> bool:
        raise CompileError("an element is only known at run time, so Python cannot branch on it")

    def _coerced(self, x: Scalar | float) -> Scalar:
        if isinstance(x, Scalar):
            return x
        if self.value.type == f32:
            return self._added(arith.ConstantOp(FloatAttr(float(x), f32)))
        if not isinstance(x, int):
            raise CompileError(f"{x!r} is not an i32; call to_float() on the other operand")
        return self._added(arith.ConstantOp(IntegerAttr(x, i32)))

    def _added(self, op: Operation) -> Scalar:
        _append(self.block, op)
        return Scalar(op.results[0], self.block)


def _append(block: Block, op: Operation) -> None:
    if op.parent is not None:
        op.detach()  # The caller's ImplicitBuilder took it as it was made.
    block.add_op(op)


def trace(
    formula: Formula, elements: Iterable[Element], per_row: Iterable[int] = ()
) -> Computation:
    """The region that `formula` spells, for operands of these element types."""
    block = Block()
    for number, element in enumerate(elements):
        if element not in COMPUTED_AS:
            message = f"operand {number} must be {either(COMPUTED_AS)}, but it is {element}"
            raise CompileError(message)
        block.insert_arg(SCALAR_TYPES[COMPUTED_AS[element]], number)
    results = formula(*(Scalar(argument, block) for argument in block.args))
    results = [results] if isinstance(results, Scalar) else results
    _append(block, YieldOp(*(result.value for result in results)))
    return Computation(Region(block), tuple(sorted(per_row)))
