"""Cases of attention, with a reference in f64."""

import numpy as np

from support import reference
from support.cases import Case
from support.programs import function, tensor

RTOL = {"f16": 2**-9, "bf16": 2**-6}


def attend(q, k, v, mask=None, causal=False, scale=None):
    q, k, v = (x.astype(np.float64) for x in (q, k, v))
    k, v = (x.repeat(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = q @ k.swapaxes(2, 3) * (q.shape[3] ** -0.5 if scale is None else scale)
    if mask is not None:
        scores += np.where(mask, 0, -np.inf) if mask.dtype == bool else mask.astype(np.float64)
    queries, keys = scores.shape[2:]
    if causal:
        scores[..., np.arange(keys) > np.arange(queries)[:, None] + keys - queries] = -np.inf
    sees = (scores > -np.inf).any(-1)
    weights = np.zeros_like(scores)
    if sees.any():
        weights[sees] = reference.softmax(scores[sees])
    return weights @ v


def _mask(rng, shape, element):
    """It hides a third of the scores, and all those of some rows."""
    seen = (rng.random(shape) < 0.67) & (rng.random((*shape[:-1], 1)) < 0.9)
    if element == "i1":
        return seen
    return np.where(seen, rng.normal(size=shape), -np.inf).astype(reference.DTYPES[element])


def attention(
    queries,
    keys,
    depth=32,
    width=None,
    batch=1,
    heads=1,
    kv_heads=None,
    element="f16",
    mask=None,
    mask_element="i1",
    causal=False,
    scale=None,
    clauses="",
    dynamic="",
):
    """`mask` spells its axes from `b`, `h`, `q`, `k` and `1`. `dynamic` has the letters of the
    sizes that are written as `?`, where `g` is the KV heads."""
    sizes = {"b": batch, "h": heads, "g": kv_heads or heads, "q": queries, "k": keys, "1": 1}
    sizes |= {"d": depth, "w": width or depth}
    rng = np.random.default_rng(list(sizes.values()))

    def shape(axes):
        return [sizes[axis] for axis in axes]

    def type_of(axes, element=element):
        return tensor([None if axis in dynamic else sizes[axis] for axis in axes], element)

    operands = {"q": "bhqd", "k": "bgkd", "v": "bgkw"}
    types = {name: type_of(axes) for name, axes in operands.items()}
    # Scores that spread widely give a few keys most of the weight, so that no error averages out.
    arguments = [
        (rng.normal(size=shape(axes)) * spread).astype(reference.DTYPES[element])
        for axes, spread in zip(operands.values(), (3, 1, 1))
    ]
    if mask is not None:
        types["mask"] = type_of(mask, mask_element)
        arguments.append(_mask(rng, shape(mask), mask_element))
    words = ["causal"] * causal + [f"scale {scale}"] * (scale is not None) + [clauses]
    step = "o", "attention", list(types), " ".join(words), type_of("bhqw")
    expected = attend(*arguments, causal=causal, scale=scale)
    return Case(function(types, step), arguments, expected, rtol=RTOL[element])
