"""Rewrites of a graph that leave fewer kinds of op, and fewer launches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, cast

import torch

from ascend_dialect.core.index import Index
from ascend_dialect.frontends.pytorch.graph import Graph, Node, Place, TensorType, call
from ascend_dialect.ops.shapes import Shape

aten: Any = torch.ops.aten

_COPIES = ("alias", "clone", "contiguous", "detach", "lift_fresh_copy", "positive")
_CASTS = ("to", "_to_copy", "type_as")
_RESHAPES = (
    *("view", "_unsafe_view", "view_as", "reshape", "reshape_as", "flatten", "unflatten"),
    *("squeeze", "unsqueeze", "ravel"),
)
_EXPANSIONS = ("expand", "expand_as", "broadcast_to")
_SPLITS = ("split", "split_with_sizes", "chunk", "unbind")
_FILLS = {
    **dict.fromkeys(("zeros_like", "new_zeros", "empty_like", "new_empty"), 0),
    **dict.fromkeys(("ones_like", "new_ones"), 1),
}
_FILLS_BY_ARGUMENT = ("full_like", "new_full", "fill.Scalar")
SPELLED_OUT = (
    *(*_COPIES, *_CASTS, *_RESHAPES, *_EXPANSIONS, *_SPLITS, *_FILLS, *_FILLS_BY_ARGUMENT),
    *("copy", "dropout"),
)
"""The ops that `simplified` writes in terms of others."""


def simplified(graph: Graph) -> Graph:
    graph = graph.rewritten(lambda node, _: _canonical(node))
    graph = graph.rewritten(lambda node, _: _as_rotary(node) or _with_shared_heads(node))
    return _with_projections_joined(graph)


def reshaped(node: Node, x: Node, shape: Shape) -> Node:
    """`x` under `shape`, on behalf of `node`."""
    x = x.args[0] if x.op == "reshape" else x
    type = TensorType(shape, x.dtype)
    return x if x.shape == shape else node.derived(aten.reshape.default, x, shape, type=type)


def _cast(node: Node, x: Node) -> Node:
    type = TensorType(x.shape, node.dtype)
    return (
        x if x.type == type else node.derived(aten._to_copy.default, x, dtype=node.dtype, type=type)
    )


def _expanded(node: Node, x: Node) -> Node:
    return x if x.shape == node.shape else node.derived(aten.expand.default, x, node.shape)


def _sliced(node: Node, x: Node, axis: int, start: Index, length: Index) -> Node:
    type = TensorType((*x.shape[:axis], length, *x.shape[axis + 1 :]), x.dtype)
    return node.derived(aten.slice.Tensor, x, axis, start, start + length, 1, type=type)


def _canonical(node: Node) -> Node | None:
    """One op for each family. None then reads a tensor only for its shape or its type."""
    op, args = node.op, node.args
    if op in _COPIES or (op == "dropout" and not (args[1] and args[2])):
        return args[0]
    if op in _CASTS:
        return _cast(node, args[0])
    if op in _RESHAPES and node.overload != "view.dtype":
        return reshaped(node, args[0], node.shape)
    if op in _EXPANSIONS:
        return _expanded(node, args[0])
    if op == "copy":
        return _expanded(node, _cast(node, args[1]))
    if op in _FILLS or op in _FILLS_BY_ARGUMENT or node.overload in _FILLS_BY_ARGUMENT:
        value = _FILLS.get(op, args[-1])
        return node.derived(aten.full.default, node.shape, value, dtype=node.dtype)
    if op == "getitem" and args[0].op in _SPLITS:
        return _part(node, *args)
    if op == "cat":
        parts = [x for x in args[0] if x.shape != (0,)] or args[0][:1]
        if len(parts) == 1:
            return _cast(node, parts[0])
        return node.derived(node.function, [_cast(node, x) for x in parts], args[1])
    return None


def _part(node: Node, split: Node, number: int) -> Node:
    whole = split.args[0]
    axis: int = split.args[-1] % len(whole.shape)
    parts = cast(Sequence[TensorType], split.type)
    lengths = [1 if split.op == "unbind" else part.shape[axis] for part in parts]
    part = _sliced(node, whole, axis, sum(lengths[:number]), lengths[number])
    return reshaped(node, part, node.shape)


def rotary(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    """A rotary embedding that pairs the two halves of the last axis."""
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def _as_rotary(node: Node) -> Node | None:
    """Written out, `rotary` takes three launches, of which two make the concatenation."""
    if node.place is not Place.CHIP or node.kwargs:
        return None
    match node:
        case Node(
            op="add",
            args=[
                Node(op="mul", args=[Node() as x, Node() as cos]),
                Node(
                    op="mul",
                    args=[
                        Node(op="cat", args=[[Node(op="neg", args=[second]), first], axis]),
                        Node() as sin,
                    ],
                ),
            ],
        ) if x.type == node.type and x.dtype.is_floating_point:
            width = x.shape[-1]
            is_rotation = _is_half(first, x, 0) and _is_half(second, x, width // 2)
            is_whole = (
                cos.shape[-1:] == sin.shape[-1:] == (width,) and cos.dtype == sin.dtype == x.dtype
            )
            if is_rotation and is_whole and axis in (-1, len(x.shape) - 1):
                return node.derived(rotary, x, cos, sin)
            return None
        case _:
            return None


def _is_half(part: Node, whole: Node, start: Index) -> bool:
    if part.op != "slice" or part.args[0] is not whole or part.args[4] != 1:
        return False
    return part.shape[-1] * 2 == whole.shape[-1] and part.args[2] in (start, start or None)


def _with_shared_heads(node: Node) -> Node | None:
    """Attention reads a shared KV head where it lies, so none needs repeating."""
    if node.op != "scaled_dot_product_attention":
        return None
    q, k, v, *others = node.args
    k, v = _before_repetition(k), _before_repetition(v)
    if (
        k is None
        or v is None
        or k.shape[1] != v.shape[1]
        or q.shape[1:2] != node.args[1].shape[1:2]
    ):
        return None
    scale = node.kwargs.get("scale")
    return node.derived(node.function, q, k, v, *others, scale=scale, enable_gqa=True)


def _before_repetition(x: Node) -> Node | None:
    """The [B, heads, S, D] tensor whose heads `x` has, each several times over."""
    match x:
        case Node(op="reshape", args=[Node(op="expand", args=[Node() as source, _]), _]):
            if len(x.shape) == 4 and len(source.shape) == 5:
                shape = x.shape[0], source.shape[1], *x.shape[2:]
                repeats = x.args[0].shape[2]
                if x.args[0].shape == (*shape[:2], repeats, *shape[2:]) and source.shape == (
                    *shape[:2],
                    1,
                    *shape[2:],
                ):
                    return reshaped(x, source, shape)
            return None
        case Node(overload="repeat_interleave.self_int", args=[Node() as source, _, 1 | -3]):
            return source if len(source.shape) == 4 else None
        case _:
            return None


def _with_projections_joined(graph: Graph) -> Graph:
    """Make one `linear` of those that read the same tensor, as Q, K and V do.

    Only those whose results are reshaped are joined, since the others may gain an epilogue.
    """
    users: dict[Node, set[str]] = defaultdict(set)
    for node in graph.nodes:
        for operand in node.operands:
            users[operand].add(node.op)
    groups: dict[tuple[Node, bool], list[Node]] = defaultdict(list)
    for node, ops in users.items():
        if node.op == "linear" and ops == {"reshape"} and _has_plain_weights(node):
            groups[node.args[0], node.args[2] is None].append(node)
    siblings = {node: group for group in groups.values() if len(group) > 1 for node in group}
    joined: dict[Node, Node] = {}

    def as_columns(node: Node, old: Node) -> Node | None:
        if (group := siblings.get(old)) is None:
            return None
        if group[0] not in joined:
            joined[group[0]] = _joined(node, group)
        start = [0, *accumulate(x.shape[-1] for x in group)][group.index(old)]
        return _sliced(node, joined[group[0]], len(node.shape) - 1, start, node.shape[-1])

    return graph.rewritten(as_columns)


def _has_plain_weights(linear: Node) -> bool:
    _, weight, bias = linear.args
    is_constant = all(x.place is Place.WEIGHTS for x in (weight, bias or weight))
    return (
        is_constant and len(weight.shape) == 2 and (bias is None or bias.shape == weight.shape[:1])
    )


def _joined(node: Node, group: Sequence[Node]) -> Node:
    width = sum(x.shape[-1] for x in group)

    def stacked(parts: Sequence[Node]) -> Node:
        type = TensorType((width, *parts[0].shape[1:]), parts[0].dtype)
        name = f"{parts[0].name}_joined"
        return call(name, aten.cat.default, [parts, 0], {}, type, node.source)

    weights, biases = ([x.args[position] for x in group] for position in (1, 2))
    bias = None if biases[0] is None else stacked(biases)
    type = TensorType((*node.shape[:-1], width), node.dtype)
    return node.derived(node.function, node.args[0], stacked(weights), bias, type=type)
