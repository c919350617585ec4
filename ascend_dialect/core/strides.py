"""Views with one stride to an axis, as slices and permutations of an ND tensor have."""

from __future__ import annotations

from collections.abc import Sequence

from ascend_dialect.core.axes import axes_of, merged
from ascend_dialect.core.index import Index, product
from ascend_dialect.core.layout import Axis, View


def strides_of(view: View) -> list[Index]:
    return [axis.stride for axis in view.axes]


def is_dense(view: View) -> bool:
    """Whether the elements are known to be one range, in row-major order."""
    runs = merged(axes_of(view.shape, strides_of(view)))
    return 0 in view.shape or [run.strides for run in runs] in ([], [(1,)])


def has_lines(view: View) -> bool:
    """Whether neighbours along the last axis that has any are adjacent, as a burst needs."""
    return next((axis.stride for axis in reversed(view.axes) if axis.size != 1), 1) == 1


def reshaped(view: View, shape: Sequence[Index]) -> View | None:
    """The same elements in row-major order under `shape`, if strides are known to reach them.

    Each axis of `shape` must lie within one evenly spaced run: columns 0 to 8 of a 4x24 matrix
    are 4x2x4 with strides 24, 4 and 1, but no strides make them 32 in a line.
    """
    runs = merged(axes_of(view.shape, strides_of(view)))
    axes: list[Axis] = []
    covered: Index = 1
    for size in reversed(shape):
        axes.append(Axis(size, covered * runs[-1].strides[0] if runs else covered))
        covered = covered * size
        if len(runs) > 1 and covered == runs[-1].count:
            runs.pop()
            covered = 1
    return View(tuple(reversed(axes)), view.base) if len(runs) <= 1 else None


def as_matrix(view: View, axis: int) -> View | None:
    """With the axes before `axis` as its rows, if there are such strides and each row is a line."""
    rows, columns = View(view.axes[:axis]), View(view.axes[axis:])
    runs = merged(axes_of(rows.shape, strides_of(rows)))
    if len(runs) > 1 or not is_dense(columns):
        return None
    length = product(columns.shape)
    pitch = runs[0].strides[0] if runs else length
    return View((Axis(product(rows.shape), pitch), Axis(length, 1)), view.base)
