"""Which positions of a step take part: continuous and bitwise masks, as boxes of positions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

from ascend_dialect.core.index import Index, any_of, equal, known, less, negate, select

ALL_BITS = -1

Window = tuple[tuple[Index, Index], ...]
"""A start and a size along each of a step's innermost axes."""
Mask = tuple[Window, ...]
"""The positions that take part, as windows that do not overlap, in ascending order."""


def first_positions(count: Index, inner: Sequence[int]) -> Mask:
    """The first `count` positions of some axes. `inner` gives the sizes of all but the outermost.

    With rows of 8, the first 19 positions are two whole rows, and then 3 of the third.
    """
    whole, rest = count // prod(inner), count % prod(inner)
    windows: list[Window] = [((0, whole), *((0, size) for size in inner))]
    if rest != 0:
        row = whole, select(less(0, rest), 1, 0)
        windows += [(row, *window) for window in first_positions(rest, inner[1:])]
    return tuple(windows)


def _positions(start: int, stop: int, inner: Sequence[int]) -> Iterator[Window]:
    """The end of a first row, the whole rows, and the start of a last one."""
    size = prod(inner)
    while start < stop:
        row, within = divmod(start, size)
        if within == 0 and (rows := (stop - start) // size):
            yield ((row, rows), *((0, count) for count in inner))
            start += rows * size
        else:
            end = min(stop - row * size, size)
            yield from (((row, 1), *window) for window in _positions(within, end, inner[1:]))
            start = row * size + end


@dataclass(frozen=True)
class LaneBits:
    """A bitwise mask, in signed 64-bit words with the low one first.

    Lanes are numbered through all of a step's axes but the outermost.
    """

    words: tuple[Index, ...]
    lanes: int

    @property
    def is_known(self) -> bool:
        return all(isinstance(word, int) for word in self.words)

    @property
    def has_any(self) -> Index:
        return any_of(*(negate(equal(word, 0)) for word in self.words))

    def windows(self, inner: Sequence[int]) -> Mask:
        """Of known words. `inner` is as for `first_positions`."""
        digits = "".join(f"{known(word) % (1 << 64):064b}"[::-1] for word in self.words)
        runs = re.finditer("1+", digits[: self.lanes])
        return tuple(window for run in runs for window in _positions(*run.span(), inner))
