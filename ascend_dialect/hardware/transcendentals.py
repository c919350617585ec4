"""Transcendental functions on f32, by range reduction and a polynomial.

The vendor publishes neither its algorithms nor their errors, so these are our own, and the chip's
last bits will differ. They use only `Lanes`, so both engines give the same bits, with no libm.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from ascend_dialect.core.elements import F32
from ascend_dialect.core.lanes import Lanes
from ascend_dialect.hardware.rounding import EXPONENT_BIAS, MANTISSA_BITS, ROUNDER, power_of_two

# Cody and Waite's split: the first part is short enough that its multiples are exact.
_LN2_HIGH = round(math.log(2) * 2**15) / 2**15
_LN2_LOW = math.log(2) - _LN2_HIGH


def polynomial(x: Lanes, coefficients: Sequence[float]) -> Lanes:
    """By Horner's rule. The constant term comes first."""
    *lower, second, first = coefficients
    total = x * first + second
    for coefficient in reversed(lower):
        total = total * x + coefficient
    return total


def exp(x: Lanes) -> Lanes:
    """`2^n * e^r`, where `x = n ln 2 + r` and `|r| <= ln 2 / 2`."""
    # Beyond these bounds the result is 0 or infinite.
    x = x.clamp(-104, 89)
    rounded = x * math.log2(math.e) + ROUNDER
    n = rounded - ROUNDER
    r = x - n * _LN2_HIGH - n * _LN2_LOW
    tail = polynomial(r, [1 / math.factorial(power) for power in range(2, 8)])
    # 2^n may not be an f32, so it is applied in two halves.
    exponent = rounded.bits - F32.encode(ROUNDER)
    half = exponent >> 1
    return (tail * r * r + r + 1) * power_of_two(half) * power_of_two(exponent - half)


def ln(x: Lanes) -> Lanes:
    """`n ln 2 + ln m`, where `x = 2^n * m` and m is within a factor of sqrt 2 of 1."""
    is_subnormal = x.less(2.0 ** (1 - EXPONENT_BIAS))
    bits = is_subnormal.select(x * 2.0**MANTISSA_BITS, x).bits
    exponent = (bits - F32.encode(math.sqrt(0.5))) >> MANTISSA_BITS
    f = (bits - (exponent << MANTISSA_BITS)).bitcast(F32) - 1
    n = (exponent - (is_subnormal & MANTISSA_BITS)).to(F32)
    # ln(1 + f) = 2 atanh(s) = 2s + 2s^3/3 + ..., and 2s = f - sf keeps the leading term exact.
    s = f / (f + 2)
    square = s * s
    tail = square * polynomial(square, [2 / power for power in (3, 5, 7, 9)])
    result = n * _LN2_HIGH + (f - (s * (f - tail) - n * _LN2_LOW))
    # The square root has the same special values, except at zero.
    special = x.equal(0).select(x.constant(-math.inf), x.sqrt())
    return (x.constant(0).less(x) & x.less(math.inf)).select(result, special)
