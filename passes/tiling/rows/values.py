"""A region as a graph of values in UB, each of which one kind of instruction makes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, Flag, auto

from ascend_dialect.core.elements import F16, F32, I8, I16, I32, I64, Element
from ascend_dialect.hardware.functions import ADD, CORRECTLY_ROUNDED, MAX, MIN, MUL, SUB, Function
from ascend_dialect.hardware.rounding import Rounding
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.operators.broadcasting import Alignment
from ascend_dialect.ops.operators.map import RowOperator
from ascend_dialect.ops.operators.terms import HELD_AS, I1, Predicate

_COMMUTATIVE = (ADD, MUL, MAX, MIN)
_NEXT_CAST = {
    **dict.fromkeys([(I1, F32), (F32, I1), (I8, F32), (F32, I8), (I8, I32)], F16),
    **dict.fromkeys([(I16, I32), (F16, I32), (I32, I8)], F32),
}
"""The first step from one type to another, where the chip has no Cast between them."""


class Extent(Flag):
    """Along which of the last two axes a value varies. It is only stored along those."""

    SCALAR = 0
    ROWS = auto()
    COLUMNS = auto()
    MATRIX = ROWS | COLUMNS

    @staticmethod
    def of(alignment: Alignment, rank: int) -> Extent:
        flags = ((rank - 2, Extent.ROWS), (rank - 1, Extent.COLUMNS))
        return Extent.union(flag for axis, flag in flags if axis in alignment.varying)

    @staticmethod
    def union(extents: Iterable[Extent]) -> Extent:
        result = Extent.SCALAR
        for extent in extents:
            result |= extent
        return result


class Kind(Enum):
    LOAD = auto()
    CONSTANT = auto()
    CAST = auto()
    LOW_WORD = auto()
    APPLY = auto()
    SPREAD = auto()
    """Each element fills a block of its own, from where it can be broadcast along a row."""
    REDUCE = auto()
    LENGTH = auto()
    """That of a row, as an i32."""
    COMPARE = auto()
    """A bit for each element. With one operand, it compares that with `number`."""
    SELECT = auto()
    """From bits and two choices, of which the second may be `number`."""


@dataclass(frozen=True, eq=False)
class Value:
    kind: Kind
    extent: Extent
    element: Element
    operands: tuple[Value, ...] = ()
    function: Function | None = None
    number: float = 0
    """The operand that is loaded, the constant, or the function's scalar."""
    depth: int = 0
    """How many reductions, one after another, must finish before it is known."""
    mode: str = ""
    """The rounding of a cast, or the predicate of a comparison."""


def staged_alignments(op: RowOperator) -> list[Alignment]:
    """Of the inputs and then the results. A tile of one column may be cut from a wider matrix, and
    a copy cannot pack its elements side by side: so it is staged as a matrix, not as a vector."""
    inputs, results, row = op.input_alignments, op.result_alignments, op.rank - 1
    is_one_column = row > 0 and not any(row in each.varying for each in inputs)
    if not is_one_column or not all(row in each.axes for each in results):
        return [*inputs, *results]
    return [
        Alignment(each.axes, each.varying | {row} if row in each.axes else each.varying)
        for each in (*inputs, *results)
    ]


def graph_of(op: RowOperator) -> list[Value]:
    """For each result, its value: in its own element type, and at its own extent."""
    rank = op.rank
    extents = [Extent.of(alignment, rank) for alignment in staged_alignments(op)]
    loads = [
        Value(Kind.LOAD, extent, element_of(operand), number=number)
        for number, (operand, extent) in enumerate(zip(op.inputs, extents))
    ]
    builder = _GraphBuilder(Extent.union(extents), (1, *op.static_domain)[-1])
    arguments = [builder.cast(load, HELD_AS[load.element]) for load in loads]
    results: list[Value] = []
    yielded = op.computation.evaluate(builder, arguments)
    for value, result, extent in zip(yielded, op.produced, extents[len(loads) :]):
        element = element_of(result)
        value = builder.cast(builder.widened(value, extent), element)
        # Each result is computed into a buffer of its own, from which it is stored.
        if value.kind is Kind.LOAD or value in results:
            value = builder.copy(value, extent)
        results.append(_in_f16(value))
    return results


def _in_f16(result: Value) -> Value:
    """One correctly rounded function of f16 operands needs no casts: f32 has more than twice the
    digits of f16, so rounding to one and then the other is the same as rounding once."""
    if result.kind is not Kind.CAST or result.element != F16:
        return result
    (wide,) = result.operands
    function = wide.function
    if wide.kind is not Kind.APPLY or function is None or "scalar" in function.parameters:
        return result
    narrow = tuple(x.operands[0] for x in wide.operands if x.kind is Kind.CAST)
    is_plain = all((x.element, x.extent) == (F16, wide.extent) for x in narrow)
    is_exact = function.error <= CORRECTLY_ROUNDED and F16 in function.types
    if len(narrow) == len(wide.operands) and is_plain and is_exact:
        return Value(Kind.APPLY, wide.extent, F16, narrow, function)
    return result


