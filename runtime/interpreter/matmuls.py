"""What the matmul operators mean, on arrays."""

from __future__ import annotations

from functools import reduce
from itertools import pairwise
from math import prod

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.core.elements import F32, I4
from ascend_dialect.core.index import known
from ascend_dialect.errors import KernelError
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.epilogues import SumPartsOp
from ascend_dialect.ops.operators.grouped import FALLING_END, OVERRUNNING_END, GroupedMmadOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp, part_depth
from ascend_dialect.ops.operators.widening import WideningMmadOp
from ascend_dialect.runtime.data.arrays import Array, dtype_of
from ascend_dialect.runtime.data.binding import require_memory
from ascend_dialect.runtime.interpreter.regions import (
    Arrays,
    Shape,
    Shapes,
    region_marks,
    region_values,
)

_MACS_AT_ONCE = 1 << 34
"""A call of BLAS cannot be interrupted, so each is kept to a fraction of a second."""


def check_ends(ends: Array, rows: int, op: Operation) -> None:
    for group, (start, end) in enumerate(pairwise([0, *ends.tolist()])):
        if end < start:
            raise KernelError("index", FALLING_END.format(group, end, start), op)
        if end > rows:
            raise KernelError("index", OVERRUNNING_END.format(group, end, rows), op)


def multiplied(op: BlockMmadOp, inputs: Arrays, shapes: Shapes) -> Arrays:
    a, b, *others = inputs
    if op.partial is not None:
        return [np.stack([_product(*pair, shapes[0][1:], op) for pair in _parts(op, a, b)])]
    product = _product(a, b, shapes[0], op).astype(dtype_of(op.accumulator), copy=False)
    if op.epilogue is None:
        return [product]
    return region_values(op.epilogue, [product, *others], shapes)


def product_marks(op: BlockMmadOp, marks: Arrays, inputs: Arrays, shapes: Shapes) -> Arrays:
    a, b, *others = marks
    if op.partial is not None:
        a, b = (np.broadcast_to(mark, x.shape) for mark, x in zip(marks, inputs))
        return [np.stack([_largest_mark(*pair) for pair in _parts(op, a, b)])]
    product = _largest_mark(a, b)
    if op.epilogue is None:
        return [product]
    return region_marks(op.epilogue, [product, *others], shapes)


def _largest_mark(a: Array, b: Array) -> Array:
    return np.maximum(a.max(-1, initial=0, keepdims=True), b.max(-2, initial=0, keepdims=True))


def _parts(op: BlockMmadOp, a: Array, b: Array) -> list[tuple[Array, Array]]:
    count = op.schedule.splits
    depth = known(part_depth(a.shape[-1], count, element_of(op.inputs[0])))
    spans = (slice(part * depth, (part + 1) * depth) for part in range(count))
    return [(a[..., span], b[..., span, :]) for span in spans]


def summed(op: SumPartsOp, inputs: Arrays, shapes: Shapes) -> Arrays:
    parts, *others = inputs
    return region_values(op.epilogue, [reduce(np.add, parts).copy(), *others], shapes)


def sum_marks(op: SumPartsOp, marks: Arrays, inputs: Arrays, shapes: Shapes) -> Arrays:
    return region_marks(op.epilogue, [marks[0].max(0), *marks[1:]], shapes)


def grouped(op: GroupedMmadOp, inputs: Arrays, shapes: Shapes) -> Arrays:
    a, b, ends = inputs
    check_ends(ends, len(a), op)
    result = np.zeros(shapes[0], dtype_of(op.accumulator))
    for matrix, (start, end) in zip(b, pairwise([0, *ends.tolist()])):
        result[start:end] = _product(a[start:end], matrix, (end - start, b.shape[-1]), op)
    return [result]


def grouped_marks(op: GroupedMmadOp, marks: Arrays, inputs: Arrays, shapes: Shapes) -> Arrays:
    rows, columns = marks[0].max(-1, initial=0, keepdims=True), marks[1].max(-2, initial=0)
    result = np.zeros(shapes[0], rows.dtype)
    for group, (start, end) in enumerate(pairwise([0, *inputs[2].tolist()])):
        result[start:end] = np.maximum(rows[start:end], columns[group])
    return [result]


def widened_product(op: WideningMmadOp, inputs: Arrays, shapes: Shapes) -> Arrays:
    a, weights, *tables = inputs
    require_memory(weights.size * prod(op.packing) * F32.size * len(tables), op.name)
    if op.weight_element == I4:
        nibbles = np.stack([weights << 4 >> 4, weights >> 4], op.packing.index(2) + 1)
        weights = nibbles.reshape(a.shape[-1], shapes[0][-1])
    rows = np.s_[...] if op.group_size is None else np.arange(len(weights)) // op.group_size
    scales, *offsets = (table.astype(np.float32)[rows] for table in tables)
    widened = sum(offsets, weights.astype(np.float32)) * scales
    return [_product(a, widened.astype(a.dtype), shapes[0], op)]


def widened_marks(op: WideningMmadOp, marks: Arrays, inputs: Arrays, shapes: Shapes) -> Arrays:
    a, weights, *tables = marks
    columns = weights.max(0, initial=0).repeat(op.packing[1])
    for table in tables:
        columns = np.maximum(columns, np.atleast_2d(table).max(0, initial=0))
    return [np.maximum(a.max(-1, initial=0, keepdims=True), columns)]


def _product(a: Array, b: Array, shape: Shape, op: Operator) -> Array:
    # f64 holds every sum of i8 products that there is room for, and BLAS has no integers.
    wide = np.dtype(np.float64 if a.dtype == np.int8 else np.float32)
    require_memory((a.size + b.size + prod(shape)) * wide.itemsize, op.name)
    if not prod(shape):
        return np.zeros(shape, wide)
    product, right = np.empty(shape, wide), b.astype(wide, copy=False)
    rows = max(1, _MACS_AT_ONCE // max(1, prod(shape) // shape[-2] * a.shape[-1]))
    for start in range(0, shape[-2], rows):
        part = np.s_[..., start : start + rows, :]
        np.matmul(a[part].astype(wide, copy=False), right, out=product[part])
    return product.astype(np.int64).astype(np.int32) if a.dtype == np.int8 else product
