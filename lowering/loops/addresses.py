"""Following addresses backwards through a write: from where a value was put to where it came from.

A write is dense if it fills a range of its buffer, with no gap and no element written twice. Its
axes are then the digits of a mixed radix, so any position in that range splits into coordinates:

    target[2 i + j] = source[i + 100 j]  for i < 3 and j < 2
    position p holds source[p // 2 + 100 * (p % 2)]

The addresses of a vector are one symbolic base plus a known offset for each lane. That keeps the
pattern among the lanes visible, whatever divisions the base needs.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd

from ascend_dialect.core.axes import StridedAxis, merged
from ascend_dialect.core.index import (
    Atom,
    Index,
    known_divisor,
    linear,
    lower_bound,
    maximum,
)


@dataclass(frozen=True)
class Addresses:
    """Lane `i` is at `base + offsets[i]`."""

    base: Index
    offsets: tuple[int, ...]

    def __add__(self, distance: Index) -> Addresses:
        return Addresses(self.base + distance, self.offsets)

    @property
    def period(self) -> int | None:
        """The length of the contiguous run that the lanes repeat, if that is all they do."""
        length = max(self.offsets) + 1
        is_periodic = all(x == lane % length for lane, x in enumerate(self.offsets))
        return length if is_periodic else None

    def strides(self, columns: int) -> tuple[int, int] | None:
        """Between the rows and the columns of the lanes, if they form a strided matrix."""
        down, across = self.offsets[columns], self.offsets[1]
        expected = (n // columns * down + n % columns * across for n in range(len(self.offsets)))
        return (down, across) if tuple(expected) == self.offsets else None

    def split(self, radix: Index) -> tuple[Addresses, Addresses] | None:
        """The quotients and the remainders; None if a carry would depend on the base."""
        base, offsets = self.base, self.offsets
        unit = gcd(known_divisor(base), known_divisor(radix))
        high, low = zip(*(divmod(x, radix) if isinstance(radix, int) else (0, x) for x in offsets))
        if max(low) >= unit:
            return None
        units, per_digit = base // unit, maximum(radix // unit, 1)
        return Addresses(units // per_digit, high), Addresses(units % per_digit * unit, low)

    def through(self, axes: Sequence[StridedAxis[Index]]) -> Addresses | None:
        """From positions among `axes`, outermost first, to addresses by their last strides."""
        result, rest, axes = Addresses(0, (0,) * len(self.offsets)), self, merged(axes)
        while any(axis.strides[-1] != 0 for axis in axes):
            count, (*_, stride) = axes.pop()
            parts = rest.split(count) if axes else (rest, rest)
            if parts is None:
                return None
            rest, digit = parts
            if not isinstance(stride, int) and any(digit.offsets):
                return None
            factor = stride if isinstance(stride, int) else 0
            offsets = tuple(x + y * factor for x, y in zip(result.offsets, digit.offsets))
            result = Addresses(result.base + digit.base * stride, offsets)
        return result


def dense_order(axes: Sequence[StridedAxis[Index]]) -> list[StridedAxis[Index]] | None:
    """`axes` from the largest first stride to the smallest, if by those they are dense."""
    pending, ordered = [axis for axis in axes if axis.count != 1], list[StridedAxis[Index]]()
    length: Index = 1
    while pending:
        axis = next((axis for axis in pending if is_equal(axis.strides[0], length)), None)
        if axis is None:
            return None
        pending.remove(axis)
        ordered.insert(0, axis)
        length = length * axis.count
    return ordered


def is_equal(x: Index, y: Index) -> bool:
    return x == y or (is_at_most(x, y) and is_at_most(y, x))


def is_at_most(x: Index, y: Index) -> bool:
    """Whether that can be proved. Beyond bounds, this knows that `n <= ceil_div(n, 64) * 64`."""
    room = y - x
    while not isinstance(room := _with_sorted_factors(room), int) and room.low < 0:
        quotients = ((a, a.args[1]) for a in room.terms if a.operator == "div")
        atom, divisor = next(((a, y) for a, y in quotients if isinstance(y, int)), (None, 0))
        if atom is None or divisor <= 0 or isinstance(dividend := atom.args[0], int):
            return False
        # `divisor * atom` is the dividend less a remainder: take the least favourable one.
        factor = room.terms[atom]
        unit = gcd(known_divisor(dividend - dividend.constant), divisor)
        remainder = dividend.constant % unit + (divisor - unit if factor > 0 else 0)
        room = (room - atom.value * factor) * divisor + (dividend - remainder) * factor
    return lower_bound(room) >= 0


def _with_sorted_factors(x: Index) -> Index:
    """So that `a * b` cancels `b * a`."""
    if isinstance(x, int) or not any(atom.operator == "mul" for atom in x.terms):
        return x
    terms: dict[Atom, int] = {}
    for atom, factor in x.terms.items():
        if atom.operator == "mul":
            atom = Atom("mul", tuple(sorted(atom.args, key=hash)), atom.low, atom.high)
        terms[atom] = terms.get(atom, 0) + factor
    return linear(terms, x.constant)
