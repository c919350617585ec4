"""Loops over the parts of a tile in which its positions are evenly spaced."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ascend_dialect.builder.emitter import Carried, Emitter
from ascend_dialect.core.index import Index, ceil_div, is_multiple, less, maximum, minimum, select
from ascend_dialect.core.layout import Axis, View


def line_axis(view: View) -> int:
    """The axis along which elements are neighbours in memory; the last one if in doubt."""
    adjacent = [number for number, axis in enumerate(view.axes) if axis.stride == 1]
    longer = [number for number in adjacent if view.axes[number].size != 1]
    return (longer or adjacent or [len(view.axes) - 1])[-1]


def runs(
    emit: Emitter, axes: Sequence[Axis], span: tuple[Index, Index], carry: Sequence[Carried] = ()
) -> Iterator[tuple[Index, Index]]:
    """Cut `span`, a start and a size, so that no part crosses a block of any of `axes`."""
    blocked = sorted((axis for axis in axes if axis.block), key=lambda axis: -axis.block)
    if not blocked:
        yield span
        return
    (axis, *others), (start, size) = blocked, span
    block = axis.block
    skipped = (axis.start + start) % block
    count = ceil_div(skipped + size, block)
    count = count if skipped == 0 else select(less(0, size), count, 0)
    for number in emit.range(0, count, 1, "run", carry):
        first = number * block if skipped == 0 else maximum(number * block - skipped, 0)
        room = block if skipped == 0 else (number + 1) * block - skipped - first
        is_whole = skipped == 0 and is_multiple(size, block)
        length = block if is_whole else maximum(minimum(minimum(room, size - first), block), 1)
        yield from runs(emit, others, (start + first, length), carry)
