"""Fixpipe's conversions, and the 64-bit word that those which quantise take.

    bits    13-31                            32-35        36          37-45    46
    hold    the scale, as the top of an f32  a shift - 1  shift on    offset   i8, and not ui8

The fields are those of the vendor's API reference, and the order of the roundings is that of the
script that checks its Fixpipe sample.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from ascend_dialect.core.elements import BF16, ELEMENTS, F16, F32, I8, I32, Element
from ascend_dialect.core.lanes import Lanes
from ascend_dialect.hardware.functions import Function

_BYTES = (I8, ELEMENTS["ui8"])
_ROUNDER = 1.5 * 2**23
"""An f32 whose last bit is worth 1, so that adding it rounds to a whole number."""


@dataclass(frozen=True)
class Conversion:
    source: Element
    results: tuple[Element, ...]
    is_scaled: bool = False
    is_per_column: bool = False


CONVERSIONS = {
    "F322F16": Conversion(F32, (F16,)),
    "F322BF16": Conversion(F32, (BF16,)),
    "DEQF16": Conversion(I32, (F16,), is_scaled=True),
    "VDEQF16": Conversion(I32, (F16,), is_scaled=True, is_per_column=True),
    "QF322B8_PRE": Conversion(F32, _BYTES, is_scaled=True),
    "VQF322B8_PRE": Conversion(F32, _BYTES, is_scaled=True, is_per_column=True),
    "REQ8": Conversion(I32, _BYTES, is_scaled=True),
    "VREQ8": Conversion(I32, _BYTES, is_scaled=True, is_per_column=True),
}
"""By their names in Ascend C's `QuantMode_t`."""


def _bits(high: Lanes, first: int, count: int) -> Lanes:
    """Some bits of a word, from its upper half."""
    return high >> first - 32 & (1 << count) - 1


def _shifted(x: Lanes, high: Lanes) -> Lanes:
    narrow = (x >> _bits(high, 32, 4) + 1).clamp(-(1 << 15), (1 << 15) - 1)
    return _bits(high, 36, 1).equal(1).select(narrow, x)


def _as_byte(x: Lanes, high: Lanes) -> Lanes:
    """An i32 in the range of i8 or of ui8. NaN counts as 0."""
    clamped = x.equal(x).select(x.clamp(-256, 255), 0)
    whole = (clamped + _ROUNDER).bits - F32.encode(_ROUNDER)
    offset = (_bits(high, 37, 9) ^ 256) - 256
    lowest = _bits(high, 46, 1) * -128
    return (whole + offset).maximum(lowest).minimum(lowest + 255)


@cache
def quantiser(result: Element, *, relu: bool, shifts: bool, saturates: bool) -> Function:
    """The function of a value in L0C and a word. With `shifts`, it heeds bits 32 to 36."""

    def meaning(src: Lanes, word: Lanes) -> Lanes:
        scale, high = (word.to(I32) & -1 << 13).bitcast(F32), (word >> 32).to(I32)
        x = (_shifted(src, high) if shifts and src.element == I32 else src).to(F32)
        scaled = x * (x.less(0).select(scale.constant(0), scale) if relu else scale)
        return scaled if result.is_float else _as_byte(scaled, high)

    formula = "src * scale" if result.is_float else "round(src * scale) + offset"
    return Function("quantise", "", formula, meaning, saturates=saturates and result.is_float)
