"""The `arith` and `math` functions on floats that the chip lacks, from those that it has."""

# The rows are lambdas, whose parameters cannot be annotated.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ascend_dialect.core.elements import F32
from ascend_dialect.hardware.functions import CORRECTLY_ROUNDED
from ascend_dialect.hardware.rounding import Rounding
from ascend_dialect.ops.operators.terms import Term

_LONGEST_PRODUCT = 16
"""A constant whole exponent up to this is multiplied out."""
ERF_AS_TANH = (
    *(1.12837927, 0.102769056, -1.91830689e-4, -6.19784748e-4),
    *(8.76373578e-5, -5.66848015e-6, 1.41852461e-7),
)
"""p, for erf(x) = tanh(x p(x^2)). It minimises the largest relative error of erf up to 4.2, which
is 1e-7. Beyond that x p(x^2) only grows, and both sides round to 1."""


@dataclass(frozen=True)
class Composition:
    formula: Callable[..., Term]
    error: float = 0
    """The most that a normal f32 result is off, in units in its last place."""


def polynomial(x: Term, coefficients: Sequence[float]) -> Term:
    """By Horner's rule. The constant term comes first."""
    *lower, highest = coefficients
    total = x.constant(highest)
    for coefficient in reversed(lower):
        total = x * total + coefficient
    return total


def _expm1(x: Term) -> Term:
    """Near 0, where `exp(x) - 1` cancels, a Taylor series takes over."""
    series = x * polynomial(x, [1 / math.factorial(power) for power in range(1, 9)])
    return (abs(x) < 0.5).select(series, x.exp() - 1)


def _log1p(x: Term) -> Term:
    """Kahan's correction for the rounding of 1 + x. Where that sum is 1 or infinite, so is x."""
    total = x + 1
    corrected = total.ln() * (x / (total - 1))
    return (total.equal(1) | total.equal(math.inf)).select(x, corrected)


def _tanh(x: Term) -> Term:
    # Beyond 10 the result is 1, and exp would overflow.
    growth = _expm1(x.apply("min", 10) * 2)
    return growth / (growth + 2)


def _erf(x: Term) -> Term:
    return _tanh(x * polynomial(x * x, ERF_AS_TANH))


def whole_exponent(number: float | None) -> int | None:
    """A constant exponent, if it is one that `math.powf` multiplies out."""
    is_whole = number is not None and abs(number) <= _LONGEST_PRODUCT and number % 1 == 0
    return int(number or 0) if is_whole else None


def _whole_power(x: Term, exponent: int) -> Term:
    if exponent < 0:
        return _whole_power(1 / x, -exponent)
    if exponent < 2:
        return x if exponent else x.constant(1)
    even = _whole_power(x * x, exponent // 2)
    return even * x if exponent % 2 else even


def _power(x: Term, y: Term) -> Term:
    """`e^(y ln |x|)`, with the sign and the special cases of C's `pow`."""
    if (exponent := whole_exponent(y.number)) is not None:
        return _whole_power(x, exponent)
    if x.number is not None and 0 < x.number < math.inf and x.number != 1:
        return (y * math.log(x.number)).exp()
    size = (abs(x).equal(1) | y.equal(0)).select(1, (y * abs(x).ln()).exp())
    half = y * 0.5
    is_whole, is_even = (z.to(F32, Rounding.FLOOR).equal(z) for z in (y, half))
    signed = (_is_negative(x) & is_whole & ~is_even).select(-size, size)
    return ((x < 0) & (x > -math.inf) & ~is_whole).select(math.nan, signed)


def _is_negative(x: Term) -> Term:
    """True for -0, whose reciprocal is minus infinity."""
    return x + 1 / x < 0


def _ignoring_nan(name: str) -> Callable[[Term, Term], Term]:
    return lambda x, y: x.equal(x).select(y.equal(y).select(x.apply(name, y), x), y)


COMPOSITIONS = {
    "arith.negf": Composition(lambda x: -x),
    "arith.maxnumf": Composition(_ignoring_nan("max")),
    "arith.minnumf": Composition(_ignoring_nan("min")),
    "math.copysign": Composition(lambda x, y: _is_negative(y).select(-abs(x), abs(x))),
    "math.floor": Composition(lambda x: x.to(F32, Rounding.FLOOR)),
    "math.ceil": Composition(lambda x: x.to(F32, Rounding.CEIL)),
    "math.trunc": Composition(lambda x: x.to(F32, Rounding.TRUNC)),
    "math.round": Composition(lambda x: x.to(F32, Rounding.ROUND)),
    "math.roundeven": Composition(lambda x: x.to(F32, Rounding.RINT)),
    "math.fma": Composition(lambda x, y, z: x * y + z, 2 * CORRECTLY_ROUNDED),
    # The chip's own Rsqrt misses the vendor's bar for accuracy.
    "math.rsqrt": Composition(lambda x: 1 / x.apply("sqrt"), 1.5),
    "math.expm1": Composition(_expm1, 4),
    "math.log1p": Composition(_log1p, 4),
    "math.log2": Composition(lambda x: x.ln() * (1 / math.log(2)), 3),
    "math.log10": Composition(lambda x: x.ln() * (1 / math.log(10)), 3),
    "math.tanh": Composition(_tanh, 4),
    "math.erf": Composition(_erf, 6),
    # These two round the argument of exp, so their error grows with the result's exponent.
    "math.exp2": Composition(lambda x: (x * math.log(2)).exp(), 70),
    "math.powf": Composition(_power, 250),
}
