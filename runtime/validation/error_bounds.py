"""How far apart two correct evaluations of a region can be.

They differ only through the order of a sum, and through functions that are not correctly rounded.
That difference is followed through the region, in units in the last place of an f32. It stays
relative to the value until terms of unknown sign are added, and so may cancel. In a softmax, with
exp off by 1.5 units, every value is positive, and the bound is relative even for the smallest.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ascend_dialect.core.elements import Element
from ascend_dialect.hardware.functions import ADD, CORRECTLY_ROUNDED, Function
from ascend_dialect.ops.operators.regions import Computation

_LANES = 64
"""The vector unit adds up a long row in this many running sums, and then those as a tree."""
_NEVER_NEGATIVE = ("exp", "abs", "sqrt")
_NEVER_CANCEL = ("mul", "div", "sqrt", "abs", "max", "min")
"""Their relative error is at most the sum of those of their operands."""


@dataclass(frozen=True, eq=False)
class ErrorBound:
    ulps: float = 0
    is_relative: bool = True
    """If not, the units are those of the larger of the value and 1."""
    is_nonnegative: bool = False


def error_bounds(computation: Computation, row_length: int) -> list[ErrorBound]:
    """For each result, given the same operands."""
    arguments = [ErrorBound() for _ in computation.region.block.args]
    return computation.evaluate(_Propagation(row_length), arguments)


@dataclass(frozen=True)
class _Propagation:
    row_length: int

    def constant(self, value: float, element: Element) -> ErrorBound:
        return ErrorBound(is_nonnegative=value >= 0)

    def to_float(self, x: ErrorBound) -> ErrorBound:
        return x

    def apply(self, function: Function, operands: Sequence[ErrorBound]) -> ErrorBound:
        inherited = sum(x.ulps for x in operands)
        all_nonnegative = all(x.is_nonnegative for x in operands)
        is_safe = function.name in _NEVER_CANCEL or (function is ADD and all_nonnegative)
        is_square = function.name == "mul" and operands[0] is operands[1]
        is_exact = not inherited and function.error <= CORRECTLY_ROUNDED
        return ErrorBound(
            0 if is_exact else inherited + 2 * function.error,
            not inherited or (is_safe and all(x.is_relative for x in operands)),
            function.name in _NEVER_NEGATIVE or is_square or (is_safe and all_nonnegative),
        )

    def reduce(self, function: Function, x: ErrorBound) -> ErrorBound:
        if function is not ADD:
            return ErrorBound(x.ulps, x.is_relative, x.is_nonnegative)
        if x.is_nonnegative and x.is_relative:
            additions = self.row_length / _LANES + self.row_length.bit_length()
            return ErrorBound(x.ulps + additions, is_nonnegative=True)
        # Every term brings its error, however small the sum turns out.
        return ErrorBound((x.ulps + 1) * self.row_length, is_relative=False)
