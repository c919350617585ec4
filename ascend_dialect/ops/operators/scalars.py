"""Writing a region as a Python function."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from math import pi, sqrt
from typing import Any, TypeAlias

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, IntegerType, f32, i1
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.hints import isa

from ascend_dialect.core.elements import ELEMENTS, F32, Element
from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.hardware.functions import FUNCTIONS
from ascend_dialect.ops.base import either
from ascend_dialect.ops.operators.arithmetic import SCALAR_TYPES, scalar_element
from ascend_dialect.ops.operators.compositions import COMPOSITIONS
from ascend_dialect.ops.operators.regions import COMPUTED_AS, Computation, ReduceOp, YieldOp

Formula: TypeAlias = "Callable[..., Scalar | Sequence[Scalar]]"
"""Takes a `Scalar` for each operand, and returns one for each result."""

UPSTREAM: dict[str, Any] = {
    op.name: op for dialect in (arith.Arith, math.Math) for op in dialect.operations
}
"""xDSL's class for each op, by name."""
_SPELLINGS = {row.name: row.upstream for row in FUNCTIONS.values() if row.upstream} | {
    name.partition(".")[2]: (name,) for name in COMPOSITIONS
}
"""Where a function has two, that for floats comes first."""


@dataclass(frozen=True)
class Scalar:
    """One element, in a region that is being built.

    It takes `+`, `-`, `*`, `/`, `**`, `<`, `<=`, `>` and `>=` with another or with a number, and an
    i1 takes `&`, `|`, `^` and `~`. It has a method for each function that a region may hold:
    `x.exp()`, `x.erf()`, `x.max(0.0)` and so on.

        def centred(x):
            return x - x.reduce_max()
    """

    value: SSAValue
    block: Block

    def apply(self, name: str, *others: Scalar | float) -> Scalar:
        """The function of this name."""
        operands = [self.value, *(self._coerced(x).value for x in others)]
        kind = UPSTREAM[_SPELLINGS[name][0 if self.value.type == f32 else -1]]
        return self._added(kind(*operands))

    def to(self, element: Element | str) -> Scalar:
        """As NumPy's `astype`. A float stays an f32, but takes a value that `element` has."""
        source, result = scalar_element(self.value), ELEMENTS[str(element)]
        type = SCALAR_TYPES[COMPUTED_AS[result]]
        if source == result:
            return self
        if type == i1:
            return ~self.equal(0)
        if source.is_float and result.is_float:
            narrow = self._added(arith.TruncFOp(self.value, SCALAR_TYPES[result]))
            return self._added(arith.ExtFOp(narrow.value, f32))
        sign = "u" if self.value.type == i1 else "s"
        if result.is_float:
            return self._added(UPSTREAM[f"arith.{sign}itofp"](self.value, f32)).to(result)
        is_wider = sign == "u" or result.size > source.size
        name = "fptosi" if source.is_float else f"ext{sign}i" if is_wider else "trunci"
        return self._added(UPSTREAM[f"arith.{name}"](self.value, type))

    def to_float(self) -> Scalar:
        """An integer as the nearest f32."""
        return self.to("f32")

    def equal(self, other: Scalar | float) -> Scalar:
        return self._compared("eq", other)

    def select(self, if_true: Scalar | float, if_false: Scalar | float) -> Scalar:
        """By this i1. Two numbers are taken for f32."""
        scalars = [x for x in (if_true, if_false) if isinstance(x, Scalar)]
        type = scalars[0].value.type if scalars else f32
        choices = (self._coerced(x, type).value for x in (if_true, if_false))
        return self._added(arith.SelectOp(self.value, *choices))

    def sigmoid(self) -> Scalar:
        return 1 / ((-self).exp() + 1)

    def silu(self) -> Scalar:
        return self / ((-self).exp() + 1)

    def gelu(self) -> Scalar:
        return self * 0.5 * ((self * sqrt(0.5)).erf() + 1)

    def gelu_tanh(self) -> Scalar:
        """GELU's approximation by tanh."""
        scale = sqrt(2 / pi)
        return self * 0.5 * ((self * (self * self * (0.044715 * scale) + scale)).tanh() + 1)

    def reduce_sum(self) -> Scalar:
        return self._added(ReduceOp("sum", self.value))

    def reduce_mean(self) -> Scalar:
        return self._added(ReduceOp("mean", self.value))

    def reduce_max(self) -> Scalar:
        return self._added(ReduceOp("max", self.value))

    def reduce_min(self) -> Scalar:
        return self._added(ReduceOp("min", self.value))

    def __getattr__(self, name: str) -> Callable[..., Scalar]:
        if name not in _SPELLINGS:
            raise AttributeError(unknown_name("function", name, _SPELLINGS))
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

    def __pow__(self, other: Scalar | float) -> Scalar:
        return self.apply("powf", other)

    def __rpow__(self, other: float) -> Scalar:
        return self._coerced(other) ** self

    def __lt__(self, other: Scalar | float) -> Scalar:
        return self._compared("lt", other)

    def __le__(self, other: Scalar | float) -> Scalar:
        return self._compared("le", other)

    def __gt__(self, other: Scalar | float) -> Scalar:
        return self._compared("gt", other)

    def __ge__(self, other: Scalar | float) -> Scalar:
        return self._compared("ge", other)

    def __and__(self, other: Scalar | bool) -> Scalar:
        return self._added(arith.AndIOp(self.value, self._coerced(other).value))

    def __or__(self, other: Scalar | bool) -> Scalar:
        return self._added(arith.OrIOp(self.value, self._coerced(other).value))

    def __xor__(self, other: Scalar | bool) -> Scalar:
        return self._added(arith.XOrIOp(self.value, self._coerced(other).value))

    def __invert__(self) -> Scalar:
        return self ^ True

    def __bool__(self) -> bool:
        raise CompileError("an element is only known at run time, so Python cannot branch on it")

    def _compared(self, relation: str, other: Scalar | float) -> Scalar:
        operands = self.value, self._coerced(other).value
        if self.value.type == f32:
            return self._added(arith.CmpfOp(*operands, f"o{relation}"))
        sign = "" if relation == "eq" else "u" if self.value.type == i1 else "s"
        return self._added(arith.CmpiOp(*operands, sign + relation))

    def _coerced(self, x: Scalar | float, type: Attribute | None = None) -> Scalar:
        if isinstance(x, Scalar):
            return x
        type = type or self.value.type
        if type != f32 and not isinstance(x, int):
            raise CompileError(f"{x!r} is not an {type}; call to_float() on the other operand")
        return self._added(scalar_constant(x, type))

    def _added(self, op: Operation) -> Scalar:
        _append(self.block, op)
        return Scalar(op.results[0], self.block)


def scalar_constant(number: float, type: Attribute) -> arith.ConstantOp:
    """An integer of this type, or else an f32."""
    if isa(type, IntegerType):
        return arith.ConstantOp(IntegerAttr(int(number), type))
    return arith.ConstantOp(FloatAttr(F32.decode(F32.encode(number)), f32))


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
