"""A stretch of a timeline, with a row for each pipe.

An instruction is a bar, and its latency a paler one behind it. A wait is a line under the bars, in
the colour of the pipe that it waits for, and an arrow from that pipe ends it.
"""

# Matplotlib's keyword arguments have no types.
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import pairwise
from math import inf

import numpy as np
from matplotlib.axes import Axes

from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.runtime.timing.activities import PipeClocks
from ascend_dialect.runtime.timing.drawing.style import (
    CHARACTERS,
    GREY,
    INK,
    PALE,
    PIPE_COLOURS,
    SMALL,
    frame,
    note_rows,
    printable,
)
from ascend_dialect.runtime.timing.lanes import Floats
from ascend_dialect.runtime.timing.timeline import (
    EXTRAPOLATED,
    Bar,
    Timeline,
    Wait,
    row_name,
    row_order,
)

LATENCY_ALPHA = 0.35
_ROW_INCHES = 0.33
_MOST_BARS, _MOST_ARROWS = 1200, 70
_PIXELS, _BINS = 1100, 110
# From the middle of a row, downwards.
_TOP, _BOTTOM, _WAIT = -0.4, 0.2, 0.33

Interval = tuple[float, float]


def awaited_name(pipe: Pipe | None) -> str:
    return "other blocks" if pipe is None else pipe.name


def wait_colour(pipe: Pipe | None) -> str:
    return "black" if pipe is None else PIPE_COLOURS[pipe]


