"""Scaled dot-product attention."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any

import torch

from ascend_dialect.core.elements import F32
from ascend_dialect.core.index import Index
from ascend_dialect.errors import CompileError
from ascend_dialect.frontends.pytorch.aten.elementwise import triangle
from ascend_dialect.frontends.pytorch.aten.movement import repeated
from ascend_dialect.frontends.pytorch.aten.products import product
from ascend_dialect.frontends.pytorch.aten.reductions import safe_softmax
from ascend_dialect.frontends.pytorch.builder import Builder, Operand, Tensor
from ascend_dialect.frontends.pytorch.graph import Node, TensorType
from ascend_dialect.frontends.pytorch.sizes import count
from ascend_dialect.ops.operators.attention import MAX_HEAD_SIZE, AttentionOp
from ascend_dialect.ops.operators.scalars import Scalar
from ascend_dialect.ops.shapes import Shape


def attention(q: Any, k: Any, v: Any, mask: Any, is_causal: bool, scale: float | None) -> Any:
    """In a graph, stands for `ascend.attention`, whose `causal` lines up the last query and key."""
    raise AssertionError("attention is never computed on the host")


def _scaled_dot_product(builder: Builder, node: Node, *args: Any, **options: Any) -> Tensor:
    q, k, v, mask, dropout, is_causal = args
    if dropout:
        raise CompileError("it has dropout; call eval() on the model first")
    if is_causal and q.shape[-2] != k.shape[-2]:
        # PyTorch lines up the first query and key.
        mask, is_causal = _lower_triangle(builder, q.shape[-2], k.shape[-2], 0), False
    return _attention(builder, node, q, k, v, mask, is_causal, options.get("scale"))


def _lower_triangle(builder: Builder, queries: Index, keys: Index, diagonal: Index) -> Node:
    type = TensorType((queries, keys), torch.bool)
    return builder.on_host(triangle, queries, keys, diagonal, True, type=type)


def _in_four_axes(builder: Builder, x: Operand, batch: Shape) -> Tensor:
    """As [batch, heads, rows, columns]."""
    inner = (1, 1, *x.shape)[-3:]
    return repeated(builder, x, (*batch, *inner)).reshaped((count(batch), *inner))


def _attention(builder: Builder, node: Node, *args: Any) -> Tensor:
    *factors, mask, is_causal, scale = args
    batch, depth = node.shape[:-3], factors[0].shape[-1]
    if isinstance(scale, Node) or not (scale is not None or isinstance(depth, int)):
        raise CompileError("its scale must not depend on a dynamic size")
    q, k, v = (_in_four_axes(builder, x, batch) for x in factors)
    q = repeated(builder, q, (q.shape[0], (1, *node.shape)[-3], *q.shape[2:]))
    if k.shape[1] != v.shape[1]:
        raise CompileError("K and V must have as many heads as each other")
    if mask is not None:
        mask = repeated(builder, mask, (*mask.shape[:-1], k.shape[2]))
        is_shared = all(size == 1 for size in mask.shape[:-3])
        mask = _in_four_axes(builder, mask, mask.shape[:-3] if is_shared else batch)
    is_narrow = all(isinstance(n, int) and n <= MAX_HEAD_SIZE for n in (depth, v.shape[3]))
    if q.dtype == torch.float32 or not is_narrow:
        scale = depth**-0.5 if scale is None else scale
        return _unfused(builder, q, k, v, mask, is_causal, scale).reshaped(node.shape)
    values = [builder.value(x) for x in (q, k, v, mask) if x is not None]
    op = AttentionOp(*values, causal=is_causal, scale=scale)
    return builder.add(op, (*q.shape[:3], v.shape[3]), q.dtype).reshaped(node.shape)


def _unfused(
    builder: Builder, q: Tensor, k: Tensor, v: Tensor, mask: Any, is_causal: bool, scale: float
) -> Tensor:
    """Two products and a softmax, for what `ascend.attention` does not take."""
    (batch, heads, queries, depth), (_, shared, keys, _) = q.shape, k.shape
    # The heads that share a KV head are more rows for it.
    grouped = batch, shared, count([heads // shared, queries])
    scores = product(builder, q.reshaped((*grouped, depth)), k, torch.float32, swap=True)
    scores = scores.reshaped((batch, heads, queries, keys))
    masks: list[Operand] = [] if mask is None else [mask]
    if is_causal:
        masks.append(_lower_triangle(builder, queries, keys, keys - queries))

    def weighted(score: Scalar, *given: Scalar) -> Scalar:
        score = score * scale
        for each, operand in zip(given, masks):
            is_added = operand.dtype.is_floating_point
            score = score + each.to(F32) if is_added else each.select(score, -inf)
        return safe_softmax(score)

    (weights,) = builder.map(weighted, [scores, *masks], TensorType(scores.shape, v.dtype))
    return product(builder, weights.reshaped((*grouped, keys)), v, v.dtype)


CONVERTERS: dict[str, Callable[..., Any]] = {
    "scaled_dot_product_attention": _scaled_dot_product,
    "attention": _attention,
}