class _GraphBuilder:
    """The `Semantics` that builds `Value`s."""

    def __init__(self, domain: Extent, length: int | None) -> None:
        self.domain, self.length = domain, length
        self._spread: dict[Value, Value] = {}
        self._bits: dict[tuple[Predicate, Value, Value, Extent], Value] = {}

    def constant(self, value: float, element: Element) -> Value:
        return Value(Kind.CONSTANT, Extent.SCALAR, element, number=value)

    def row_length(self) -> Value:
        if isinstance(self.length, int):
            return self.constant(self.length, F32)
        return self.cast(Value(Kind.LENGTH, Extent.SCALAR, I32), F32)

    def convert(self, x: Value, element: Element, rounding: Rounding) -> Value:
        return Value(Kind.CAST, x.extent, element, (x,), depth=x.depth, mode=rounding.value)

    def low_word(self, x: Value) -> Value:
        return Value(Kind.LOW_WORD, x.extent, I32, (x,), depth=x.depth)

    def cast(self, x: Value, element: Element) -> Value:
        while x.element != element:
            x = self.convert(x, _NEXT_CAST.get((x.element, element), element), Rounding.RINT)
        return x

    def choose(
        self, predicate: Predicate, x: Value, y: Value, if_true: Value, if_false: Value
    ) -> Value:
        """Select takes the next bits for each vector, so nothing can be broadcast by strides."""
        extent = Extent.union(each.extent for each in (x, y, if_true, if_false))
        key = predicate, x, y, extent
        if key not in self._bits:
            self._bits[key] = replace(self._dense(Kind.COMPARE, extent, x, y), mode=predicate)
        return self._dense(Kind.SELECT, extent, self._bits[key], if_true, if_false)

    def _dense(self, kind: Kind, extent: Extent, *operands: Value) -> Value:
        last = operands[-1]
        is_scalar = last.kind is Kind.CONSTANT and last.element.is_float
        sources = tuple(self.widened(x, extent) for x in (operands[:-1] if is_scalar else operands))
        depth = max(x.depth for x in sources)
        return Value(kind, extent, last.element, sources, number=last.number, depth=depth)

    def apply(self, function: Function, operands: Sequence[Value]) -> Value:
        if function in _COMMUTATIVE and operands[0].kind is Kind.CONSTANT:
            operands = operands[::-1]
        if function is SUB and operands[1].kind is Kind.CONSTANT and operands[1].element == F32:
            function, operands = ADD, [operands[0], self.constant(-float(operands[1].number), F32)]
        first, last = operands[0], operands[-1]
        if function.with_scalar and last.kind is Kind.CONSTANT and last.element.is_float:
            return self._applied(function.with_scalar, [first], first.extent, last.number)
        return self._applied(function, operands, Extent.union(x.extent for x in operands))

    def reduce(self, function: Function, x: Value) -> Value:
        if Extent.COLUMNS not in self.domain:
            return x
        x = self.widened(x, x.extent | Extent.COLUMNS)
        return Value(Kind.REDUCE, x.extent & Extent.ROWS, F32, (x,), function, depth=x.depth + 1)

    def widened(self, x: Value, extent: Extent) -> Value:
        return x if x.extent == extent else self.copy(x, extent)

    def copy(self, x: Value, extent: Extent) -> Value:
        """As `max(x, x)`, which changes no number. There is none on i64, but each is a cast."""
        if x.kind is Kind.CONSTANT:
            return replace(x, extent=extent)
        if x.element == I64:
            return replace(x, extent=extent, operands=(self.widened(x.operands[0], extent),))
        return self._applied(MAX, [x, x], extent)

    def _applied(
        self, function: Function, operands: Sequence[Value], extent: Extent, scalar: float = 0
    ) -> Value:
        sources = tuple(self._readable(x, extent) for x in operands)
        depth = max(x.depth for x in operands)
        return Value(Kind.APPLY, extent, operands[0].element, sources, function, scalar, depth)

    def _readable(self, x: Value, extent: Extent) -> Value:
        """Strides can repeat a row or a block, but not one element. A constant fills a block."""
        if x.extent == extent or Extent.COLUMNS in x.extent or x.kind is Kind.CONSTANT:
            return x
        spread = Value(Kind.SPREAD, x.extent, x.element, (x,), depth=x.depth)
        return self._spread.setdefault(x, spread)
