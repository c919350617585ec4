"""Strided axes, and merging those that continue one another.

Two rows of four elements, stored back to back, are the axes 2:4 and 4:1 (count:stride). They merge
into the single axis 8:1. An axis has one stride for each array that a loop nest walks, and two
axes merge only if they do so in every array.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import Generic, NamedTuple, TypeVar, cast

from ascend_dialect.core.index import Index

Size = TypeVar("Size", bound=Index, covariant=True)


class StridedAxis(NamedTuple, Generic[Size]):
    count: Size  # pyright: ignore[reportIncompatibleMethodOverride]
    strides: tuple[Size, ...]


def axes_of(counts: Iterable[Size], *strides: Iterable[Size]) -> list[StridedAxis[Size]]:
    """From the counts, and the strides of each array."""
    return [StridedAxis(count, tuple(each)) for count, *each in zip(counts, *strides)]


def _joined(outer: StridedAxis[Size], inner: StridedAxis[Size]) -> StridedAxis[Size] | None:
    if outer.strides != tuple(stride * inner.count for stride in inner.strides):
        return None
    return StridedAxis(cast(Size, outer.count * inner.count), inner.strides)


def merged(axes: Iterable[StridedAxis[Size]]) -> list[StridedAxis[Size]]:
    """The same elements in the same order, along as few axes as can be seen to suffice.

    Axes are given outermost first.
    """
    result: list[StridedAxis[Size]] = []
    for axis in axes:
        if axis.count == 1:
            continue
        if result and (joined := _joined(result[-1], axis)) is not None:
            result[-1] = joined
        else:
            result.append(axis)
    return result


def coalesced(axes: Iterable[StridedAxis[Size]]) -> list[StridedAxis[Size]]:
    """As `merged`, but where order does not matter, so that any two axes may merge."""
    result = [axis for axis in axes if axis.count != 1]
    for inner, outer in permutations(range(len(result)), 2):
        if (joined := _joined(result[outer], result[inner])) is not None:
            result[inner] = joined
            del result[outer]
            return coalesced(result)
    return result


def are_nested(counts: Sequence[int], strides: Sequence[int], run: int = 1) -> bool:
    """Whether each axis steps over all that the finer ones span, from runs of `run` elements.

    If so, no element is visited twice. Axes that interleave fail this, yet may not overlap.
    """
    span = run
    for stride, count in sorted(zip(strides, counts)):
        if count > 1 and stride < span:
            return False
        span += (count - 1) * stride
    return True
