"""Matrix products, and convolutions as products."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ascend_dialect.core.elements import F32
from ascend_dialect.errors import CompileError
from ascend_dialect.frontends.pytorch.aten.elementwise import elementwise
from ascend_dialect.frontends.pytorch.aten.movement import gathered, padded
from ascend_dialect.frontends.pytorch.builder import (
    Builder,
    Operand,
    Tensor,
    broadcast_shape,
    type_for,
)
from ascend_dialect.frontends.pytorch.graph import Node, TensorType
from ascend_dialect.frontends.pytorch.sizes import count
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.operators.layouts import SwapAxesOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.scalars import Scalar, trace


def product(
    builder: Builder,
    a: Operand,
    b: Operand,
    dtype: torch.dtype,
    *,
    swap: bool = False,
    bias: Operand | None = None,
) -> Tensor:
    """`a @ b + bias` for matrices and their batches, or with `swap` by the transpose of `b`."""
    if not a.dtype.is_floating_point:
        raise CompileError(f"the cube has no product of {a.dtype} that gives {dtype}")
    width = b.shape[-2 if swap else -1]
    shape = (*broadcast_shape([a.shape[:-2], b.shape[:-2]]), a.shape[-2], width)
    held, rows = shape, a.shape
    if len(b.shape) == 2:
        held, rows = ((count(a.shape[:-1]), last) for last in (width, a.shape[-1]))
    left, right = builder.value(a, rows), builder.value(b)
    if swap:
        right = builder.add(SwapAxesOp(right), (*b.shape[:-2], *b.shape[:-3:-1]), b.dtype).value
    type = type_for(held, dtype)
    op = BlockMmadOp(left, right, into=type)
    if bias is not None:
        offsets = builder.value(bias)
        plain, op = (
            op,
            op.with_epilogue(trace(operator.add, [F32, element_of(offsets)]), [offsets], type),
        )
        plain.erase()
    return builder.add(op, held, dtype).reshaped(shape)


def _matmul(builder: Builder, node: Node, a: Operand, b: Operand, *_: Any) -> Tensor:
    a = builder.tensor(a).reshaped((1, *a.shape)) if len(a.shape) == 1 else a
    if len(b.shape) == 1:
        row = builder.tensor(b).reshaped((1, *b.shape))
        return product(builder, a, row, node.dtype, swap=True).reshaped(node.shape)
    return product(builder, a, b, node.dtype).reshaped(node.shape)


def _affine(
    builder: Builder, node: Node, factors: Sequence[Operand], bias: Operand | None, *scales: float
) -> Tensor:
    """`beta * bias + alpha * product`. A bias for each column is added on the cube."""
    (beta, alpha), swap = scales, node.op == "linear"
    a, b = (builder.tensor(x).reshaped((1,) * (2 - len(x.shape)) + x.shape) for x in factors)
    bias = bias if beta else None
    width = b.shape[-2 if swap else -1]
    if alpha == 1 and (bias is None or (beta == 1 and bias.shape == (width,))):
        return product(builder, a, b, node.dtype, swap=swap, bias=bias).reshaped(node.shape)

    def scaled(sums: Scalar, offset: Scalar) -> Scalar:
        return sums * alpha + offset * beta

    sums = product(builder, a, b, torch.float32, swap=swap).reshaped(node.shape)
    return elementwise(builder, scaled, [sums, bias or 0], [F32, F32], node.dtype)


def _linear(builder: Builder, node: Node, x: Operand, weight: Operand, bias: Any) -> Tensor:
    return _affine(builder, node, [x, weight], bias, 1, 1)


def _addmm(
    builder: Builder,
    node: Node,
    bias: Operand,
    *factors: Operand,
    beta: float = 1,
    alpha: float = 1,
) -> Tensor:
    return _affine(builder, node, factors[:2], bias, beta, alpha)


def windows(number: int, width: int, stride: int, dilation: int) -> torch.Tensor:
    return torch.arange(number)[:, None] * stride + torch.arange(width) * dilation


def _in_windows(builder: Builder, x: Operand, axis: int, *sizes: Any) -> Tensor:
    """With that axis as two: the windows, and the positions in each. `sizes` are for `windows`."""
    number, width, stride, dilation = sizes
    if (stride, dilation) == (width, 1):
        patches = builder.sliced(x, axis, 0, number * width)
        return patches.reshaped((*x.shape[:axis], number, width, *x.shape[axis + 1 :]))
    index = builder.on_host(windows, *sizes, type=TensorType((number, width), torch.int64))
    return gathered(builder, x, axis, index)


def _convolution(builder: Builder, node: Node, x: Operand, weight: Operand, *args: Any) -> Tensor:
    """Each window becomes a row of a matrix, which the weights multiply."""
    bias, *options, groups = args
    if groups != 1 or any(options[3:4]) or isinstance(options[1], str):
        raise CompileError("it must have one group, numbers for its padding, and no transposition")
    rank = len(weight.shape) - 2
    strides, margins, dilations = ((each * rank)[:rank] for each in options[:3])
    x = builder.tensor(x).reshaped((1, *x.shape)[-rank - 2 :])
    x = padded(builder, x, [margin for margin in reversed(margins) for _ in range(2)])
    # With the channels last, a window's positions are blocks of them.
    x = builder.permuted(x, [0, *range(2, rank + 2), 1])
    sizes = list(zip(node.shape[-rank:], weight.shape[2:], strides, dilations))
    for axis in reversed(range(rank)):
        x = _in_windows(builder, x, axis + 1, *sizes[axis])
    places, inside = range(1, 2 * rank, 2), range(2, 2 * rank + 1, 2)
    rows = builder.permuted(x, [0, *places, *inside, 2 * rank + 1])
    depth = count(weight.shape[1:])
    rows = rows.reshaped((*rows.shape[: rank + 1], depth))
    filters = builder.permuted(weight, [0, *range(2, rank + 2), 1])
    filters = filters.reshaped((weight.shape[0], depth))
    result = product(builder, rows, filters, node.dtype, swap=True, bias=bias)
    return builder.permuted(result, [0, rank + 1, *range(1, rank + 1)]).reshaped(node.shape)


CONVERTERS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("matmul", "mm", "bmm", "mv", "dot"), _matmul),
    **dict.fromkeys(("addmm", "baddbmm"), _addmm),
    **dict.fromkeys(("conv1d", "conv2d", "convolution"), _convolution),
    "linear": _linear,
}
