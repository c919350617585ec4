"""The map of a kernel's on-chip memories. A buffer too small for its name has it underneath."""

# Matplotlib's keyword arguments have no types.
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from matplotlib.axes import Axes

from ascend_dialect.errors import format_bytes
from ascend_dialect.hardware.chips import Space
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.runtime.timing.drawing.style import (
    CHARACTERS,
    GREY,
    INK,
    PALE,
    SMALL,
    frame,
    note_rows,
    printable,
)
from ascend_dialect.runtime.timing.launches import LaunchTime
from ascend_dialect.runtime.timing.legend import without_copy

# Across, in percent of a memory.
_CHARACTER, _NARROWEST, _SWATCH = 100 / CHARACTERS, 0.15, 1.0
# Down, in inches.
_BAR, _LEVEL, _LINE, _LEADER, _BETWEEN = 0.26, 0.17, 0.15, 0.14, 0.1
_MOST_LEVELS, _MOST_LINES = 6, 6


class _Box(NamedTuple):
    """A buffer with all its copies."""

    name: str
    start: float
    width: float
    """Of one copy."""
    copies: int
    size: str
    level: int
    colour: str

    @property
    def caption(self) -> str:
        size = f"{self.copies} x {self.size}" if self.copies > 1 else self.size
        return f"{self.name}  {size}"


class _Row:
    """One memory."""

    def __init__(
        self, space: Space, capacity: int, names: Mapping[AllocOp, str], colours: Mapping[str, str]
    ) -> None:
        self.heading = f"{space.name}, {format_bytes(capacity)}"
        allocs = sorted((x for x in names if x.space is space), key=lambda x: _extent(x)[0])
        self.note = f"{format_bytes(_bytes_covered(allocs))} used"
        self._boxes = [
            _Box(
                printable(names[alloc]),
                100 * _extent(alloc)[0] / capacity,
                100 * alloc.copy_bytes / capacity,
                alloc.copy_count,
                format_bytes(alloc.copy_bytes),
                level,
                colours.get(without_copy(names[alloc]), GREY),
            )
            for alloc, level in zip(allocs, _levels(allocs))
        ]
        self._levels = 1 + max(box.level for box in self._boxes)
        self.bar_inches = max(_BAR, _LEVEL * min(self._levels, _MOST_LEVELS))
        self._lines = _wrapped([box for box in self._boxes if not self._holds_caption(box)])
        self._leader = _LEADER if len(self._lines) == 1 else 0.03
        captions = self._leader + _LINE * min(len(self._lines), _MOST_LINES) if self._lines else 0
        self.inches = self.bar_inches + captions + _BETWEEN

    def _holds_caption(self, box: _Box) -> bool:
        return self._levels <= _MOST_LEVELS and _width(box.caption) < box.width * box.copies

    def draw(self, axes: Axes, top: float) -> None:
        axes.broken_barh([(0, 100)], (top, self.bar_inches), color=PALE, lw=0)
        height = self.bar_inches / self._levels
        for box in self._boxes:
            whole, y = box.width * box.copies, top + box.level * height
            across, outline = (box.start, max(whole, _NARROWEST)), 0.8 * (whole > 4 * _NARROWEST)
            axes.broken_barh([across], (y, height), facecolor=box.colour, ec="w", lw=outline)
            if box.width > 4 * _NARROWEST:
                # Notches between the copies, which leave the caption clear.
                borders = [box.start + copy * box.width for copy in range(1, box.copies)]
                for start in (y, y + 0.8 * height):
                    axes.vlines(borders, start, start + 0.2 * height, "white", lw=1)
            if self._holds_caption(box):
                middle = box.start + whole / 2, y + height / 2
                axes.text(*middle, box.caption, ha="center", va="center", size=SMALL)
        self._draw_captions(axes, top + self.bar_inches)

    def _draw_captions(self, axes: Axes, bottom: float) -> None:
        for number, line in enumerate(self._lines[:_MOST_LINES]):
            y = bottom + self._leader + (number + 0.5) * _LINE
            if number == _MOST_LINES - 1 and len(self._lines) > _MOST_LINES:
                more = sum(map(len, self._lines[number:]))
                axes.text(0, y, f"and {more} more", va="center", size=SMALL)
                return
            for box, x in zip(line, _spread(line, is_alone=len(self._lines) == 1)):
                axes.broken_barh([(x, _SWATCH)], (y - 0.04, 0.08), color=box.colour, lw=0)
                axes.text(x + 1.4 * _SWATCH, y, box.caption, va="center", size=SMALL)
                if len(self._lines) == 1:
                    middle = box.start + box.width * box.copies / 2
                    corners = [middle, x + _SWATCH / 2, x + _SWATCH / 2]
                    axes.plot(corners, [bottom, y - 0.11, y - 0.04], color=INK, lw=0.4)


class MemoryPanel:
    def __init__(self, launch: LaunchTime, colours: Mapping[str, str]) -> None:
        names, self._kernel = launch.walk.legend().allocs, launch.name
        spaces = [space for space in Space if any(alloc.space is space for alloc in names)]
        self._rows = [_Row(space, launch.chip.capacity(space), names, colours) for space in spaces]
        self.inches = sum(row.inches for row in self._rows)

    def draw(self, axes: Axes) -> None:
        top, middles = 0.0, list[float]()
        for row in self._rows:
            row.draw(axes, top)
            middles.append(top + row.bar_inches / 2)
            top += row.inches
        frame(axes, f"On-chip memory of @{self._kernel}", "address (% of capacity)")
        axes.set_yticks(middles, [row.heading for row in self._rows])
        note_rows(axes, middles, [row.note for row in self._rows])
        axes.set(xlim=(0, 100), ylim=(self.inches, 0))


def _extent(alloc: AllocOp) -> tuple[int, int]:
    start = alloc.address or 0
    return start, start + alloc.copy_bytes * alloc.copy_count


def _bytes_covered(allocs: Sequence[AllocOp]) -> int:
    """`allocs` are in the order of their addresses."""
    covered = reached = 0
    for start, end in map(_extent, allocs):
        covered += max(0, end - max(start, reached))
        reached = max(reached, end)
    return covered


def _levels(allocs: Sequence[AllocOp]) -> list[int]:
    """Buffers that take turns at the same bytes are drawn one above another."""
    levels: list[int] = []
    ends: dict[int, int] = {}
    for start, end in map(_extent, allocs):
        levels.append(next((level for level, x in ends.items() if x <= start), len(ends)))
        ends[levels[-1]] = end
    return levels


def _width(caption: str) -> float:
    return (len(caption) + 1) * _CHARACTER


def _room_for(box: _Box) -> float:
    return _width(box.caption) + 2 * _SWATCH


def _wrapped(boxes: Sequence[_Box]) -> list[list[_Box]]:
    lines: list[list[_Box]] = []
    for box in boxes:
        if not lines or sum(map(_room_for, [*lines[-1], box])) > 100:
            lines.append([])
        lines[-1].append(box)
    return lines


def _spread(line: Sequence[_Box], *, is_alone: bool) -> list[float]:
    """Where each caption starts. In a line that `is_alone`, as near its buffer as it can."""
    starts: list[float] = []
    reached, to_come = 0.0, sum(map(_room_for, line))
    for box in line:
        starts.append(max(reached, min(box.start * is_alone, 100 - to_come)))
        reached, to_come = starts[-1] + _room_for(box), to_come - _room_for(box)
    return starts
