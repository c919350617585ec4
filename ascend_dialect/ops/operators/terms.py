"""Arithmetic on one element, in the few steps that the vector unit has.

The unit computes in f32 and i32, so that is how every scalar of a region is *held*: a narrower
float or integer as its exact value, and an i1 as the f32 0 or 1. An i64 is held as it is, and can
only be converted.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

from ascend_dialect.core.elements import BF16, ELEMENTS, F16, F32, I8, I16, I32, I64, Element
from ascend_dialect.hardware.functions import FUNCTIONS, Function
from ascend_dialect.hardware.rounding import Rounding

T = TypeVar("T")

I1 = ELEMENTS["i1"]
HELD_AS = {F16: F32, BF16: F32, F32: F32, I1: F32, I8: I32, I16: I32, I32: I32, I64: I64}

Predicate = Literal["lt", "le", "gt", "ge", "eq"]
"""Each is false if either side is NaN. On i32 there is only `eq`."""


class Semantics(Protocol[T]):
    """What each step does to values of type `T`."""

    def constant(self, value: float, element: Element, /) -> T: ...

    def convert(self, x: T, element: Element, rounding: Rounding, /) -> T:
        """As the chip's Cast: integers saturate, and f32 to f32 rounds to a whole number."""
        ...

    def low_word(self, x: T, /) -> T:
        """Of an i64, as an i32."""
        ...

    def apply(self, function: Function, operands: Sequence[T], /) -> T: ...

    def choose(self, predicate: Predicate, x: T, y: T, if_true: T, if_false: T, /) -> T: ...

    def reduce(self, function: Function, x: T, /) -> T: ...

    def row_length(self) -> T:
        """As an f32."""
        ...


@dataclass(frozen=True, eq=False)
class Term:
    """A value of some `Semantics`. A Python number stands for a constant."""

    semantics: Semantics[Any]
    value: Any
    element: Element
    """The type that it is held as."""
    number: float | None = None
    """Its value, if it is a constant."""
    test: tuple[Predicate, Term, Term, bool] | None = None
    """If it is a condition: the comparison behind it, and the outcome for which it holds."""

    def constant(self, number: float, element: Element | None = None) -> Term:
        element = element or self.element
        return Term(self.semantics, self.semantics.constant(number, element), element, number)

    def like(self, x: Term | float) -> Term:
        return x if isinstance(x, Term) else self.constant(x)

    def apply(self, name: str, *others: Term | float) -> Term:
        """The function of this name in the table."""
        operands = [self.value, *(self.like(x).value for x in others)]
        return Term(self.semantics, self.semantics.apply(FUNCTIONS[name], operands), self.element)

    def to(self, element: Element, rounding: Rounding = Rounding.RINT) -> Term:
        return Term(self.semantics, self.semantics.convert(self.value, element, rounding), element)

    def low_word(self) -> Term:
        return Term(self.semantics, self.semantics.low_word(self.value), I32)

    def compare(self, predicate: Predicate, other: Term | float, outcome: bool = True) -> Term:
        other = self.like(other)
        choices = (self.constant(x, F32).value for x in (outcome, not outcome))
        value = self.semantics.choose(predicate, self.value, other.value, *choices)
        return Term(self.semantics, value, F32, test=(predicate, self, other, outcome))

    def select(self, if_true: Term | float, if_false: Term | float) -> Term:
        """By this condition. Two numbers are taken for f32."""
        model = next((x for x in (if_true, if_false) if isinstance(x, Term)), self)
        predicate, x, y, outcome = self.test or ("eq", self, self.constant(0), False)
        choices = (if_true, if_false) if outcome else (if_false, if_true)
        values = (model.like(choice).value for choice in choices)
        chosen = self.semantics.choose(predicate, x.value, y.value, *values)
        return Term(self.semantics, chosen, model.element)

    def __invert__(self) -> Term:
        if self.test is None:
            return 1 - self
        predicate, x, y, outcome = self.test
        return x.compare(predicate, y, not outcome)

    def __and__(self, other: Term) -> Term:
        return self.apply("min", other)

    def __or__(self, other: Term) -> Term:
        return self.apply("max", other)

    def __lt__(self, other: Term | float) -> Term:
        return self.compare("lt", other)

    def __gt__(self, other: Term | float) -> Term:
        return self.compare("gt", other)

    def equal(self, other: Term | float) -> Term:
        return self.compare("eq", other)

    def __add__(self, other: Term | float) -> Term:
        return self.apply("add", other)

    def __sub__(self, other: Term | float) -> Term:
        return self.apply("sub", other)

    def __mul__(self, other: Term | float) -> Term:
        return self.apply("mul", other)

    def __truediv__(self, other: Term | float) -> Term:
        return self.apply("div", other)

    def __rsub__(self, other: float) -> Term:
        return self * -1 + other

    def __rtruediv__(self, other: float) -> Term:
        return self.constant(other) / self

    def __neg__(self) -> Term:
        return self * -1

    def __abs__(self) -> Term:
        return self.apply("abs")

    def exp(self) -> Term:
        return self.apply("exp")

    def ln(self) -> Term:
        return self.apply("ln")
