"""`Lanes` as NumPy arrays: how the interpreter computes a formula."""

# A back end combines only with its own kind, which `Self` in the base class cannot say.
# pyright: reportIncompatibleMethodOverride=false

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Self, final

import numpy as np

from ascend_dialect.core.elements import F16, F32, Element
from ascend_dialect.core.lanes import Comparison, Lanes, Primitive
from ascend_dialect.runtime.data.arrays import Array, dtype_of

_MANY_HALVES = 8192


def with_ordered_zeros(pick: np.ufunc, prefers_negative: bool) -> Callable[[Any, Any], Any]:
    """IEEE 754 orders -0 below +0, where NumPy's `pick` may return either."""

    def ordered(x: Any, y: Any) -> Any:
        result: Array = pick(x, y)
        if result.dtype.kind in "iu" or result.all():
            return result
        where: Any = np.where
        return where(x == y, where(np.signbit(x) == prefers_negative, x, y), result)[()]

    return ordered


_PRIMITIVES: dict[Primitive, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": with_ordered_zeros(np.maximum, prefers_negative=False),
    "min": with_ordered_zeros(np.minimum, prefers_negative=True),
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shl": np.left_shift,
    "shr": np.right_shift,
}


@cache
def _every_half() -> Array:
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


def widened_halves(halves: Array) -> Array:
    """f16 as a contiguous array of f32, in a third of the time of NumPy's conversion.

    The bits move to their places in an f32, and a product corrects the exponent's bias. That is
    wrong for infinities and NaNs, and slow for a few values, so those are looked up.
    """
    if halves.size >= _MANY_HALVES:
        bits = halves.view(np.int16).astype(np.int32, order="C")
        unsigned = bits.view(np.uint32)
        if bits.item(bits.argmax()) < 0x7C00 and unsigned.item(unsigned.argmax()) < 0xFFFF_FC00:
            unsigned <<= 13
            unsigned &= 0x8FFF_FFFF
            values = bits.view(np.float32)
            values *= 2.0**112
            return values
    return _every_half().take(halves.view(np.uint16), mode="wrap")


@lru_cache(maxsize=1024)
def _scalar(bits: int, dtype: np.dtype[Any]) -> Array:
    size = dtype.itemsize
    return np.frombuffer((bits % (1 << 8 * size)).to_bytes(size, "little"), dtype).reshape(())


@final
@dataclass(slots=True)
class ArrayLanes(Lanes):
    """Operands broadcast, so a constant is one element."""

    array: Array
    element: Element

    @staticmethod
    def of_bits(bits: int, element: Element) -> ArrayLanes:
        return ArrayLanes(_scalar(bits, dtype_of(element)), element)

    def constant(self, value: float) -> ArrayLanes:
        return self.of_bits(self.element.encode(value), self.element)

    def combine(self, primitive: Primitive, other: Self) -> ArrayLanes:
        return ArrayLanes(_PRIMITIVES[primitive](self.array, other.array), self.element)

    def compare(self, comparison: Comparison, other: Self) -> ArrayLanes:
        holds: Any = self.array < other.array if comparison == "less" else self.array == other.array
        return ArrayLanes(-holds.astype(dtype_of(self.element.bits)), self.element.bits)

    def choose(self, if_true: Self, if_false: Self) -> ArrayLanes:
        return ArrayLanes(np.where(self.array, if_true.array, if_false.array), if_true.element)

    def sqrt(self) -> ArrayLanes:
        return ArrayLanes(np.sqrt(self.array), self.element)

    def bitcast(self, element: Element) -> ArrayLanes:
        return ArrayLanes(self.array.view(dtype_of(element)), element)

    def to(self, element: Element) -> ArrayLanes:
        if element is self.element:
            return self
        if self.element == F16 and element == F32:
            return ArrayLanes(widened_halves(self.array), F32)
        return ArrayLanes(self.array.astype(dtype_of(element)), element)
