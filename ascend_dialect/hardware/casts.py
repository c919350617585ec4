"""The pairs of types that Cast converts between, from the vendor's API reference for Atlas A2."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from ascend_dialect.core.elements import BF16, F16, F32, I4, I8, I16, I32, I64, UI8, Element
from ascend_dialect.core.lanes import Lanes
from ascend_dialect.hardware.functions import CONVERT, Function, dequantised
from ascend_dialect.hardware.quantisation import quantiser
from ascend_dialect.hardware.rounding import Rounding, converted

_NONE: tuple[Rounding, ...] = ()
_FIVE = tuple(mode for mode in Rounding if mode is not Rounding.ODD)

CASTS: dict[Element, dict[Element, tuple[Rounding, ...]]] = {
    F16: {F32: _NONE, I4: _FIVE, I8: _FIVE, UI8: _FIVE, I16: _FIVE, I32: _FIVE},
    BF16: {F32: _NONE, I32: _FIVE},
    F32: {F16: tuple(Rounding), BF16: _FIVE, F32: _FIVE, I16: _FIVE, I32: _FIVE, I64: _FIVE},
    I4: {F16: _NONE},
    I8: {F16: _NONE},
    UI8: {F16: _NONE},
    I16: {F16: _FIVE, F32: _NONE},
    I32: {F16: _NONE, F32: _FIVE, I16: _NONE, I64: _NONE},
    I64: {F32: _FIVE, I32: _NONE},
}
"""By source and result, the modes that may be named. Without one, a cast rounds as RINT."""
SCALED_CAST = I32, F16
"""It multiplies by a scale."""
_AS_HIVM = {(F16, F32), (BF16, F32), (I32, F32), (F32, F16), (F32, BF16)}
"""Those that HIVM's `vcast` does in the same way by default."""


@cache
def cast_function(source: Element, result: Element, mode: Rounding, saturates: bool) -> Function:
    if (source, result) == SCALED_CAST:
        return replace(CONVERT, meaning=dequantised, saturates=saturates, hivm=None)
    if (source, result) in _AS_HIVM and mode is Rounding.RINT:
        return replace(CONVERT, saturates=saturates)

    def meaning(src: Lanes) -> Lanes:
        return converted(src, result, mode, saturates)

    return replace(CONVERT, meaning=meaning, hivm=None)


@cache
def dequant_function(result: Element, has_words: bool) -> Function:
    """CastDequant from i16 to a byte. Its words, and its roundings, are those of Fixpipe."""
    by_word = quantiser(result, relu=False, shifts=False, saturates=False)

    def meaning(src: Lanes, scale: Lanes, offset: Lanes) -> Lanes:
        high = (offset.to(I64) & 0x1FF) << 37 | (result == I8) << 46
        return by_word.meaning(src, scale.bits.to(I64) & 0xFFFFFFFF | high)

    return by_word if has_words else replace(by_word, meaning=meaning)
