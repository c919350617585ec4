"""What the vector unit should give, a lane at a time. Nothing here uses the project's code."""

import numpy as np

FUNCTIONS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "adds": np.add,
    "muls": np.multiply,
    "maxs": np.maximum,
    "mins": np.minimum,
    "relu": lambda x: np.maximum(x, 0),
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "ln": np.log,
}
APPROXIMATE = ("exp", "ln")


def random_bits(rng, count, dtype):
    """Any bit patterns, with each special value of a float several times among them."""
    values = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype).copy()
    if np.dtype(dtype).kind not in "iu":
        special = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1], dtype)
        values[rng.integers(0, count, count // 8)] = rng.choice(special, count // 8)
    return values


def exactly(name, *operands):
    """In f64 or i64, which is exact or rounds far below any narrower type."""
    wide = np.int64 if operands[0].dtype.kind == "i" else np.float64
    with np.errstate(all="ignore"):
        return FUNCTIONS[name](*(x.astype(wide) for x in operands))


def rounded(values, dtype):
    with np.errstate(all="ignore"):
        return values.astype(dtype)


def lanes(dtype, count, repeat=1, stride=0, block_stride=1):
    """The position of each lane of each repeat."""
    c0 = 32 // np.dtype(dtype).itemsize
    return np.array(
        [
            [c0 * (t * stride + e // c0 * block_stride) + e % c0 for e in range(count)]
            for t in range(repeat)
        ],
        int,
    )


def tree(function, values):
    """A balanced tree over neighbours, in the values' own type."""
    if len(values) == 1:
        return values[0]
    half = 1 << (len(values) - 1).bit_length() - 1
    with np.errstate(all="ignore"):
        return function(tree(function, values[:half]), tree(function, values[half:]))


def units_off(got, exact):
    """The largest error, in units in the last place of `got`'s type."""
    nearest = rounded(exact, got.dtype)
    is_finite = np.isfinite(nearest)
    np.testing.assert_array_equal(got[~is_finite], nearest[~is_finite])
    with np.errstate(all="ignore"):
        unit = np.spacing(abs(nearest[is_finite])).astype(np.float64)
    return (abs(got[is_finite] - exact[is_finite]) / unit).max(initial=0)
