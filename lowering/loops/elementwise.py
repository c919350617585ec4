"""What a step computes, on vectors.

xDSL has no vector form of `cmpf`, `select` or `sitofp`, so those are done with integer arithmetic.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from xdsl.dialects import arith, vector
from xdsl.ir import SSAValue

from ascend_dialect.core.elements import BF16, F16, F32, I32, Element
from ascend_dialect.core.index import Index
from ascend_dialect.lowering.loops.builder import Builder, lanes_of, vector_of
from ascend_dialect.lowering.loops.nests import VectorBody

_ARITHMETIC = {
    "add": (arith.AddiOp, arith.AddfOp),
    "sub": (arith.SubiOp, arith.SubfOp),
    "mul": (arith.MuliOp, arith.MulfOp),
}
_LARGEST = {F16: 65504.0, BF16: (2 - 2.0**-7) * 2.0**127}
_ROUND_BITS, _ROUND = 0x4B400000, 1.5 * 2**23
"""An f32 whose last bit is worth 1: adding a small integer to its bits adds it to its value."""


def arithmetic(name: str, element: Element) -> VectorBody:
    def function(emit: Builder, lanes: int, sources: Sequence[SSAValue]) -> SSAValue:
        return emit.value(_ARITHMETIC[name][element.is_float](sources[0], sources[1]))

    return function


def filling(bits: Index, element: Element) -> VectorBody:
    return lambda emit, lanes, _: emit.broadcast(emit.low_bits(bits, element), lanes)


def conversion(source: Element, target: Element, modes: Collection[str] = ()) -> VectorBody:
    def function(emit: Builder, lanes: int, sources: Sequence[SSAValue]) -> SSAValue:
        (value,) = sources
        if target == I32:
            return emit.value(arith.MaxSIOp(value, emit.splat(0, I32, lanes)))
        if source == I32:
            value = _integers_as_f32(emit, value)
        elif source != F32:
            value = emit.value(arith.ExtFOp(value, vector_of(F32, lanes)))
        if "relu" in modes:
            value = emit.value(arith.MaximumfOp(value, emit.splat(0, F32, lanes)))
        if "saturate" in modes and target.size < source.size:
            value = _saturated(emit, value, _LARGEST[target])
        return (
            value if target == F32 else emit.value(arith.TruncFOp(value, vector_of(target, lanes)))
        )

    return function


def _integers_as_f32(emit: Builder, value: SSAValue) -> SSAValue:
    """Each half converts exactly, so only their sum is rounded."""
    lanes = lanes_of(value)
    bits, round = emit.splat(_ROUND_BITS, I32, lanes), emit.splat(_ROUND, F32, lanes)

    def exactly(half: SSAValue) -> SSAValue:
        shifted = emit.bitcast(emit.value(arith.AddiOp(half, bits)), F32)
        return emit.value(arith.SubfOp(shifted, round))

    high = exactly(emit.value(arith.ShRSIOp(value, emit.splat(16, I32, lanes))))
    low = exactly(emit.value(arith.AndIOp(value, emit.splat(0xFFFF, I32, lanes))))
    return emit.value(vector.FMAOp(high, emit.splat(1 << 16, F32, lanes), low))


def _saturated(emit: Builder, value: SSAValue, largest: float) -> SSAValue:
    lanes, bits = lanes_of(value), emit.bitcast(value, I32)
    magnitude = emit.value(arith.AndIOp(bits, emit.splat(0x7FFFFFFF, I32, lanes)))
    # Negative unless the magnitude is a NaN's.
    below_nan = emit.value(arith.SubiOp(magnitude, emit.splat(0x7F800001, I32, lanes)))
    is_number = emit.value(arith.ShRSIOp(below_nan, emit.splat(31, I32, lanes)))
    value = emit.bitcast(emit.value(arith.AndIOp(bits, is_number)), F32)
    value = emit.value(arith.MinimumfOp(value, emit.splat(largest, F32, lanes)))
    return emit.value(arith.MaximumfOp(value, emit.splat(-largest, F32, lanes)))
