"""Ops that move or pick elements: views, concatenation and gathers."""

# The rows are lambdas, whose parameters cannot be annotated.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from ascend_dialect.core.index import Index, less, maximum, minimum, select
from ascend_dialect.errors import CompileError
from ascend_dialect.frontends.pytorch.aten.elementwise import cast
from ascend_dialect.frontends.pytorch.builder import Builder, Operand, Tensor, type_for
from ascend_dialect.frontends.pytorch.graph import Node, Place, TensorType, call, leaves
from ascend_dialect.frontends.pytorch.sizes import count
from ascend_dialect.ops.operators.gather import GatherOp
from ascend_dialect.ops.operators.views import ConcatOp
from ascend_dialect.ops.shapes import Shape


def _with_size(shape: Shape, axis: int, *sizes: Index) -> Shape:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def transposed(builder: Builder, x: Operand, first: int = -2, second: int = -1) -> Tensor:
    order = list(range(len(x.shape)))
    if len(order) > 1:
        order[first], order[second] = order[second], order[first]
    return builder.permuted(x, order)


def _position(given: Index | None, size: Index) -> Index:
    """From the start, where a negative one counts from the end."""
    return 0 if given is None else select(less(given, 0), given + size, given)


def _slice(builder: Builder, node: Node, x: Operand, axis: int, *bounds: Any) -> Tensor:
    (start, _, step), axis = bounds, axis % len(x.shape)
    start = minimum(maximum(_position(start, x.shape[axis]), 0), x.shape[axis])
    return builder.sliced(x, axis, start, node.shape[axis], step)


def _select(builder: Builder, node: Node, x: Operand, axis: int, index: Index) -> Tensor:
    part = builder.sliced(x, axis % len(x.shape), _position(index, x.shape[axis]), 1)
    return part.reshaped(node.shape)


def concatenated(builder: Builder, parts: Sequence[Operand], axis: int) -> Tensor:
    axis, dtype = axis % len(parts[0].shape), parts[0].dtype
    parts = [x for x in parts if x.shape[axis] != 0] or parts[:1]
    if len(parts) == 1:
        return builder.tensor(parts[0])
    shape = _with_size(parts[0].shape, axis, sum(x.shape[axis] for x in parts))
    op = ConcatOp([builder.value(x) for x in parts], axis, into=type_for(shape, dtype))
    return builder.add(op, shape, dtype)


def _stack(builder: Builder, node: Node, parts: Sequence[Operand], axis: int) -> Tensor:
    shape = _with_size(node.shape, axis % len(node.shape), 1)
    tensors = [builder.tensor(cast(builder, x, node.dtype)).reshaped(shape) for x in parts]
    return concatenated(builder, tensors, axis)


def _scatter(builder: Builder, node: Node, x: Operand, new: Operand, axis: int, *at: Any) -> Tensor:
    """`x` with a slice or one position replaced, as an assignment to it leaves it."""
    axis, size = axis % len(x.shape), x.shape[axis]
    if at[2:] not in ((), (1,)):
        raise CompileError("a slice that is assigned to must have a step of 1")
    start = minimum(maximum(_position(at[0], size), 0), size)
    length = new.shape[axis] if node.op == "slice_scatter" else 1
    middle = builder.tensor(cast(builder, new, x.dtype)).reshaped(_with_size(x.shape, axis, length))
    before = builder.sliced(x, axis, 0, start)
    after = builder.sliced(x, axis, start + length, size - start - length)
    return concatenated(builder, [before, middle, after], axis)


def padded(builder: Builder, x: Operand, widths: Sequence[int], value: float = 0) -> Operand:
    """`widths` are before and after each axis, from the last. A negative one cuts."""
    for number, sides in enumerate(zip(widths[::2], widths[1::2])):
        axis = len(x.shape) - 1 - number
        cut = [maximum(-side, 0) for side in sides]
        x = builder.sliced(x, axis, cut[0], x.shape[axis] - sum(cut))
        types = (TensorType(_with_size(x.shape, axis, maximum(n, 0)), x.dtype) for n in sides)
        before, after = (builder.on_host(padding, t.shape, value, t.dtype, type=t) for t in types)
        x = concatenated(builder, [before, x, after], axis)
    return x


def padding(shape: Sequence[int], value: float, dtype: torch.dtype) -> torch.Tensor:
    return torch.full(shape, value, dtype=dtype)


def gathered(builder: Builder, x: Operand, axis: int, index: Operand) -> Tensor:
    axis %= len(x.shape)
    op = GatherOp(builder.value(x), builder.value(index, [count(index.shape)]), axis)
    result = builder.add(op, _with_size(x.shape, axis, count(index.shape)), x.dtype)
    return result.reshaped(_with_size(x.shape, axis, *index.shape))


def cycled(size: int, period: int) -> torch.Tensor:
    return torch.arange(size) % period


