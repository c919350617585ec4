"""What `ascend.attention` means, on arrays."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ascend_dialect.core.elements import F32
from ascend_dialect.core.index import known
from ascend_dialect.ops.operators.attention import AttentionOp, part_keys
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.data.binding import require_memory
from ascend_dialect.runtime.interpreter.regions import Shape

_SCORES_AT_ONCE = 1 << 22


def attended(op: AttentionOp, inputs: Sequence[Array], shapes: Sequence[Shape]) -> list[Array]:
    """In f32, a few queries at a time, so that long sequences need little memory."""
    require_memory(sum(x.size for x in inputs[:3]) * F32.size, op.name)
    q, k, v = (x.astype(np.float32) for x in inputs[:3])
    (batches, heads, queries, _), keys = q.shape, k.shape[2]
    masks = [np.broadcast_to(mask, (batches, heads, queries, keys)) for mask in inputs[3:]]
    result = np.zeros(shapes[0], np.float32)
    step = max(_SCORES_AT_ONCE // max(keys, 1), 1)
    length = known(part_keys(keys, op.parts))
    spans = [slice(part * length, (part + 1) * length) for part in range(op.parts)]
    for batch, head in np.ndindex(batches, heads):
        shared = batch, head // (heads // k.shape[1])
        for start in range(0, queries, step):
            rows = batch, head, slice(start, start + step)
            scores = q[rows] @ k[shared].T * np.float32(op.score_scale)
            for mask in masks:
                scores = _masked(scores, mask[rows])
            if op.is_causal:
                scores = _masked(scores, np.tri(len(scores), keys, start + keys - queries, bool))
            if op.partial is None:
                sums, _, totals = _weighted(scores, v[shared])
                result[rows] = sums / np.maximum(totals, 1)
                continue
            for part, span in enumerate(spans):
                result[part][rows] = np.hstack(_weighted(scores[:, span], v[shared][span]))
    return [result]


def attention_marks(
    op: AttentionOp, marks: Sequence[Array], inputs: Sequence[Array], shapes: Sequence[Shape]
) -> list[Array]:
    q, k, v, *masks = marks
    columns = np.maximum(k.max((2, 3), initial=0)[..., None], v.max(2, initial=0))
    result = columns.repeat(q.shape[1] // k.shape[1], 1)[:, :, None]
    for rows in (q, *masks):
        result = np.maximum(result, rows.max(-1, initial=0, keepdims=True))
    return [result if op.partial is None else result.max(-1, keepdims=True)]


def _masked(scores: Array, mask: Array) -> Array:
    if mask.dtype == bool:
        return np.where(mask, scores, np.float32(-np.inf))
    return scores + mask.astype(np.float32)


def _weighted(scores: Array, values: Array) -> tuple[Array, Array, Array]:
    """For each row: the sum of weighted values, the largest score and the total weight."""
    # With a finite floor under the largest, a row of -inf has weights of 0 and not of NaN.
    peaks = scores.max(-1, initial=F32.least, keepdims=True)
    weights = np.exp(scores - peaks)
    return weights @ values, peaks, weights.sum(-1, keepdims=True)