class PipesPanel:
    def __init__(
        self,
        timeline: Timeline,
        colours: Mapping[str, str],
        heading: str,
        left: float,
        right: float,
    ) -> None:
        self._colours, self._heading, self._left, self._right = colours, heading, left, right
        self._pixel = (right - left) / _PIXELS
        self._bars = [x for x in timeline.bars if x.ready > left and x.start < right]
        self._waits = [x for x in timeline.waits if x.end > left and x.start < right]
        self._gaps = [x for x in timeline.gaps if min(x.end, right) > max(x.start, left)]
        queues = sorted({x.queue for x in (*self._bars, *self._waits)}, key=row_order)
        self._rows = {queue: row for row, queue in enumerate(queues)}
        self._labelled: dict[PipeClocks, list[Interval]] = defaultdict(list)
        self.inches = _ROW_INCHES * max(len(queues), 2)

    def draw(self, axes: Axes) -> None:
        heading, rows = self._heading, self._rows
        if len(self._bars) > _MOST_BARS:
            heading += "; height is the share of the time"
            self._draw_shares(axes)
        else:
            self._draw_bars(axes)
            self._draw_waits(axes)
        if any(gap.label == EXTRAPOLATED for gap in self._gaps):
            heading += "; shaded stretches are extrapolated"
        self._draw_gaps(axes)
        frame(axes, heading, "modelled time (µs)")
        axes.set_yticks(range(len(rows)), [row_name(queue) for queue in rows])
        for label, queue in zip(axes.get_yticklabels(), rows):
            label.set_color(PIPE_COLOURS[queue.pipe])
        note_rows(axes, range(len(rows)), [self._summary(queue) for queue in rows])
        axes.set(xlim=(self._left, self._right), ylim=(max(len(rows), 1) - 0.5, -0.5))

    def _fits(self, text: str, start: float, end: float) -> bool:
        return (end - start) * CHARACTERS > (len(text) + 2) * (self._right - self._left)

    def _label(self, axes: Axes, item: Bar | Wait, colour: str, *texts: str) -> None:
        """Write the first of `texts` that fits, where no label stands yet."""
        start, end = max(item.start, self._left), min(item.end, self._right)
        if (text := next((x for x in texts if self._fits(x, start, end)), None)) is None:
            return
        half, taken = len(text) * _PIXELS / CHARACTERS * self._pixel / 2, self._labelled[item.queue]
        for middle in ((start + end) / 2, end - 1.1 * half, start + 1.1 * half):
            if not any(a < middle + half and middle - half < b for a, b in taken):
                taken.append((middle - half, middle + half))
                y = self._rows[item.queue] + (_TOP + _BOTTOM) / 2
                axes.text(middle, y, text, ha="center", va="center", size=SMALL, color=colour)
                return

    def _draw_bars(self, axes: Axes) -> None:
        pixel, height = self._pixel, _BOTTOM - _TOP
        for (row, colour), spans in self._grouped(self._latencies).items():
            boxes = [(a, b - a) for a, b in spans]
            axes.broken_barh(boxes, (row + _TOP, height), color=colour, lw=0, alpha=LATENCY_ALPHA)
        for (row, colour), spans in self._grouped(self._bars).items():
            # A long bar gives up a pixel to stand apart from the next, and none is under a pixel.
            boxes = [(a, max(pixel, b - a - pixel * (b - a > 6 * pixel))) for a, b in spans]
            axes.broken_barh(boxes, (row + _TOP, height), color=colour, lw=0, snap=False)
        for bar in self._bars:
            self._label(axes, bar, "black", printable(bar.buffer))
        for tail in self._latencies:
            self._label(axes, tail, INK, f"latency of {printable(tail.buffer)}", "latency")

    @cached_property
    def _latencies(self) -> list[Bar]:
        """The stretches in which a pipe is idle, each with the result that will come next."""
        tails: list[Bar] = []
        for queue in self._rows:
            own = [bar for bar in self._bars if bar.queue is queue]
            busy = _merged((bar.start, bar.end) for bar in own)
            idle = [(a, b) for (_, a), (b, _) in pairwise([*busy, (inf, inf)])]
            reached = -inf
            for bar in own:
                first, reached = max(reached, bar.end), max(reached, bar.ready)
                for start, end in idle[bisect(idle, first, key=lambda span: span[1]) :]:
                    if max(start, first) >= reached:
                        break
                    tails.append(bar._replace(start=max(start, first), end=min(end, reached)))
        return tails

    def _grouped(self, bars: Iterable[Bar]) -> dict[tuple[int, str], list[Interval]]:
        """By their row and their colour."""
        groups: dict[tuple[int, str], list[Interval]] = defaultdict(list)
        for bar in bars:
            key = self._rows[bar.queue], self._colours.get(bar.buffer, GREY)
            groups[key].append((bar.start, bar.end))
        return groups

    def _draw_waits(self, axes: Axes) -> None:
        visible = [wait for wait in self._waits if wait.end - wait.start > 2 * self._pixel]
        axes.hlines(
            [self._rows[wait.queue] + _WAIT for wait in visible],
            [wait.start for wait in visible],
            [wait.end for wait in visible],
            [wait_colour(wait.awaited) for wait in visible],
            lw=1.5,
        )
        for wait in visible:
            row, colour = self._rows[wait.queue], wait_colour(wait.awaited)
            name = f"waits for {awaited_name(wait.awaited)}"
            if wait.source is not None and row_order(wait.source)[:2] != row_order(wait.queue)[:2]:
                name = f"waits for {row_name(wait.source)}"
            self._label(axes, wait, colour, f"{name} ({wait.cause})", name)
            if len(visible) <= _MOST_ARROWS and wait.source in self._rows:
                arrow = {
                    "arrowstyle": "-|>",
                    "color": colour,
                    "lw": 0.6,
                    "shrinkA": 0,
                    "shrinkB": 0,
                }
                tail, head = (wait.end, self._rows[wait.source]), (wait.end, row + _WAIT)
                axes.annotate("", head, tail, arrowprops=arrow, size=6)

    def _draw_shares(self, axes: Axes) -> None:
        """For bars too many to tell apart: how much of each short stretch they and waits fill."""
        edges = np.linspace(self._left, self._right, _BINS + 1)
        waits: dict[tuple[int, str], list[Interval]] = defaultdict(list)
        for wait in self._waits:
            waits[self._rows[wait.queue], wait_colour(wait.awaited)].append((wait.start, wait.end))
        for groups, base, height in (
            (self._grouped(self._bars), _BOTTOM, _TOP - _BOTTOM),
            (waits, _BOTTOM + 0.04, 0.22),
        ):
            floors: dict[int, Floats] = {}
            for (row, colour), spans in groups.items():
                floor = floors.get(row, np.full(_BINS, row + base))
                floors[row] = floor + height * _shares(spans, edges)
                axes.stairs(floors[row], edges, baseline=floor, fill=True, color=colour, lw=0)

    def _draw_gaps(self, axes: Axes) -> None:
        spans = [(gap.start, gap.end - gap.start) for gap in self._gaps]
        axes.broken_barh(spans, (-0.5, max(len(self._rows), 1)), color=PALE, lw=0, zorder=0)
        for gap in self._gaps:
            start, end = max(gap.start, self._left), min(gap.end, self._right)
            if end - start > 20 * self._pixel:
                middle = (start + end) / 2, (max(len(self._rows), 1) - 1) / 2
                angle = 0 if self._fits(gap.label, start, end) else 90
                axes.text(
                    *middle,
                    gap.label,
                    ha="center",
                    va="center",
                    rotation=angle,
                    color=INK,
                    size=SMALL,
                )

    def _summary(self, queue: PipeClocks) -> str:
        """How a pipe spends the time that is drawn, apart from launches."""
        edges = np.array([self._left, self._right])
        drawn = 1 - _shares([(gap.start, gap.end) for gap in self._gaps], edges)[0]

        def share(spans: Iterable[Interval]) -> float:
            return float(_shares(spans, edges)[0] / drawn) if drawn > 0 else 0

        waits: dict[Pipe | None, list[Interval]] = defaultdict(list)
        for wait in self._waits:
            if wait.queue is queue:
                waits[wait.awaited].append((wait.start, wait.end))
        lines = [f"busy {share((x.start, x.end) for x in self._bars if x.queue is queue):.0%}"]
        if waits:
            longest = max(waits, key=lambda pipe: share(waits[pipe]))
            lines.append(f"waits {share(waits[longest]):.0%} for {awaited_name(longest)}")
        return "\n".join(lines)


def _merged(spans: Iterable[Interval]) -> list[Interval]:
    merged: list[Interval] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif end > start:
            merged.append((start, end))
    return merged


def _shares(spans: Iterable[Interval], edges: Floats) -> Floats:
    """How much of the time between each two edges lies in some span."""
    if not (merged := _merged(spans)):
        return np.zeros(len(edges) - 1)
    lengths = np.diff(merged).ravel()
    totals = np.stack([np.cumsum(lengths) - lengths, np.cumsum(lengths)], 1).ravel()
    return np.diff(np.interp(edges, np.ravel(merged), totals)) / np.diff(edges)
