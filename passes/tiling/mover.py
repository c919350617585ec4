"""Moving a matrix from GM to GM through UB, between any two layouts.

A copy to or from UB moves lines that are contiguous on both sides, and each starts on a block of
UB. So there are three cases, chosen from the two views alone:

- The lines run the same way, and break only at whole blocks: two strided copies.
- They break elsewhere, as where a head begins inside a fractal: each run is staged by itself.
- They run across each other: the tile is also transposed in UB.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import isqrt

from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Carried
from ascend_dialect.builder.runs import line_axis, runs
from ascend_dialect.core.elements import FRACTAL_ROWS, Element
from ascend_dialect.core.index import Index, upper_bound
from ascend_dialect.core.layout import DN, ND, Axis
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.instructions.fields import U8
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


def move_matrix(
    staging: Staging,
    destination: SSAValue,
    source: SSAValue,
    slot: Carried,
    transposed: bool = False,
) -> None:
    """With `transposed`, the destination takes the transpose."""
    mover = _Mover(staging, destination, source, slot, transposed)
    for rows in mover.spans(0, "row_piece"):
        for columns in mover.spans(1, "column_piece"):
            spans = (columns, rows) if transposed else (rows, columns)
            mover.move(staging.part(destination, *spans), staging.part(source, rows, columns))
            flip(slot)


class _Mover:
    """Axes are numbered as the source's."""

    def __init__(
        self,
        staging: Staging,
        destination: SSAValue,
        source: SSAValue,
        slot: Carried,
        transposed: bool,
    ) -> None:
        self.staging, self.slot, self.transposed = staging, slot, transposed
        self.element = element = element_of(source)
        to = staging.emit.view(destination)
        views = to.transposed() if transposed else to, staging.emit.view(source)
        self.shape = views[1].shape
        self.to_along, self.along = along = line_axis(views[0]), line_axis(views[1])
        transposes = self.to_along != self.along
        # Nothing transposes wider elements, so each travels in a block of its own.
        self.is_spread = transposes and element.size > _WIDEST_TRANSPOSE
        self.cuts: list[list[Axis]] = []
        """For each axis, the lines at whose blocks a tile must end."""
        for axis in range(2):
            lines = [view.axes[axis] for view, its in zip(views, along) if its == axis]
            is_even = self.is_spread or all(line.breaks_only_at(element.c0) for line in lines)
            self.cuts.append([] if is_even else [line for line in lines if line.block])
        limits = [
            min([upper_bound(size), *(line.block for line in cuts)])
            for size, cuts in zip(self.shape, self.cuts)
        ]
        count, length = largest_tile(
            staging.chip, element, limits[1 - self.along], limits[self.along], transposes
        )
        count = room_for(count, count // element.c0) if self.is_spread else count
        self.tile = (count, length) if self.along else (length, count)
        self.buffers = self._allocate()

    def _allocate(self) -> list[SSAValue]:
        alloc, element, layouts = self.staging.alloc, self.element, (DN, ND)
        if self.is_spread:
            return [alloc("elements_ub", element, (*self.tile, element.c0))]
        staged = alloc("tile_ub", element, self.tile, layouts[self.along])
        if self.to_along == self.along:
            return [staged]
        shape = self.tile[::-1] if self.transposed else self.tile
        return [
            staged,
            alloc("transposed_ub", element, shape, layouts[self.to_along ^ self.transposed]),
        ]

    def spans(self, axis: int, name: str) -> Iterator[Span]:
        staging, slot = self.staging, self.slot
        for start, size in runs(staging.emit, self.cuts[axis], (0, self.shape[axis]), [slot]):
            for offset, part in staging.pieces(size, self.tile[axis], name, slot):
                yield start + offset, part

    def move(self, destination: SSAValue, source: SSAValue) -> None:
        staging, (rows, columns) = self.staging, self.staging.shape(source)
        staged, *turned = (staging.emit.slot(buffer, self.slot.value) for buffer in self.buffers)
        staged = staging.part(staged, (0, rows), (0, columns), *[0] * self.is_spread)
        staging.copy(staged, source, in_runs=bool(self.cuts[self.along]))
        if turned:
            result = staging.corner(turned[0], *staging.shape(destination))
            staging.copy(result, staged, transposed=self.transposed)
            staged = result
        still_to_turn, in_runs = self.transposed and not turned, bool(self.cuts[self.to_along])
        staging.copy(destination, staged, transposed=still_to_turn, in_runs=in_runs)
