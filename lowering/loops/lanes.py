"""`Lanes` as `vector` values: how the loops stage computes the table of functions.

xDSL's comparisons, `select` and integer conversions take only scalars, so here they are spelt with
integer arithmetic and shuffles.
"""

# A back end combines only with its own kind, which `Self` in the base class cannot say.
# pyright: reportIncompatibleMethodOverride=false

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, final

from xdsl.dialects import arith, math, vector
from xdsl.ir import Operation, SSAValue

from ascend_dialect.core.elements import F32, I32, Element
from ascend_dialect.core.lanes import Comparison, Lanes, Primitive
from ascend_dialect.lowering.loops.builder import Builder, lanes_of, vector_of

_Binary = Callable[[SSAValue, SSAValue], Operation]

_ON_SIGNED: dict[Primitive, _Binary] = {
    "add": arith.AddiOp,
    "sub": arith.SubiOp,
    "mul": arith.MuliOp,
    "max": arith.MaxSIOp,
    "min": arith.MinSIOp,
    "and": arith.AndIOp,
    "or": arith.OrIOp,
    "xor": arith.XOrIOp,
    "shl": arith.ShLIOp,
    "shr": arith.ShRSIOp,
}
_ON_UNSIGNED: dict[Primitive, _Binary] = {
    **_ON_SIGNED,
    "max": arith.MaxUIOp,
    "min": arith.MinUIOp,
    "shr": arith.ShRUIOp,
}
_ON_FLOATS: dict[Primitive, _Binary] = {
    "add": arith.AddfOp,
    "sub": arith.SubfOp,
    "mul": arith.MulfOp,
    "div": arith.DivfOp,
    "max": arith.MaximumfOp,
    "min": arith.MinimumfOp,
}
_ROUNDER = 1.5 * 2**23
"""An f32 whose last bit is worth 1: adding a small integer to its bits adds it to its value."""


@final
@dataclass
class VectorLanes(Lanes):
    emit: Builder
    value: SSAValue
    element: Element

    @property
    def count(self) -> int:
        return lanes_of(self.value)

    def _result(self, op: Operation, element: Element | None = None) -> VectorLanes:
        return VectorLanes(self.emit, self.emit.value(op), element or self.element)

    def constant(self, value: float) -> VectorLanes:
        splat = self.emit.splat(value, self.element, self.count)
        return VectorLanes(self.emit, splat, self.element)

    def combine(self, primitive: Primitive, other: Self) -> VectorLanes:
        on_integers = _ON_UNSIGNED if self.element.is_unsigned else _ON_SIGNED
        kinds = _ON_FLOATS if self.element.is_float else on_integers
        return self._result(kinds[primitive](self.value, other.value))

    def compare(self, comparison: Comparison, other: Self) -> VectorLanes:
        if self.element.is_float and other is self and comparison == "equal":
            return self._is_number()
        if self.element.is_float:
            holds = self._ordered_bits().compare(comparison, other._ordered_bits())
            return holds & self._is_number() & other._is_number()
        if comparison == "equal":
            return ~(self ^ other)._is_nonzero()
        return (self.maximum(other) ^ self)._is_nonzero()

    def _is_negative(self) -> VectorLanes:
        return self.bits >> 8 * self.element.size - 1

    def _is_nonzero(self) -> VectorLanes:
        return (self | self.constant(0) - self)._is_negative()

    def _is_number(self) -> VectorLanes:
        """Only a NaN has a greater magnitude than infinity."""
        return (abs(self).bits - (self.element.encode(float("inf")) + 1))._is_negative()

    def _ordered_bits(self) -> VectorLanes:
        """A float's sign and magnitude in two's complement, which orders them as the floats."""
        sign = self._is_negative()
        return (abs(self).bits ^ sign) - sign

    def choose(self, if_true: Self, if_false: Self) -> VectorLanes:
        condition = self.to(if_true.element.bits)
        return (if_true.bits & condition | if_false.bits & ~condition).bitcast(if_true.element)

    def sqrt(self) -> VectorLanes:
        return self._result(math.SqrtOp(self.value))

    def bitcast(self, element: Element) -> VectorLanes:
        """To a type of another size, this changes the number of lanes."""
        type = vector_of(element, self.count * self.element.size // element.size)
        if type == self.value.type:
            return VectorLanes(self.emit, self.value, element)
        return self._result(vector.BitcastOp(self.value, type), element)

    def shuffled(self, picks: Sequence[int], other: VectorLanes | None = None) -> VectorLanes:
        """The lanes of `other` are numbered after these."""
        value = self.emit.shuffle(self.value, (other or self).value, picks)
        return VectorLanes(self.emit, value, self.element)

    def to(self, element: Element) -> VectorLanes:
        if element == self.element:
            return self
        if not element.is_float:
            return self._resized(element)
        if not self.element.is_float:
            return self._resized(I32)._as_f32()
        kind = arith.ExtFOp if element.size > self.element.size else arith.TruncFOp
        return self._result(kind(self.value, vector_of(element, self.count)), element)

    def _resized(self, element: Element) -> VectorLanes:
        """From one integer type to another. The low part of a lane comes first."""
        old, new, count = self.element.size, element.size, self.count
        if new <= old:
            parts = self.bitcast(element)
            return parts if new == old else parts.shuffled(range(0, parts.count, old // new))
        upper = self.constant(0) if self.element.is_unsigned else self._is_negative()
        picks = [lane + count * (part > 0) for lane in range(count) for part in range(new // old)]
        return self.shuffled(picks, upper).bitcast(element)

    def _as_f32(self) -> VectorLanes:
        """Of an i32. Each half converts exactly, so only their sum is rounded."""
        high, low = (
            (half + F32.encode(_ROUNDER)).bitcast(F32) - _ROUNDER
            for half in (self >> 16, self & 0xFFFF)
        )
        return high * 2.0**16 + low
