"""Conversions between number types, in each of the hardware's rounding modes.

A magnitude that does not fit lies between two that do. Each conversion finds the lower of them and
what was dropped, and the mode then says whether to take the upper. Casts to integers clamp, and
turn NaN into 0.
"""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple, TypeVar

from ascend_dialect.core.elements import ELEMENTS, F32, I4, I8, I32, Element
from ascend_dialect.core.lanes import Lanes

L = TypeVar("L", bound=Lanes)

MANTISSA_BITS, EXPONENT_BIAS = 23, 127
ROUNDER = 1.5 * 2**MANTISSA_BITS
"""An f32 whose last bit is worth 1: adding it rounds a small number to an integer, in low bits."""


class Rounding(Enum):
    RINT = "rint"
    """To nearest, with ties to even."""
    FLOOR = "floor"
    CEIL = "ceil"
    ROUND = "round"
    """To nearest, with ties away from zero."""
    TRUNC = "trunc"
    ODD = "odd"
    """Toward zero, and then the last bit is set if anything was dropped."""


class _Dropped(NamedTuple):
    """Conditions on what rounding toward zero drops, against a unit in the last place."""

    is_any: Lanes
    is_half: Lanes
    is_over_half: Lanes

    def rounds_away(self, mode: Rounding, is_negative: Lanes, is_odd: Lanes) -> Lanes:
        match mode:
            case Rounding.RINT:
                return self.is_over_half | self.is_half & is_odd
            case Rounding.ROUND:
                return self.is_over_half | self.is_half
            case Rounding.FLOOR:
                return self.is_any & is_negative
            case Rounding.CEIL:
                return self.is_any & ~is_negative
            case Rounding.ODD:
                return self.is_any & ~is_odd
            case Rounding.TRUNC:
                return self.is_any.constant(0)


def power_of_two(exponent: L) -> L:
    """From an i32 to a normal f32."""
    return ((exponent + EXPONENT_BIAS) << MANTISSA_BITS).bitcast(F32)


def with_sign_of(magnitude: L, x: L) -> L:
    return (magnitude.bits | x.bits & int(x.element.bits.least)).bitcast(x.element)


def whole(x: Lanes, mode: Rounding) -> Lanes:
    """A float rounded to a whole number, in its own type."""
    # From here on, floats have no fraction.
    limit = 2.0 ** (MANTISSA_BITS if x.element == F32 else 52)
    size = abs(x)
    nearest = size + limit - limit
    if mode is not Rounding.RINT:
        lower = size.less(nearest).select(nearest - 1, nearest)
        rest = size - lower
        dropped = _Dropped(~rest.equal(0), rest.equal(0.5), rest.constant(0.5).less(rest))
        is_odd = ((lower + limit).bits & 1).equal(1)
        nearest = dropped.rounds_away(mode, x.less(0), is_odd).select(lower + 1, lower)
    return size.less(limit).select(with_sign_of(nearest, x), x)


def saturated(x: L, result: Element) -> L:
    """Within the range of `result`, with 0 for NaN."""
    clamped = x.clamp(result.least, result.largest)
    return x.equal(x).select(clamped, 0) if x.element.is_float else clamped


def _narrow_float(x: Lanes, result: Element, mode: Rounding) -> Lanes:
    """From f32 to a 16-bit float, whose bits count up with its magnitude."""
    nearest = x.to(result)
    if mode is Rounding.RINT:
        return nearest

    def value(bits: Lanes) -> Lanes:
        return abs(bits.to(result.bits).bitcast(result).to(F32))

    size, bits = abs(x), nearest.bits.to(I32)
    went_up = size.less(value(bits))
    lower = bits + went_up
    is_any = value(lower).less(size)
    is_half = is_any & (size - value(lower)).equal(value(lower + 1) - size)
    dropped = _Dropped(is_any, is_half, went_up & ~is_half)
    away = dropped.rounds_away(mode, x.less(0), (lower & 1).equal(1))
    return (lower - away).to(result.bits).bitcast(result)


def _float_to_integer(x: Lanes, result: Element, mode: Rounding) -> Lanes:
    if result.size <= 2:
        # The bounds are whole, so it makes no difference that they come first.
        return (whole(saturated(x, result), mode) + ROUNDER).bits - F32.encode(ROUNDER)
    bits, top = whole(x, mode).bits, result.width - 1
    exponent = ((bits >> MANTISSA_BITS & 0xFF) - (EXPONENT_BIAS + MANTISSA_BITS)).to(result)
    mantissa = (bits & (1 << MANTISSA_BITS) - 1 | 1 << MANTISSA_BITS).to(result)
    size = mantissa << exponent.clamp(0, top) >> (exponent * -1).clamp(0, top)
    is_negative = x.less(0)
    bound = is_negative.select(size.constant(result.least), result.largest)
    value = abs(x).less(2.0**top).select(is_negative.select(size * -1, size), bound)
    return x.equal(x).select(value, 0)


def _integer_to_f32(x: Lanes, mode: Rounding) -> Lanes:
    if x.element.size <= 2 or (x.element == I32 and mode is Rounding.RINT):
        return x.to(F32)
    is_negative = x.less(0)
    size = is_negative.select(x * -1, x).bitcast(ELEMENTS[f"u{x.element}"])
    # A binary search for the number of bits that the mantissa has no room for.
    excess, shift = size >> MANTISSA_BITS + 1, size.constant(0)
    for step in (32, 16, 8, 4, 2, 1, 1):
        if step < x.element.width:
            taken = (excess >> step - 1).equal(0).select(size.constant(0), step)
            excess, shift = excess >> taken, shift + taken
    lower, unit = size >> shift, size.constant(1) << shift
    twice = (size & unit - 1) << 1
    dropped = _Dropped(~twice.equal(0), twice.equal(unit), unit.less(twice))
    away = dropped.rounds_away(mode, is_negative, (lower & 1).equal(1))
    value = (lower.bits - away).to(I32).to(F32) * power_of_two(shift.to(I32))
    return is_negative.select(value * -1, value)


def converted(x: Lanes, result: Element, mode: Rounding, saturates: bool = False) -> Lanes:
    """From an f32 or an integer. An i4 is given in an i8, and f32 to f32 rounds to a whole number.

    With `saturates`, a 16-bit float is never infinite or NaN.
    """
    if not result.is_float:
        if x.element.is_float:
            x = _float_to_integer(x, result, mode)
        elif result.size < x.element.size:
            x = saturated(x, result)
        return x.to(I8 if result == I4 else result)
    if result == F32:
        return whole(x, mode) + 0 if x.element == F32 else _integer_to_f32(x, mode)
    wide = x.to(F32)
    return _narrow_float(saturated(wide, result) if saturates else wide, result, mode)
