"""What the vector unit should give, a lane at a time. Nothing here uses the project's code."""

import math
from fractions import Fraction

import ml_dtypes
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
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "leaky_relu": lambda x, slope: np.where(x >= 0, x, x * slope),
    "not": np.invert,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
}
APPROXIMATE = ("exp", "ln", "rsqrt")


def random_bits(rng, count, dtype):
    """Any bit patterns, with each special value of a float several times among them."""
    values = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype).copy()
    if np.dtype(dtype).kind not in "iu":
        special = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1], dtype)
        values[rng.integers(0, count, count // 8)] = rng.choice(special, count // 8)
    return values


def exactly(name, *operands):
    """In f64 or i64, which is exact or rounds far below any narrower type."""
    wide = np.int64 if operands[0].dtype.kind in "iu" else np.float64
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


def _whole(x, mode):
    lower = math.floor(abs(x))
    size = {
        "rint": round(abs(x)),
        "round": math.floor(abs(x) + Fraction(1, 2)),
        "trunc": lower,
        "floor": abs(math.floor(x)),
        "ceil": abs(math.ceil(x)),
        "odd": lower | (lower != abs(x)),
    }[mode]
    return -size if x < 0 else size


def cast_number(x, dtype, mode, is_whole=False):
    """One Python number, in exact arithmetic. `dtype` may be ml_dtypes.int4."""
    if "int" in np.dtype(dtype).name:
        limits = ml_dtypes.iinfo(dtype)
        return 0 if x != x else _whole(Fraction(min(max(x, limits.min), limits.max)), mode)
    if not math.isfinite(x) or x == 0:
        return x + 0.0 if is_whole else x
    if is_whole:
        return float(_whole(Fraction(x), mode))
    info = ml_dtypes.finfo(dtype)
    # Every denominator here is a power of two.
    numerator, denominator = abs(x).as_integer_ratio()
    exponent = numerator.bit_length() - denominator.bit_length() + 1
    unit = Fraction(2) ** (max(exponent - 1, info.minexp) - info.nmant)
    size = float(abs(_whole(Fraction(x) / unit, mode) * unit))
    if size > float(info.max):
        goes_away = mode in ("rint", "round", "ceil" if x > 0 else "floor")
        size = math.inf if goes_away else float(info.max)
    return math.copysign(size, x)


def numbers(array):
    with np.errstate(invalid="ignore"):
        return array.astype(np.float64).tolist() if "float" in array.dtype.name else array.tolist()


def saturated(exact, dtype):
    limits = (ml_dtypes.finfo if "float" in np.dtype(dtype).name else np.iinfo)(dtype)
    return np.clip(np.nan_to_num(exact), float(limits.min), float(limits.max)).astype(dtype)


def packed_nibbles(values):
    values = np.asarray(values).astype(np.uint8)
    return values[::2] & 15 | values[1::2] << 4
