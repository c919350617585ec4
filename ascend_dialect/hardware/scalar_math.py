"""What each `math` op computes on the scalar unit, as formulas that need no libm.

The vendor publishes no algorithms, so these are our own. `exp`, `log` and `rsqrt` are those of the
vector unit. The other inexact ones work in f64 and round once, so an f32 is within 0.51 units in
its last place. 16-bit floats are computed in f32.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar, cast

from ascend_dialect.core.elements import ELEMENTS, F32, Element
from ascend_dialect.core.lanes import Lanes
from ascend_dialect.hardware.functions import FUNCTIONS
from ascend_dialect.hardware.rounding import Rounding, whole, with_sign_of
from ascend_dialect.hardware.transcendentals import polynomial

L = TypeVar("L", bound=Lanes)
Formula = Callable[..., Lanes]

_F64 = ELEMENTS["f64"]
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
_ROUNDER = 1.5 * 2**_MANTISSA_BITS
_TWO_OVER_PI = 0xA2F9836E4E441529FC2757D1F534DDC0DB6295993C439041FE5163AB
"""Its first 224 bits."""
_PIECES = [(_TWO_OVER_PI >> 224 - end) % (1 << 28) / 2**end for end in range(28, 225, 28)]
"""They sum to 2 / pi, and are so short that their products with an f32 are exact."""


def _nearest(x: Lanes) -> Lanes:
    return whole(x, Rounding.RINT)


def _exp(x: Lanes) -> Lanes:
    # Beyond these bounds an f32 result is 0 or infinite.
    x = x.clamp(-200, 200)
    rounded = x * math.log2(math.e) + _ROUNDER
    rest = x - (rounded - _ROUNDER) * math.log(2)
    power = ((rounded.bits + _EXPONENT_BIAS) << _MANTISSA_BITS).bitcast(_F64)
    return polynomial(rest, [1 / math.factorial(n) for n in range(13)]) * power


def _log(x: Lanes) -> Lanes:
    """`n ln 2 + 2 atanh((m - 1) / (m + 1))`, where `x = 2^n * m`."""
    exponent = (x.bits - _F64.encode(math.sqrt(0.5))) >> _MANTISSA_BITS
    m = (x.bits - (exponent << _MANTISSA_BITS)).bitcast(_F64)
    n = (exponent + _F64.encode(_ROUNDER)).bitcast(_F64) - _ROUNDER
    s = (m - 1) / (m + 1)
    result = n * math.log(2) + s * polynomial(s * s, [2 / power for power in range(1, 20, 2)])
    special = x.equal(0).select(x.constant(-math.inf), x.sqrt())
    return (x.constant(0).less(x) & x.less(math.inf)).select(result, special)


def _exp2(x: Lanes) -> Lanes:
    return _exp(x * math.log(2))


def _log2(x: Lanes) -> Lanes:
    return _log(x) / math.log(2)


def _tanh(x: Lanes) -> Lanes:
    power = _exp(abs(x) * 2)
    return abs(x).less(2.0**-16).select(x, with_sign_of((power - 1) / (power + 1), x))


def _erf(x: Lanes) -> Lanes:
    """`2x / sqrt(pi) * exp(-x^2)`, times the sum of `(2x^2)^n / (2n + 1)!!`."""
    x = x.clamp(-4, 4)
    series = polynomial(x * x, [2**n / math.prod(range(1, 2 * n + 2, 2)) for n in range(52)])
    return x * (2 / math.sqrt(math.pi)) * _exp(x * x * -1) * series


def _sine(quarter_turns: int, x: Lanes) -> Lanes:
    """Of x plus some quarter turns. Payne and Hanek's reduction holds for every f32."""
    quadrant, rest = x.constant(quarter_turns), x.constant(0)
    for piece in _PIECES:
        product = x * piece
        rest = rest + (product - _nearest(product / 4) * 4)
        turned = _nearest(rest)
        quadrant, rest = quadrant + turned, rest - turned
    angle, bits = rest * (math.pi / 2), (quadrant + _ROUNDER).bits
    cosine, sine = (
        polynomial(angle * angle, [(-1) ** n / math.factorial(2 * n + odd) for n in range(8)])
        for odd in (0, 1)
    )
    value = (bits & 1).equal(0).select(angle * sine, cosine)
    value = (bits & 2).equal(0).select(value, value * -1)
    return value if quarter_turns else x.equal(0).select(x, value)


def _power(x: Lanes, y: Lanes) -> Lanes:
    """With the special cases of C's `pow`."""
    size = abs(x).equal(1).select(y.equal(y).select(x.constant(1), y), _exp(y * _log(abs(x))))
    is_whole = _nearest(y).equal(y)
    is_odd = is_whole & ~_nearest(y / 2).equal(y / 2)
    is_complex = x.less(0) & x.constant(-math.inf).less(x) & ~is_whole
    value = is_complex.select(x.constant(math.nan), is_odd.select(with_sign_of(size, x), size))
    return (x.equal(1) | y.equal(0)).select(x.constant(1), value)


def _fma(x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    """The product is exact. The sum is rounded to odd, so that rounding it again does no harm."""
    product = x * y
    total = product + z
    # Knuth's two-sum.
    taken = total - product
    error = (product - (total - taken)) + (z - taken)
    went_up = (error.bits ^ total.bits).less(0)
    return (
        error.constant(0).less(abs(error)).select((total.bits + went_up | 1).bitcast(_F64), total)
    )


def _in_f64(formula: Formula) -> Formula:
    def widened(*operands: Lanes) -> Lanes:
        return formula(*(x.to(_F64) for x in operands)).to(F32)

    return widened


def _copysign(x: Lanes, y: Lanes) -> Lanes:
    return with_sign_of(abs(x), y)


_ON_ANY_FLOAT: dict[str, Formula] = {
    "math.absf": FUNCTIONS["abs"].meaning,
    "math.copysign": _copysign,
    "math.floor": partial(whole, mode=Rounding.FLOOR),
    "math.ceil": partial(whole, mode=Rounding.CEIL),
    "math.round": partial(whole, mode=Rounding.ROUND),
    "math.roundeven": _nearest,
    "math.trunc": partial(whole, mode=Rounding.TRUNC),
    "math.rsqrt": FUNCTIONS["rsqrt"].meaning,
}
FORMULAS: dict[str, Formula] = {
    **_ON_ANY_FLOAT,
    "math.exp": FUNCTIONS["exp"].meaning,
    "math.log": FUNCTIONS["ln"].meaning,
    "math.exp2": _in_f64(_exp2),
    "math.log2": _in_f64(_log2),
    "math.tanh": _in_f64(_tanh),
    "math.erf": _in_f64(_erf),
    "math.sin": _in_f64(partial(_sine, 0)),
    "math.cos": _in_f64(partial(_sine, 1)),
    "math.powf": _in_f64(_power),
    "math.fma": _in_f64(_fma),
}
"""By the name of the op. `math.sqrt` needs none."""


def has_formula(name: str, element: Element) -> bool:
    return element.is_float and name in (_ON_ANY_FLOAT if element == _F64 else FORMULAS)


def compute(name: str, operands: Sequence[L]) -> L:
    wide = (x if x.element == _F64 else x.to(F32) for x in operands)
    return cast(L, FORMULAS[name](*wide)).to(operands[0].element)
