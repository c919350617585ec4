"""f16 and bf16, which are held as 16-bit integers, to and from f32 with no library call.

bf16 is the upper half of an f32. A normal f16 needs its fields moved and its exponent rebiased:

    1.5 as f16    0 01111    1000000000       exponent 15
    << 13         0 00001111 1000000000 0...
    + (112 << 23) 0 01111111 1000000000 0...  exponent 127: 1.5 as f32

Subnormals are aligned by an f32 addition or subtraction, which also does the rounding.
"""

from __future__ import annotations

from xdsl.dialects.builtin import BFloat16Type, Float16Type
from xdsl.ir import Attribute

from ascend_dialect.runtime.native.cpu import Cpu
from ascend_dialect.runtime.native.writer import FLOAT, HALF, I16, I32, Value, Writer

_INFINITY = 0x7F800000
_REBIAS = (127 - 15) << 23
_SMALLEST_NORMAL = _REBIAS + (1 << 23)
"""The bits of 2^-14 as an f32."""
_ONE_HALF = 126 << 23


def widen(w: Writer, x: Value, element: Attribute, cpu: Cpu) -> Value:
    """`x` in a type that every CPU computes in."""
    if isinstance(element, BFloat16Type):
        return w.cast("bitcast", w.binary("shl", w.cast("zext", x, I32), 16), FLOAT)
    if not isinstance(element, Float16Type):
        return x
    if cpu.converts_f16:
        return w.cast("fpext", w.cast("bitcast", x, HALF), FLOAT)
    bits = w.cast("zext", x, I32)
    magnitude = w.binary("shl", w.binary("and", bits, 0x7FFF), 13)
    subnormal = _with_bits(
        w, "fsub", w.binary("add", magnitude, _SMALLEST_NORMAL), _SMALLEST_NORMAL
    )
    wide = w.select(
        w.compare("slt", magnitude, 0x7C00 << 13),
        w.select(
            w.compare("slt", magnitude, 1 << 23), subnormal, w.binary("add", magnitude, _REBIAS)
        ),
        w.binary("or", magnitude, _INFINITY),
    )
    sign = w.binary("shl", w.binary("and", bits, 0x8000), 16)
    return w.cast("bitcast", w.binary("or", wide, sign), FLOAT)


def narrow(w: Writer, x: Value, element: Attribute, cpu: Cpu) -> Value:
    """The inverse of `widen`, rounding to nearest even."""
    if not isinstance(element, Float16Type | BFloat16Type):
        return x
    if isinstance(element, Float16Type) and cpu.converts_f16:
        return w.cast("bitcast", w.cast("fptrunc", x, HALF), I16)
    bits, is_nan = w.cast("bitcast", x, I32), w.compare("uno", x, x, "fcmp")
    upper = w.binary("lshr", bits, 16)
    if isinstance(element, BFloat16Type):
        quiet = w.binary("or", upper, 0x40)
        return w.cast("trunc", w.select(is_nan, quiet, _rounded_shift(w, bits, 16)), I16)
    magnitude, constant = w.binary("and", bits, 0x7FFFFFFF), bits.type.constant
    # The ulp of 0.5 is 2^-24, as is that of a subnormal f16, so adding 0.5 rounds to it.
    subnormal = w.binary("sub", _with_bits(w, "fadd", magnitude, _ONE_HALF), _ONE_HALF)
    normal = _rounded_shift(w, w.binary("sub", magnitude, _REBIAS), 13)
    result = w.select(
        w.compare("slt", magnitude, (127 + 16) << 23),
        w.select(w.compare("slt", magnitude, _SMALLEST_NORMAL), subnormal, normal),
        w.select(is_nan, constant(0x7E00), constant(0x7C00)),
    )
    return w.cast("trunc", w.binary("or", result, w.binary("and", upper, 0x8000)), I16)


def _with_bits(w: Writer, operation: str, x: Value, y: int) -> Value:
    """An f32 operation on the bits of its operands."""
    left, right = (w.cast("bitcast", v, FLOAT) for v in (x, x.type.constant(y)))
    return w.cast("bitcast", w.binary(operation, left, right), I32)


def _rounded_shift(w: Writer, x: Value, bits: int) -> Value:
    """`x >> bits`, rounded to nearest even."""
    is_odd = w.binary("and", w.binary("lshr", x, bits), 1)
    return w.binary("lshr", w.binary("add", w.binary("add", x, (1 << bits - 1) - 1), is_odd), bits)
