"""What the operators mean, on arrays of the logical shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.core.elements import F32, I4
from ascend_dialect.core.index import known
from ascend_dialect.errors import KernelError
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.operators.attention import AttentionOp
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.epilogues import SumPartsOp
from ascend_dialect.ops.operators.gather import GatherOp
from ascend_dialect.ops.operators.grouped import FALLING_END, OVERRUNNING_END, GroupedMmadOp
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp, ReshapeOp, SwapAxesOp
from ascend_dialect.ops.operators.map import RowOperator
from ascend_dialect.ops.operators.matmul import BlockMmadOp, part_depth
from ascend_dialect.ops.operators.nonzero import NonzeroOp
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.ops.operators.views import ConcatOp, ExtractOp, PermuteOp
from ascend_dialect.ops.operators.widening import WideningMmadOp
from ascend_dialect.ops.shapes import ShapeRules
from ascend_dialect.runtime.data.arrays import Array, dtype_of
from ascend_dialect.runtime.data.binding import require_memory
from ascend_dialect.runtime.interpreter.attention import attended, attention_marks
from ascend_dialect.runtime.interpreter.regions import Shape, region_marks, region_values

Arrays = Sequence[Array]
Shapes = Sequence[Shape]
_MACS_AT_ONCE = 1 << 34
"""A call of BLAS cannot be interrupted, so each is kept to a fraction of a second."""


@dataclass(frozen=True)
class Meaning:
    values: Callable[[Any, Arrays, Shapes], Arrays]
    """From the op, its inputs and its results' shapes."""
    marks: Callable[[Any, Arrays, Arrays, Shapes], Arrays]
    """From the op, its inputs' marks, its inputs and its results' shapes."""


def meaning_of(kind: type[Operator]) -> Meaning:
    """That of `kind`, or of the nearest base class that has one."""
    return next(_MEANINGS[base] for base in kind.__mro__ if base in _MEANINGS)


def evaluate_operator(op: Operator, inputs: Arrays, shapes: Shapes) -> list[Array]:
    """The results, which have `shapes` unless they depend on the data. They may be views."""
    results = meaning_of(type(op)).values(op, inputs, shapes)
    dtypes = (dtype_of(element_of(value)) for value in op.produced)
    return [result.astype(dtype, copy=False) for result, dtype in zip(results, dtypes)]


def spread_marks(op: Operator, marks: Arrays, inputs: Arrays, shapes: Shapes) -> Arrays:
    """For each element of each result, the largest of the marks on the elements it is made from.

    The answers broadcast to `shapes`. Inputs that choose positions, such as indices, do not count.
    """
    return meaning_of(type(op)).marks(op, marks, inputs, shapes)


def steering_inputs(op: Operation) -> Sequence[int]:
    """The inputs whose values decide where elements go."""
    if isinstance(op, GroupedMmadOp):
        return (2,)
    return (1,) if isinstance(op, GatherOp) else (0,) if isinstance(op, NonzeroOp) else ()


def check_indices(indices: Array, bound: int, op: Operation) -> None:
    if indices.size and not 0 <= int(indices.min()) <= int(indices.max()) < bound:
        position = int(((indices < 0) | (indices >= bound)).argmax())
        message = f"index[{position}] is {indices[position]}, but the table has {bound} rows"
        raise KernelError("index", message, op)


def check_ends(ends: Array, rows: int, op: Operation) -> None:
    for group, (start, end) in enumerate(pairwise([0, *ends.tolist()])):
        if end < start:
            raise KernelError("index", FALLING_END.format(group, end, start), op)
        if end > rows:
            raise KernelError("index", OVERRUNNING_END.format(group, end, rows), op)


def _gathered(op: GatherOp, inputs: Arrays, shapes: Shapes) -> Arrays:
    table, indices = inputs
    check_indices(indices.reshape(-1), table.shape[op.axis], op)
    return [_taken(op, table, indices)]


def _taken(op: GatherOp, table: Array, indices: Array) -> Array:
    return table[(*[slice(None)] * op.axis, indices, ...)]


def _extracted(op: ExtractOp, inputs: Arrays) -> Array:
    ranges = op.ranges([x.shape for x in inputs])
    return inputs[0][(*(slice(*each) for each in ranges), ...)]


def _rearranging(move: Callable[[Any, Arrays], Array]) -> Meaning:
    """As `_moving`, for an operator that needs all its operands."""
    return Meaning(
        lambda op, inputs, _: [move(op, inputs)], lambda op, marks, _, __: [move(op, marks)]
    )


def _multiplied(op: BlockMmadOp, inputs: Arrays, shapes: Shapes) -> Arrays:
    a, b, *others = inputs
    if op.partial is not None:
        return [np.stack([_product(*pair, shapes[0][1:], op) for pair in _parts(op, a, b)])]
    product = _product(a, b, shapes[0], op).astype(dtype_of(op.accumulator), copy=False)
    if op.epilogue is None:
        return [product]
    return region_values(op.epilogue, [product, *others], shapes)


def _product_marks(op: BlockMmadOp, marks: Arrays, inputs: Arrays, shapes: Shapes) -> Arrays:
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


