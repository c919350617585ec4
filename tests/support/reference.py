"""What the operators should give, in plain NumPy. Nothing here uses the project's layout code."""

import math

import ml_dtypes
import numpy as np

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "i1": np.bool_,
    **{f"i{bits}": np.dtype(f"int{bits}").type for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": np.dtype(f"uint{bits}").type for bits in (8, 16, 32, 64)},
}
# From [row block, row, column block, column] to the physical order.
_AXES = {"NZ": (2, 0, 1, 3), "ZN": (0, 2, 3, 1), "ZZ": (0, 2, 1, 3), "NN": (2, 0, 3, 1)}


def random(rng, shape, element):
    dtype = DTYPES[element]
    if element == "i1":
        return rng.random(shape) < 0.5
    if "f" in element:
        return np.asarray(rng.uniform(-2, 2, shape)).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def order_and_block(layout, dtype):
    """Of a blocked layout such as `NZ` or `ZZ, 3x5`."""
    order, _, block = layout.partition(", ")
    c0 = 32 // np.dtype(dtype).itemsize
    default = (16, c0) if order in ("NZ", "ZZ") else (c0, 16)
    return order, tuple(map(int, block.split("x"))) if block else default


def blocked(x, layout, padding=0):
    """The physical array of `x`."""
    order, (r, c) = order_and_block(layout, x.dtype)
    *batch, rows, columns = x.shape
    down, across = -(-rows // r), -(-columns // c)
    padded = np.full((*batch, down * r, across * c), padding, x.dtype)
    padded[..., :rows, :columns] = x
    axes = [*range(len(batch)), *(len(batch) + axis for axis in _AXES[order])]
    return np.ascontiguousarray(padded.reshape(*batch, down, r, across, c).transpose(axes))


def matmul(a, b):
    """In full precision."""
    wide = np.int64 if a.dtype == np.int8 else np.float64
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(wide)


def dequant(acc, scale, per_token):
    with np.errstate(over="ignore"):
        scaled = acc.astype(np.float32) * scale.astype(np.float32)
        return (scaled * per_token.astype(np.float32)[:, None]).astype(scale.dtype)


def transpose_operand(heads, scenario):
    """The operand of scenarios 1-6 that holds `heads`, which is [B, N, S, H/N]."""
    return _merged(heads) if scenario.endswith("WITH_N") else heads


def transpose_result(heads, scenario):
    if scenario.endswith("0213"):
        return heads.transpose(0, 2, 1, 3)
    return heads if scenario.endswith("WITH_N") else _merged(heads)


def _merged(heads):
    b, n, s, d = heads.shape
    return heads.transpose(0, 2, 1, 3).reshape(b, s, n * d)


def softmax(x):
    """In full precision."""
    wide = x.astype(np.float64)
    powers = np.exp(wide - wide.max(-1, keepdims=True, initial=-np.inf))
    return powers / powers.sum(-1, keepdims=True)


def attention(q, k, v, mask=None, causal=False, scale=None):
    """In full precision."""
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
        weights[sees] = softmax(scores[sees])
    return weights @ v


def erf(x):
    """In full precision."""
    return np.vectorize(math.erf, otypes=[np.float64])(x.astype(np.float64))


def gelu(x):
    return x / 2 * (1 + erf(x / np.sqrt(2)))


def rms_norm(x, gamma, eps):
    """In full precision."""
    wide = x.astype(np.float64)
    return wide / np.sqrt((wide**2).mean(-1, keepdims=True) + eps) * gamma.astype(np.float64)


def layer_norm(x, gamma, beta, eps):
    wide = x.astype(np.float64)
    return rms_norm(wide - wide.mean(-1, keepdims=True), gamma, eps) + beta.astype(np.float64)
