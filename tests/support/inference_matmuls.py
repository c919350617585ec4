"""Cases of grouped matmuls, and of matmuls with quantised weights."""

import numpy as np

from support import reference
from support.cases import Case, argument
from support.programs import function, tensor

RTOL = {"f16": 2**-9, "bf16": 2**-6, "f32": 2**-13}


def _type(shape, axes, dynamic, *rest):
    """`axes` names the sizes, and those named in `dynamic` are written as `?`."""
    return tensor([None if axis in dynamic else size for size, axis in zip(shape, axes)], *rest)


def grouped(
    rows,
    n,
    k,
    spare=0,
    element="f16",
    result=None,
    index="i64",
    a="ND",
    b="ND",
    clauses="",
    dynamic="",
):
    """`rows` are those of each group, and `spare` more follow the last."""
    rng, m = np.random.default_rng([*rows, n, k]), sum(rows) + spare
    x, y = reference.random(rng, (m, k), element), reference.random(rng, (len(rows), k, n), element)
    ends = np.cumsum(rows).astype(reference.DTYPES[index])
    expected = np.zeros((m, n), np.int32 if element == "i8" else np.float64)
    for matrix, end, count in zip(y, ends, rows):
        expected[end - count : end] = reference.matmul(x[end - count : end], matrix)
    result = "i32" if element == "i8" else result or element
    types = {
        "a": _type(x.shape, "mk", dynamic, element, a),
        "b": _type(y.shape, "gkn", dynamic, element, b),
        "ends": _type(ends.shape, "g", dynamic, index),
    }
    step = "c", "grouped_mmad", list(types), clauses, _type((m, n), "mn", dynamic, result)
    return Case(function(types, step), [x, argument(y, b), ends], expected, rtol=RTOL.get(result))


def _in_nibbles(weights, axis):
    low, high = (np.take(weights, range(first, weights.shape[axis], 2), axis) for first in (0, 1))
    return (low % 16 + high % 16 * 16).astype(np.uint8).view(np.int8)


def widening(
    m,
    n,
    k,
    bits=8,
    group=None,
    element="f16",
    result=None,
    offsets=False,
    a="ND",
    w="ND",
    batch=(),
    clauses="",
    dynamic="",
):
    """For 4 bits, the axis along which they are packed is rounded up to an even size."""
    if bits == 4:
        n, k = (n + n % 2, k) if w == "ND" else (n, k + k % 2)
    rng, dtype, most = np.random.default_rng([m, n, k]), reference.DTYPES[element], 1 << bits - 1
    x, weights = reference.random(rng, (*batch, m, k), element), rng.integers(-most, most, (k, n))
    shape, axes = ((n,), "n") if group is None else ((-(-k // group), n), "kn")
    tables = {"scales": (rng.uniform(-1, 1, shape) / most).astype(dtype)}
    if offsets:
        tables["offsets"] = rng.uniform(-most / 2, most / 2, shape).astype(dtype)
    scale, offset = (
        table if group is None else table.repeat(group, 0)[:k]
        for table in (tables["scales"], tables.get("offsets", np.zeros(shape)))
    )
    wide = (weights.astype(np.float32) + offset.astype(np.float32)) * scale.astype(np.float32)
    stored = weights.astype(np.int8) if bits == 8 else _in_nibbles(weights, int(w == "ND"))
    leading = "b" * len(batch)
    types = {
        "a": _type(x.shape, f"{leading}mk", dynamic, element, a),
        "w": _type(stored.shape, "kn", dynamic, "i8", w),
        **{name: _type(shape, axes, dynamic, element) for name in tables},
    }
    words = f"{'i4' * (bits == 4)} {f'group {group}' if group else ''} {clauses}"
    type = _type((*batch, m, n), f"{leading}mn", dynamic, result or element)
    return Case(
        function(types, ("c", "widening_mmad", list(types), words, type)),
        [argument(x, a), stored, *tables.values()],
        reference.matmul(x, wide.astype(dtype)),
        rtol=RTOL[result or element],
    )
