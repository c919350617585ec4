"""The region of a map or of an epilogue, on whole arrays."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from ascend_dialect.core.elements import F32, Element
from ascend_dialect.hardware.functions import Function
from ascend_dialect.ops.operators.regions import COMPUTED_AS, Computation, Semantics
from ascend_dialect.runtime.data.arrays import Array, dtype_of, element_for
from ascend_dialect.runtime.interpreter import lanes

Shape = tuple[int, ...]


def region_values(
    computation: Computation, inputs: Sequence[Array], shapes: Sequence[Shape]
) -> list[Array]:
    """The results, in f32 or i32."""
    wide = [x.astype(dtype_of(COMPUTED_AS[element_for(x.dtype)]), copy=False) for x in inputs]
    return _evaluate(_Values, computation, wide, shapes)


def region_marks(
    computation: Computation, marks: Sequence[Array], shapes: Sequence[Shape]
) -> list[Array]:
    """For each element of each result, the largest mark on the elements that it depends on."""
    return _evaluate(_Marks, computation, marks, shapes)


def _evaluate(
    kind: type[_Values | _Marks],
    computation: Computation,
    inputs: Sequence[Array],
    shapes: Sequence[Shape],
) -> list[Array]:
    arguments = [x[..., None] if n in computation.per_row else x for n, x in enumerate(inputs)]
    domain = np.broadcast_shapes(*(x.shape for x in arguments))
    semantics: Semantics[Array] = kind(domain)
    return [
        np.broadcast_to(value, shape)
        if len(shape) == len(domain)
        else np.broadcast_to(value, (*shape, 1))[..., 0]
        for value, shape in zip(computation.evaluate(semantics, arguments), shapes)
    ]


def _whole_rows(x: Array, domain: Shape) -> Array:
    return np.broadcast_to(x, (*x.shape[:-1], domain[-1]))


class _Values:
    def __init__(self, domain: Shape) -> None:
        self.domain = domain

    def constant(self, value: float, element: Element) -> Array:
        return np.array(value, dtype_of(element))

    def to_float(self, x: Array) -> Array:
        return x.astype(np.float32)

    def apply(self, function: Function, operands: Sequence[Array]) -> Array:
        return lanes.evaluate(function, *operands)

    def reduce(self, function: Function, x: Array) -> Array:
        rows = _whole_rows(x, self.domain)
        if not rows.shape[-1]:
            return np.full((*rows.shape[:-1], 1), function.identity, np.float32)
        with np.errstate(all="ignore"):
            return np.asarray(lanes.reduced(function, rows, F32))[..., None]


class _Marks:
    def __init__(self, domain: Shape) -> None:
        self.domain = domain

    def constant(self, value: float, element: Element) -> Array:
        return np.zeros((), np.uint8)

    def to_float(self, x: Array) -> Array:
        return x

    def apply(self, function: Function, operands: Sequence[Array]) -> Array:
        return np.asarray(reduce(np.maximum, operands))

    def reduce(self, function: Function, x: Array) -> Array:
        return _whole_rows(x, self.domain).max(-1, initial=0, keepdims=True)