def repeated(builder: Builder, x: Operand, shape: Shape) -> Tensor:
    """`x` over and over along each axis, until it has `shape`."""
    x = builder.tensor(x).reshaped((1,) * (len(shape) - len(x.shape)) + x.shape)
    for axis in reversed(range(len(shape))):
        if x.shape[axis] != shape[axis]:
            type = TensorType((shape[axis],), torch.int64)
            index = builder.on_host(cycled, shape[axis], x.shape[axis], type=type)
            x = gathered(builder, x, axis, index)
    return x


def positions(shape: Sequence[int], first: Any = 0) -> torch.Tensor:
    return torch.arange(first, first + torch.Size(shape).numel()).reshape(shape)


def _numbered(builder: Builder, shape: Shape, first: Index = 0) -> Node:
    return builder.on_host(positions, shape, first, type=TensorType(shape, torch.int64))


def _picked(node: Node, shape: Shape, *args: Any, **kwargs: Any) -> Node:
    """The op of `node` on positions in place of elements, which shows where each comes from."""
    for x in leaves(args):
        if isinstance(x, Tensor) or (isinstance(x, Node) and x.place is Place.CHIP):
            raise CompileError(
                "its indices are activations, which only embedding and index_select take"
            )
    type = TensorType(shape, torch.int64)
    return call(f"{node.op}_index", node.function, args, kwargs, type, node.source)


def _by_element(builder: Builder, node: Node, x: Operand, *args: Any, **kwargs: Any) -> Tensor:
    """Any op that only picks elements of `x`, as a gather of single elements."""
    index = _picked(node, node.shape, _numbered(builder, x.shape), *args, **kwargs)
    return gathered(builder, builder.tensor(x).reshaped([count(x.shape)]), 0, index)


def _index(builder: Builder, node: Node, x: Operand, indices: Sequence[Operand | None]) -> Tensor:
    """Indices on adjacent axes pick whole blocks."""
    given = [index for index in indices if index is not None]
    start = next(axis for axis, index in enumerate(indices) if index is not None)
    stop = start + len(given)
    if None in indices[start:stop]:
        return _by_element(builder, node, x, indices)
    shape = node.shape[start : len(node.shape) - len(x.shape) + stop]
    index = _picked(node, shape, _numbered(builder, x.shape[start:stop]), given)
    blocks = (*x.shape[:start], count(x.shape[start:stop]), *x.shape[stop:])
    return gathered(builder, builder.tensor(x).reshaped(blocks), start, index)


def _flip(builder: Builder, node: Node, x: Operand, axes: Sequence[int]) -> Operand:
    for axis in axes if x.shape else ():
        line = (x.shape[axis],)
        x = gathered(builder, x, axis, _picked(node, line, _numbered(builder, line), [0]))
    return x


def _index_put(builder: Builder, node: Node, x: Operand, *args: Any) -> Tensor:
    """A gather from the old elements followed by the new."""
    indices, new, accumulates = args
    if accumulates:
        raise CompileError("it may only replace elements, not add to them")
    old_ones, new_ones = _numbered(builder, x.shape), _numbered(builder, new.shape, count(x.shape))
    index = _picked(node, node.shape, old_ones, indices, new_ones)
    lines = [builder.tensor(y).reshaped([count(y.shape)]) for y in (x, new)]
    return gathered(builder, concatenated(builder, lines, 0), 0, index)


def _index_copy(builder: Builder, node: Node, x: Operand, axis: int, *args: Any) -> Tensor:
    """As `_index_put`, but by whole slices. This is how a static KV cache is updated."""
    (where, new), size = args, x.shape[axis]
    old_ones, new_ones = _numbered(builder, (size,)), _numbered(builder, (new.shape[axis],), size)
    index = _picked(node, (size,), old_ones, 0, where, new_ones)
    return gathered(builder, concatenated(builder, [x, new], axis), axis, index)


CONVERTERS: dict[str, Callable[..., Any]] = {
    "reshape": lambda builder, node, x, _: builder.tensor(x).reshaped(node.shape),
    "permute": lambda builder, _, x, order: builder.permuted(x, [n % len(order) for n in order]),
    "transpose": lambda builder, _, x, first, second: transposed(builder, x, first, second),
    "t": lambda builder, _, x: transposed(builder, x),
    "slice": _slice,
    "select": _select,
    "getitem": lambda builder, _, results, number: results[number],
    "cat": lambda builder, _, parts, axis: concatenated(builder, parts, axis),
    "stack": _stack,
    "slice_scatter": _scatter,
    "select_scatter": _scatter,
    "constant_pad_nd": lambda builder, _, *args: padded(builder, *args),
    "expand": lambda builder, node, x, _: repeated(builder, x, node.shape),
    "repeat": lambda builder, node, x, _: repeated(builder, x, node.shape),
    "embedding": lambda builder, _, table, index, *options: gathered(builder, table, 0, index),
    "index_select": lambda builder, node, *args: gathered(builder, *args).reshaped(node.shape),
    "index": _index,
    "flip": _flip,
    "index_put": _index_put,
    "index_copy": _index_copy,
    **dict.fromkeys(("gather", "diagonal", "unfold"), _by_element),
}
