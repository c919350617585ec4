"""What the operators mean, on arrays of the logical shape."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import prod

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.errors import CompileError, KernelError
from ascend_dialect.hardware.transposes import Scenario
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.gather import GatherOp
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp, ReshapeOp, SwapAxesOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp, DequantOp
from ascend_dialect.ops.operators.nonzero import NonzeroOp
from ascend_dialect.ops.operators.rows import AddOp
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.runtime.data.arrays import Array, dtype_of
from ascend_dialect.runtime.data.binding import require_memory

Shape = tuple[int, ...]
_MACS_AT_ONCE = 1 << 34
"""A call of BLAS cannot be interrupted, so each is kept to a fraction of a second."""


def evaluate_operator(op: Operator, inputs: Sequence[Array], shape: Shape) -> Array:
    """The result, whose shape is `shape` unless it depends on the data. It may be a view."""
    dtype = dtype_of(element_of(op.output))
    match op:
        case GatherOp():
            check_indices(inputs[1], len(inputs[0]), op)
            return inputs[0][inputs[1]]
        case BlockMmadOp():
            a, b, *scales = inputs
            product = _product(a, b, shape, op)
            return (_dequantised(product, *scales) if scales else product).astype(dtype, copy=False)
        case DequantOp():
            return _dequantised(*inputs).astype(dtype)
        case AddOp():
            return np.asarray(np.add(*inputs))
        case NonzeroOp():
            return np.argwhere(inputs[0] != 0).astype(dtype, copy=False)
        case _:
            return _moved(op, inputs[0], shape)


def spread_marks(
    op: Operator, marks: Sequence[Array], inputs: Sequence[Array], shape: Shape
) -> Array:
    """For each element of the result, the largest of the marks on the elements it is made from.

    The answer broadcasts to `shape`. Inputs that choose positions, such as indices, do not count.
    """
    match op:
        case GatherOp():
            return marks[0][inputs[1]]
        case BlockMmadOp():
            a, b, *scales = marks
            sums = a.max(-1, initial=0, keepdims=True), b.max(-2, initial=0, keepdims=True)
            return reduce(np.maximum, [*sums, *([scales[0], scales[1][:, None]] if scales else [])])
        case DequantOp():
            return reduce(np.maximum, [marks[0], marks[1], marks[2][:, None]])
        case AddOp():
            return np.asarray(np.maximum(*marks))
        case NonzeroOp():
            return np.zeros((), np.int64)
        case _:
            return _moved(op, marks[0], shape)


def steering_inputs(op: Operation) -> Sequence[int]:
    """The inputs whose values decide where elements go."""
    return (1,) if isinstance(op, GatherOp) else (0,) if isinstance(op, NonzeroOp) else ()


def check_indices(indices: Array, bound: int, op: Operation) -> None:
    if indices.size and not 0 <= int(indices.min()) <= int(indices.max()) < bound:
        position = int(((indices < 0) | (indices >= bound)).argmax())
        message = f"index[{position}] is {indices[position]}, but the table has {bound} rows"
        raise KernelError("index", message, op)


def _moved(op: Operator, source: Array, shape: Shape) -> Array:
    match op:
        case ConfusionTransposeOp():
            return _transposed(op.scenario, source, shape)
        case SwapAxesOp():
            return source.swapaxes(-1, -2)
        case ConvertLayoutOp() | ReshapeOp():
            return source.reshape(shape)
        case _:
            raise CompileError(f"cannot run '{op.name}'", op)


def _transposed(scenario: Scenario, source: Array, shape: Shape) -> Array:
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


def _dequantised(accumulator: Array, scale: Array, per_token: Array) -> Array:
    wide = np.float32
    return accumulator.astype(wide) * scale.astype(wide) * per_token.astype(wide)[:, None]
