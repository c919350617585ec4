"""Copies between GM, L1 and UB, as DataCopy, DataCopyPad and Nd2Nz.

The first two move `count` contiguous bursts, with a gap after each. So a box's contiguous dimension
becomes the burst, its longest other one the count, and any others become loops. For example, an
8x40 tile of a 1000-column f16 matrix is 8 bursts of 80 bytes, with gaps of 1920 bytes in GM. A
burst of 80 bytes is not whole 32-byte blocks, so this takes DataCopyPad.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.builder.runs import line_axis, runs
from ascend_dialect.core.index import (
    Index,
    all_of,
    at_most,
    is_multiple,
    maximum,
    round_up,
    select,
    upper_bound,
)
from ascend_dialect.core.layout import Layout, View
from ascend_dialect.hardware.chips import Space
from ascend_dialect.lowering.instructions.narrow import is_narrow, move_narrow, overruns
from ascend_dialect.lowering.instructions.tiles import Box, Copy, Dim, batches, boxes, within_a_run
from ascend_dialect.ops.attributes import layout_of
from ascend_dialect.ops.instructions.dma import DataCopyOp, DataCopyPadOp, Nd2NzOp
from ascend_dialect.ops.instructions.fields import U16


def strided(copy: Copy, in_runs: bool = False, shape: Sequence[Index] | None = None) -> None:
    """A copy that does not transpose. With `in_runs`, no line crosses a block of its layout."""
    to, source = copy.to.view, copy.source.view
    if in_runs:
        to, source = _with_unbroken_lines(to), _with_unbroken_lines(source)
    for box in boxes(copy.emit, to, source, copy.shape if shape is None else shape):
        line = next((dim for dim in box.dims if (dim.to, dim.source) == (1, 1)), None)
        others = sorted(
            (dim for dim in box.dims if dim is not line), key=lambda dim: upper_bound(dim.count)
        )
        length, pieces = 1 if line is None else line.count, others[-1] if others else None
        for start in _corners(copy.emit, others[:-1], replace(box, dims=())):
            if is_narrow(copy, box, others) or overruns(copy, length):
                move_narrow(copy, start, length, pieces or Dim(1, length, length), _move_pieces)
            else:
                _move_pieces(copy, start, length, pieces)


def _with_unbroken_lines(view: View) -> View:
    """`view` with its contiguous axis unblocked, for lines that stay within a block."""
    along = line_axis(view)
    axis, offset = within_a_run(view.axes[along])
    return View((*view.axes[:along], axis, *view.axes[along + 1 :]), view.base + offset)


def _corners(emit: Emitter, dims: Sequence[Dim], start: Box) -> Iterator[Box]:
    """Emit a loop nest over `dims`, and yield the offsets of each iteration."""
    if not dims:
        yield start
        return
    for step in emit.range(0, dims[0].count, 1, "strip"):
        yield from _corners(
            emit, dims[1:], start + Box((), step * dims[0].to, step * dims[0].source)
        )


def _move_pieces(copy: Copy, start: Box, length: Index, pieces: Dim | None) -> None:
    """Move bursts of `length` elements, spaced as `pieces` says, or else a single one.

    On chip each burst is padded to whole 32-byte blocks, and a gap starts after that padding.
    """
    element, sides = copy.source.element, (copy.to, copy.source)
    room = round_up(length, element.c0)
    pieces = pieces or Dim(1, *(length if side.space is Space.GM else room for side in sides))
    gaps: list[Index] = []
    for side, stride in zip(sides, (pieces.to, pieces.source)):
        is_on_chip = side.space is not Space.GM
        is_aligned = not (is_on_chip and isinstance(stride, int)) or is_multiple(stride, element.c0)
        copy.require(is_aligned, f"each line in {side.space.name} must start on a 32-byte block")
        gaps.append(stride - (room if is_on_chip else length))
    in_blocks = all(is_multiple(x, element.c0) for x in (length, *gaps))
    has_pad_form = (copy.to.space, copy.source.space) in DataCopyPadOp.SPACES
    if has_pad_form and not (in_blocks and max(map(upper_bound, gaps)) <= U16 * element.c0):
        kind, size = DataCopyPadOp, {"bytes": length * element.size}
        gaps = [
            g * element.size if s.space is Space.GM else g // element.c0
            for s, g in zip(sides, gaps)
        ]
    else:
        copy.require(
            copy.to.space is not Space.GM or in_blocks, "lines must be whole 32-byte blocks"
        )
        kind, size = DataCopyOp, {"blocks": room // element.c0}
        gaps = [gap // element.c0 for gap in gaps]
    limit = kind.field("src_gap").high
    fits = all_of(
        *(at_most(gap, limit) for side, gap in zip(sides, gaps) if side.space is Space.GM)
    )
    for first, count in batches(copy.emit, pieces.count, kind.field("count").high, fits):
        to_gap, source_gap = (0 if count == 1 else select(fits, gap, 0) for gap in gaps)
        copy.emit.instruction(
            kind,
            (copy.to.buffer, start.to + first * pieces.to),
            (copy.source.buffer, start.source + first * pieces.source),
            modes=(),
            count=count,
            src_gap=source_gap,
            dst_gap=to_gap,
            **size,
        )


def into_l1(copy: Copy) -> None:
    """From GM to L1: a plain copy if the source is in fractals already, and otherwise Nd2Nz."""
    layout, c0 = layout_of(copy.to.buffer), copy.to.element.c0
    if len(copy.shape) < 2 or not layout.is_blocked:
        return strided(copy)
    copy.require_matrix()
    copy.require(layout == Layout.of(layout.order, copy.to.element), "L1 holds whole fractals")
    copy = copy if line_axis(copy.to.view) else copy.transposed()
    (rows, columns), (source_rows, source_columns) = copy.shape, copy.source.view.axes
    copy.require(source_columns.stride == 1, "their lines must run the same way")
    is_aligned = is_multiple(copy.to.view.axes[1].start, c0) and source_columns.breaks_only_at(c0)
    copy.require(is_aligned, "lines must start on a 32-byte block")
    if source_columns.block == c0:
        return strided(copy, shape=(rows, round_up(columns, c0)))
    copy.require(copy.to.element.size < 8, "ND2NZ takes no 64-bit elements")
    emit, stride = copy.emit, source_rows.stride
    fits = at_most(stride, Nd2NzOp.field("src_stride").high)
    for first_row, height in runs(emit, [copy.to.view.axes[0], source_rows], (0, rows)):
        for column, width in runs(emit, [source_columns], (0, columns)):
            for row, count in batches(emit, height, Nd2NzOp.field("rows").high, fits):
                emit.instruction(
                    Nd2NzOp,
                    copy.to.at(first_row + row, column),
                    copy.source.at(first_row + row, column),
                    rows=count,
                    columns=width,
                    src_stride=select(fits, maximum(stride, 1), 1),
                    dst_c0_stride=copy.to.step(1, c0) // c0,
                )