def _summed(op: SumPartsOp, inputs: Arrays, shapes: Shapes) -> Arrays:
    parts, *others = inputs
    return region_values(op.epilogue, [reduce(np.add, parts).copy(), *others], shapes)


def _sum_marks(op: SumPartsOp, marks: Arrays, inputs: Arrays, shapes: Shapes) -> Arrays:
    return region_marks(op.epilogue, [marks[0].max(0), *marks[1:]], shapes)


def _grouped(op: GroupedMmadOp, inputs: Arrays, shapes: Shapes) -> Arrays:
    a, b, ends = inputs
    check_ends(ends, len(a), op)
    result = np.zeros(shapes[0], dtype_of(op.accumulator))
    for matrix, (start, end) in zip(b, pairwise([0, *ends.tolist()])):
        result[start:end] = _product(a[start:end], matrix, (end - start, b.shape[-1]), op)
    return [result]


def _grouped_marks(op: GroupedMmadOp, marks: Arrays, inputs: Arrays, shapes: Shapes) -> Arrays:
    rows, columns = marks[0].max(-1, initial=0, keepdims=True), marks[1].max(-2, initial=0)
    result = np.zeros(shapes[0], rows.dtype)
    for group, (start, end) in enumerate(pairwise([0, *inputs[2].tolist()])):
        result[start:end] = np.maximum(rows[start:end], columns[group])
    return [result]


def _widened_product(op: WideningMmadOp, inputs: Arrays, shapes: Shapes) -> Arrays:
    a, weights, *tables = inputs
    require_memory(weights.size * prod(op.packing) * F32.size * len(tables), op.name)
    if op.weight_element == I4:
        nibbles = np.stack([weights << 4 >> 4, weights >> 4], op.packing.index(2) + 1)
        weights = nibbles.reshape(a.shape[-1], shapes[0][-1])
    rows = np.s_[...] if op.group_size is None else np.arange(len(weights)) // op.group_size
    scales, *offsets = (table.astype(np.float32)[rows] for table in tables)
    widened = sum(offsets, weights.astype(np.float32)) * scales
    return [_product(a, widened.astype(a.dtype), shapes[0], op)]


def _widened_marks(op: WideningMmadOp, marks: Arrays, inputs: Arrays, shapes: Shapes) -> Arrays:
    a, weights, *tables = marks
    columns = weights.max(0, initial=0).repeat(op.packing[1])
    for table in tables:
        columns = np.maximum(columns, np.atleast_2d(table).max(0, initial=0))
    return [np.maximum(a.max(-1, initial=0, keepdims=True), columns)]


def _mapped(op: RowOperator, inputs: Arrays, shapes: Shapes) -> Arrays:
    # Broadcasting can make the values in the region far larger than any operand or result.
    domain = op.domain([x.shape for x in inputs], ShapeRules())
    require_memory(prod(map(known, domain)) * F32.size, op.name)
    # A region may yield an argument as it is, and that operand may be overwritten later.
    return [result.copy() for result in region_values(op.computation, inputs, shapes)]


def _moving(move: Callable[[Any, Array, Shape], Array]) -> Meaning:
    """Of an operator that only rearranges its operand: marks move as the elements do."""
    return Meaning(
        lambda op, inputs, shapes: [move(op, inputs[0], shapes[0])],
        lambda op, marks, _, shapes: [move(op, marks[0], shapes[0])],
    )


def _transposed(op: ConfusionTransposeOp, source: Array, shape: Shape) -> Array:
    scenario = op.scenario
    sizes = dict(zip(scenario.result.axes, shape)) | dict(zip(scenario.source.axes, source.shape))
    before, after = (side.axes.replace("H", "ND") for side in (scenario.source, scenario.result))
    split = source.reshape([sizes[axis] for axis in before])
    return split.transpose([before.index(axis) for axis in after]).reshape(shape)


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


_MEANINGS: dict[type[Operation], Meaning] = {
    AttentionOp: Meaning(attended, attention_marks),
    BlockMmadOp: Meaning(_multiplied, _product_marks),
    ConcatOp: _rearranging(lambda op, inputs: np.concatenate(inputs, op.axis)),
    ConfusionTransposeOp: _moving(_transposed),
    ConvertLayoutOp: _moving(lambda _, source, shape: source.reshape(shape)),
    ExtractOp: _rearranging(_extracted),
    GatherOp: Meaning(_gathered, lambda op, marks, inputs, _: [_taken(op, marks[0], inputs[1])]),
    GroupedMmadOp: Meaning(_grouped, _grouped_marks),
    NonzeroOp: Meaning(
        lambda _, inputs, __: [np.argwhere(inputs[0] != 0)],
        lambda _, marks, inputs, __: [np.zeros((), np.int64)],
    ),
    PermuteOp: _moving(lambda op, source, _: source.transpose(op.order)),
    ReshapeOp: _moving(lambda _, source, shape: source.reshape(shape)),
    RowOperator: Meaning(
        _mapped, lambda op, marks, _, shapes: region_marks(op.computation, marks, shapes)
    ),
    SumPartsOp: Meaning(_summed, _sum_marks),
    SwapAxesOp: _moving(lambda _, source, __: source.swapaxes(-1, -2)),
    WideningMmadOp: Meaning(_widened_product, _widened_marks),
}
