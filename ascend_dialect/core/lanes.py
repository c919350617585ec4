"""Elementwise arithmetic that is written once, and either computed or compiled.

What `Index` is to addresses, `Lanes` is to data. A formula such as

    def leaky_relu(x: Lanes, slope: Lanes) -> Lanes:
        return x.less(0).select(x * slope, x)

gives NumPy arrays in the interpreter, and `vector` ops in the lowering to loops. Each back end
supplies the abstract methods. Every one of them is exact or correctly rounded, so the two agree
bit for bit, apart from the payloads of NaNs.

A condition is a signed integer with all its bits set or clear, as in SIMD instruction sets.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Literal, Self

from ascend_dialect.core.elements import Element

Primitive = Literal["add", "sub", "mul", "div", "max", "min", "and", "or", "xor", "shl", "shr"]
Comparison = Literal["less", "equal"]


class Lanes(ABC):
    """Any number of values of one element type. A Python number stands for a constant."""

    element: Element

    @abstractmethod
    def constant(self, value: float) -> Self:
        """`value` in every lane. An integer type takes its low bits."""

    @abstractmethod
    def combine(self, primitive: Primitive, other: Self) -> Self:
        """Integers wrap around, and only floats divide.

        `max` and `min` are IEEE 754's `maximum` and `minimum`: NaN wins, and -0 is below +0. `shr`
        is arithmetic on signed types. A shift must be by less than the width.
        """

    @abstractmethod
    def compare(self, comparison: Comparison, other: Self) -> Self:
        """A condition, which is false wherever either side is NaN."""

    @abstractmethod
    def choose(self, if_true: Self, if_false: Self) -> Self:
        """By this condition, between two values of one type."""

    @abstractmethod
    def sqrt(self) -> Self: ...

    @abstractmethod
    def bitcast(self, element: Element) -> Self:
        """The same bits, as another type of the same size."""

    @abstractmethod
    def to(self, element: Element) -> Self:
        """Convert between integers, by extending or truncating; between f32 and another float; or
        from i32 or a narrower integer to f32. Floats round to nearest even."""

    def like(self, x: Self | float) -> Self:
        return self.constant(x) if isinstance(x, int | float) else x

    def __add__(self, other: Self | float) -> Self:
        return self.combine("add", self.like(other))

    def __sub__(self, other: Self | float) -> Self:
        return self.combine("sub", self.like(other))

    def __mul__(self, other: Self | float) -> Self:
        return self.combine("mul", self.like(other))

    def __truediv__(self, other: Self | float) -> Self:
        return self.combine("div", self.like(other))

    def __and__(self, other: Self | int) -> Self:
        return self.combine("and", self.like(other))

    def __or__(self, other: Self | int) -> Self:
        return self.combine("or", self.like(other))

    def __xor__(self, other: Self | int) -> Self:
        return self.combine("xor", self.like(other))

    def __invert__(self) -> Self:
        return self ^ -1

    def __lshift__(self, other: Self | int) -> Self:
        return self.combine("shl", self.like(other))

    def __rshift__(self, other: Self | int) -> Self:
        return self.combine("shr", self.like(other))

    def __abs__(self) -> Self:
        """Of a float."""
        return (self.bits & ((1 << 8 * self.element.size - 1) - 1)).bitcast(self.element)

    def maximum(self, other: Self | float) -> Self:
        return self.combine("max", self.like(other))

    def minimum(self, other: Self | float) -> Self:
        return self.combine("min", self.like(other))

    def clamp(self, low: float, high: float) -> Self:
        return self.maximum(low).minimum(high)

    def less(self, other: Self | float) -> Self:
        return self.compare("less", self.like(other))

    def equal(self, other: Self | float) -> Self:
        return self.compare("equal", self.like(other))

    def select(self, if_true: Self, if_false: Self | float) -> Self:
        return self.choose(if_true, if_true.like(if_false))

    @property
    def bits(self) -> Self:
        return self.bitcast(self.element.bits)
