"""What the operators mean, on arrays of the logical shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.core.elements import F32
from ascend_dialect.core.index import known
from ascend_dialect.errors import KernelError
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.operators.attention import AttentionOp
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.epilogues import SumPartsOp
from ascend_dialect.ops.operators.gather import GatherOp
from ascend_dialect.ops.operators.grouped import GroupedMmadOp
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp, ReshapeOp, SwapAxesOp
from ascend_dialect.ops.operators.map import RowOperator
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.nonzero import NonzeroOp
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.ops.operators.views import ConcatOp, ExtractOp, PermuteOp
from ascend_dialect.ops.operators.widening import WideningMmadOp
from ascend_dialect.ops.shapes import ShapeRules
from ascend_dialect.runtime.data.arrays import Array, dtype_of
from ascend_dialect.runtime.data.binding import require_memory
from ascend_dialect.runtime.interpreter.attention import attended, attention_marks
from ascend_dialect.runtime.interpreter.matmuls import (
    grouped,
    grouped_marks,
    multiplied,
    product_marks,
    sum_marks,
    summed,
    widened_marks,
    widened_product,
)
from ascend_dialect.runtime.interpreter.regions import (
    Arrays,
    Shape,
    Shapes,
    region_marks,
    region_values,
)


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


_MEANINGS: dict[type[Operation], Meaning] = {
    AttentionOp: Meaning(attended, attention_marks),
    BlockMmadOp: Meaning(multiplied, product_marks),
    ConcatOp: _rearranging(lambda op, inputs: np.concatenate(inputs, op.axis)),
    ConfusionTransposeOp: _moving(_transposed),
    ConvertLayoutOp: _moving(lambda _, source, shape: source.reshape(shape)),
    ExtractOp: _rearranging(_extracted),
    GatherOp: Meaning(_gathered, lambda op, marks, inputs, _: [_taken(op, marks[0], inputs[1])]),
    GroupedMmadOp: Meaning(grouped, grouped_marks),
    NonzeroOp: Meaning(
        lambda _, inputs, __: [np.argwhere(inputs[0] != 0)],
        lambda _, marks, inputs, __: [np.zeros((), np.int64)],
    ),
    PermuteOp: _moving(lambda op, source, _: source.transpose(op.order)),
    ReshapeOp: _moving(lambda _, source, shape: source.reshape(shape)),
    RowOperator: Meaning(
        _mapped, lambda op, marks, _, shapes: region_marks(op.computation, marks, shapes)
    ),
    SumPartsOp: Meaning(summed, sum_marks),
    SwapAxesOp: _moving(lambda _, source, __: source.swapaxes(-1, -2)),
    WideningMmadOp: Meaning(widened_product, widened_marks),
}
