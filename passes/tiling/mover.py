"""Moving a matrix from GM to GM through UB, between any two layouts.

A copy to or from UB moves lines that are contiguous on both sides, and each starts on a block of
UB. So there are three cases, chosen from the two views alone:

- The lines run the same way, and break only at whole blocks: two strided copies.
- They break elsewhere, as where a head begins inside a fractal: each run is staged by itself.
- They run across each other: the tile is also transposed in UB.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import isqrt

from xdsl.ir import SSAValue

from ascend_dialect.chips import Chip
from ascend_dialect.elements import FRACTAL_ROWS, Element
from ascend_dialect.index import Index, upper_bound
from ascend_dialect.ir.emitter import Carried
from ascend_dialect.ir.runs import line_axis, runs
from ascend_dialect.layout import DN, ND, Axis, View
from ascend_dialect.ops.instruction import U8
from ascend_dialect.passes.tiling.staging import Span, Staging, flip, room_for, stage_bytes

_LINE_BYTES = 512
"""The lines to aim for in a tile with many of them: GM is read and written fastest at that size."""
_WIDEST_TRANSPOSE = 4


def tile_unit(element: Element) -> int:
    """Tiles are multiples of this along both axes, so that they can be transposed."""
    return max(FRACTAL_ROWS, element.c0)


def largest_tile(
    chip: Chip, element: Element, lines: Index, length: Index, transposes: bool
) -> tuple[int, int]:
    """How many lines of what length to stage at a time."""
    room, unit = stage_bytes(chip) // element.size, tile_unit(element)
    aim = isqrt(room) if transposes else _LINE_BYTES // element.size
    longest = max(aim, room // room_for(lines, room, unit if transposes else 1))
    width = room_for(length, min(longest, U8 * element.c0) if transposes else longest, unit)
    return room_for(lines, room // width, unit if transposes else 1), width


class Mover:
    """Buffers for moving matrices that are laid out, and at most as large, as these two views."""

    def __init__(
        self,
        staging: Staging,
        element: Element,
        to: View,
        source: View,
        slot: Carried,
        transposed: bool = False,
    ) -> None:
        self.staging, self.element, self.slot, self.transposed = staging, element, slot, transposed
        to = to.transposed() if transposed else to
        self.line_axes = line_axis(to), line_axis(source)
        self.transposes = self.line_axes[0] != self.line_axes[1]
        # Nothing transposes wider elements, so each travels in a block of its own.
        self.is_spread = self.transposes and element.size > _WIDEST_TRANSPOSE
        along = self.line_axes[1]
        limits = [upper_bound(size) for size in source.shape]
        self.broken = [
            (side, axis)
            for side, (view, axis) in enumerate(zip((to, source), self.line_axes))
            if not self.is_spread and not view.axes[axis].breaks_only_at(element.c0)
        ]
        """Each is 0 for the destination or 1 for the source, and the axis of its lines."""
        for side, axis in self.broken:
            limits[axis] = min(limits[axis], (to, source)[side].axes[axis].block)
        lines, length = largest_tile(
            staging.chip, element, limits[1 - along], limits[along], self.transposes
        )
        if self.is_spread:
            lines = room_for(lines, lines // element.c0)
        self.tile = (lines, length) if along else (length, lines)
        self._allocate()

    def _allocate(self) -> None:
        alloc, element, layouts = self.staging.alloc, self.element, (DN, ND)
        if self.is_spread:
            self.buffers = [alloc("elements_ub", element, (*self.tile, element.c0))]
            return
        self.buffers = [alloc("tile_ub", element, self.tile, layouts[self.line_axes[1]])]
        if self.transposes:
            layout = layouts[self.line_axes[0]]
            shape, layout = (
                (self.tile[::-1], layout.transposed()) if self.transposed else (self.tile, layout)
            )
            self.buffers.append(alloc("transposed_ub", element, shape, layout))

    def move(self, destination: SSAValue, source: SSAValue) -> None:
        staging, order = self.staging, -1 if self.transposed else 1
        to = staging.emit.view(destination)
        views = to.transposed() if self.transposed else to, staging.emit.view(source)
        for spans in self._tiles(views):
            to_part = staging.part(destination, *spans[::order])
            self._move_tile(to_part, staging.part(source, *spans))
            flip(self.slot)

    def _tiles(self, views: Sequence[View]) -> Iterator[tuple[Span, Span]]:
        for rows in self._spans(views, 0, "row_piece"):
            for columns in self._spans(views, 1, "column_piece"):
                yield rows, columns

    def _spans(self, views: Sequence[View], axis: int, name: str) -> Iterator[Span]:
        breaking: list[Axis] = [views[side].axes[a] for side, a in self.broken if a == axis]
        for start, size in runs(
            self.staging.emit, breaking, (0, views[0].shape[axis]), [self.slot]
        ):
            for offset, part in self.staging.pieces(size, self.tile[axis], name, self.slot):
                yield start + offset, part

    def _move_tile(self, destination: SSAValue, source: SSAValue) -> None:
        staging, (rows, columns) = self.staging, self.staging.shape(source)
        staged, *turned = (staging.emit.slot(buffer, self.slot.value) for buffer in self.buffers)
        staged = staging.part(staged, (0, rows), (0, columns), *[0] * self.is_spread)
        is_cut = {side for side, _ in self.broken}
        staging.copy(staged, source, in_runs=1 in is_cut)
        if turned:
            result = staging.corner(turned[0], *staging.shape(destination))
            staging.copy(result, staged, transposed=self.transposed)
            staged = result
        staging.copy(
            destination, staged, in_runs=0 in is_cut, transposed=self.transposed and not turned
        )
