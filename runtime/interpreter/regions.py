"""The region of a map or of an epilogue, on whole arrays."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.core.elements import F32, Element
from ascend_dialect.hardware.casts import cast_function
from ascend_dialect.hardware.functions import Function
from ascend_dialect.hardware.rounding import Rounding
from ascend_dialect.ops.operators.regions import Computation, ReduceOp
from ascend_dialect.ops.operators.terms import HELD_AS, Predicate
from ascend_dialect.runtime.data.arrays import Array, dtype_of, element_for
from ascend_dialect.runtime.interpreter import lanes

Shape = tuple[int, ...]
Shapes = Sequence[Shape]
Arrays = Sequence[Array]

_PREDICATES: dict[Predicate, np.ufunc] = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
}


def region_values(
    computation: Computation, inputs: Sequence[Array], shapes: Sequence[Shape]
) -> list[Array]:
    """The results, in the types that they are held as."""
    wide = [x.astype(dtype_of(HELD_AS[element_for(x.dtype)]), copy=False) for x in inputs]
    arguments, domain = _aligned(computation, wide)
    return _shaped(computation.evaluate(_Values(domain), arguments), domain, shapes)


def region_marks(
    computation: Computation, marks: Sequence[Array], shapes: Sequence[Shape]
) -> list[Array]:
    """For each element of each result, the largest mark on the elements that it depends on."""
    arguments, domain = _aligned(computation, marks)

    def largest(op: Operation, operands: Sequence[Array]) -> Array:
        if isinstance(op, ReduceOp):
            return _whole_rows(operands[0], domain).max(-1, initial=0, keepdims=True)
        return np.asarray(reduce(np.maximum, operands, np.zeros((), np.uint8)))

    return _shaped(computation.fold(largest, arguments), domain, shapes)


def _aligned(computation: Computation, inputs: Sequence[Array]) -> tuple[list[Array], Shape]:
    """The region's arguments, and their domain."""
    arguments = [x[..., None] if n in computation.per_row else x for n, x in enumerate(inputs)]
    return arguments, np.broadcast_shapes(*(x.shape for x in arguments))


def _shaped(values: Sequence[Array], domain: Shape, shapes: Sequence[Shape]) -> list[Array]:
    return [
        np.broadcast_to(value, shape)
        if len(shape) == len(domain)
        else np.broadcast_to(value, (*shape, 1))[..., 0]
        for value, shape in zip(values, shapes)
    ]


def _whole_rows(x: Array, domain: Shape) -> Array:
    return np.broadcast_to(x, (*x.shape[:-1], domain[-1]))


class _Values:
    def __init__(self, domain: Shape) -> None:
        self.domain = domain

    def constant(self, value: float, element: Element) -> Array:
        return np.array(value, dtype_of(element))

    def convert(self, x: Array, element: Element, rounding: Rounding) -> Array:
        function = cast_function(element_for(x.dtype), element, rounding, False)
        return lanes.evaluate(function, x, result=element)

    def low_word(self, x: Array) -> Array:
        return x.astype(np.int32)

    def choose(
        self, predicate: Predicate, x: Array, y: Array, if_true: Array, if_false: Array
    ) -> Array:
        return np.where(_PREDICATES[predicate](x, y), if_true, if_false)

    def row_length(self) -> Array:
        return np.array(self.domain[-1], np.float32)

    def apply(self, function: Function, operands: Sequence[Array]) -> Array:
        return lanes.evaluate(function, *operands)

    def reduce(self, function: Function, x: Array) -> Array:
        rows = _whole_rows(x, self.domain)
        if not rows.shape[-1]:
            return np.full((*rows.shape[:-1], 1), function.identity, np.float32)
        with np.errstate(all="ignore"):
            return np.asarray(lanes.reduced(function, rows, F32))[..., None]
