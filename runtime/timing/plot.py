"""A picture of one core's pipes over time, and of its on-chip memories."""

# Matplotlib's keyword arguments have no types.
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false

from __future__ import annotations

import os
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import cycle
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.errors import InputError, format_bytes
from ascend_dialect.hardware.chips import KIB, CoreKind, Pipe, Space
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.runtime.timing.activities import PIPE_ORDER, PipeClocks, Sample
from ascend_dialect.runtime.timing.lanes import Floats
from ascend_dialect.runtime.timing.launches import LaunchTime
from ascend_dialect.runtime.timing.legend import Legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FORMATS = ("png", "svg")
_MOST_SPANS = 150_000
_LEGIBLE_SPANS = 600
"""A timeline with more than this gets a closer view of its start."""
_PIXELS, _BINS, _HEIGHT = 1500, 100, 0.76
_PALETTE = ("#4e79a7", "#f28e2b", "#76b7b2", "#edc948", "#59a14f", "#b07aa1", "#e15759", "#9c755f")
_EXTRAPOLATED = "more of the same"
_GREY, _PALE = "#8a8a8a", "#ececec"
# Names come from the IR, so a `$` in one must not start a formula.
_STYLE = {"text.parse_math": False, "font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "plot"}


@dataclass(frozen=True)
class _Bar:
    queue: PipeClocks
    start: float
    end: float
    colour: str


@dataclass(frozen=True)
class _Gap:
    """A stretch of time without bars, and why."""

    start: float
    end: float
    label: str


def draw(title: str, launches: Sequence[LaunchTime], path: str | os.PathLike[str]) -> None:
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in _FORMATS:
        raise InputError(f"cannot plot to {os.fspath(path)}: the name must end in .png or .svg")
    try:
        from matplotlib import rc_context
        from matplotlib.figure import Figure
    except ImportError:
        note = "pip install matplotlib"
        raise InputError("plots need matplotlib", notes=[note]) from None
    image = BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():  # pyright: ignore[reportArgumentType]
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(layout="constrained")
        _fill(figure, title, launches)
        figure.savefig(
            image, format=format, dpi=130, metadata={"Date": None} if format == "svg" else None
        )
    try:
        Path(path).write_bytes(image.getvalue())
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror}") from None


def _fill(figure: Figure, title: str, launches: Sequence[LaunchTime]) -> None:
    # Matplotlib's own wrapping reads formulas whatever the style says.
    figure.suptitle(
        fill("".join(c if c.isprintable() else "?" for c in title), 150, max_lines=2), size=10
    )
    if not launches:
        return figure.set_size_inches(11, 1)
    bars, gaps = _timeline(launches)
    longest = max(launches, key=lambda launch: launch.time_us)
    legend = longest.walk.legend()
    allocs = legend.allocs
    rows = len({_row_name(bar.queue) for bar in bars})
    end = sum(launch.time_us for launch in launches)
    views = {"Pipes of the slowest core, coloured by buffer": (0.0, end)}
    if len(bars) > 2 * _LEGIBLE_SPANS:
        offset = sum(launch.time_us for launch in launches[: launches.index(longest)])
        starts = sorted(bar.end for bar in bars if bar.start >= offset)
        if len(starts) > _LEGIBLE_SPANS:
            views["The start, closer"] = offset + longest.overhead_us, starts[_LEGIBLE_SPANS]
    heights = [0.75 + 0.26 * rows] * len(views)
    heights += [0.75 + 0.36 * len({alloc.space for alloc in allocs})] * bool(allocs)
    figure.set_size_inches(11, 0.4 + sum(heights))
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (heading, window) in zip(panels, views.items()):
        _draw_pipes(axes, heading, window, bars, gaps)
    if allocs:
        _draw_memories(panels[-1], longest, legend)


def _colours(legend: Legend) -> dict[Operation, str]:
    """Each on-chip buffer has a colour, which the instructions that use it share."""
    colours: dict[Operation, str] = dict(zip(legend.allocs, cycle(_PALETTE)))
    for op in legend.targets:
        colours[op] = colours.get(legend.homes.get(op, op), _PALETTE[0])
    return colours


def _timeline(launches: Sequence[LaunchTime]) -> tuple[list[_Bar], list[_Gap]]:
    bars: list[_Bar] = []
    gaps: list[_Gap] = []
    now, limit = 0.0, _MOST_SPANS / len(launches)
    for launch in launches:
        gaps.append(_Gap(now, now := now + launch.overhead_us, "launch"))
        lane, mhz, colours = launch.slowest, launch.chip.mhz, _colours(launch.walk.legend())
        spans, shown = launch.record(limit).spans, now
        # The scalar unit's issuing is clutter, unless it holds the pipes up.
        scalar = (busy[lane] for q, busy in launch.usage.busy.items() if q.pipe is Pipe.S)
        shows_issue = 2 * max(scalar, default=0) > launch.cycles
        for span in spans:
            if span.lanes is None or span.lanes[lane]:
                start, end = now + span.start[lane] / mhz, now + span.end[lane] / mhz
                shown = max(shown, end)
                if isinstance(span.step, Sample):
                    gaps.append(_Gap(start, end, _EXTRAPOLATED))
                elif isinstance(span.step.op, Instruction) or shows_issue:
                    bars.append(_Bar(span.step.queue, start, end, colours.get(span.step.op, _GREY)))
        now += launch.cycles / mhz
        if len(spans) >= limit:
            gaps.append(_Gap(shown, now, "not drawn"))
    return bars, gaps


def _row_name(queue: PipeClocks) -> str:
    half = "" if queue.half is None else f" {queue.half}"
    return f"{queue.core.value}{half} {queue.pipe.name}"


def _draw_pipes(
    axes: Axes, heading: str, window: tuple[float, float], bars: list[_Bar], gaps: list[_Gap]
) -> None:
    def place(queue: PipeClocks) -> tuple[bool, int, int]:
        return queue.core is CoreKind.VECTOR, queue.half or 0, PIPE_ORDER.index(queue.pipe)

    left, right = window
    pixel = (right - left) / _PIXELS
    rows = list(dict.fromkeys(map(_row_name, sorted({bar.queue for bar in bars}, key=place))))
    groups: dict[tuple[int, str], list[tuple[float, float]]] = defaultdict(list)
    for bar in bars:
        if bar.end > left and bar.start < right:
            groups[rows.index(_row_name(bar.queue)), bar.colour].append((bar.start, bar.end))
    if sum(map(len, groups.values())) > 2 * _LEGIBLE_SPANS:
        heading += "; height is the busy share"
        _draw_shares(axes, groups, np.linspace(left, right, _BINS + 1))
    else:
        for (row, colour), spans in groups.items():
            # A long bar gives up a pixel, to stand apart from the next.
            widths = [(a, b - a - pixel * (b - a > 8 * pixel)) for a, b in spans]
            axes.broken_barh(widths, (row - _HEIGHT / 2, _HEIGHT), color=colour, lw=0, snap=False)
    if any(gap.label == _EXTRAPOLATED and gap.start < right for gap in gaps):
        heading += "; shaded stretches are extrapolated"
    for gap in gaps:
        start, end = max(gap.start, left), min(gap.end, right)
        if end > start:
            axes.axvspan(start, end, color=_PALE, lw=0, zorder=0)
        if end - start > 20 * pixel:
            angle = 0 if end - start > 14 * pixel * len(gap.label) else 90
            middle = (start + end) / 2, (len(rows) - 1) / 2
            axes.text(*middle, gap.label, ha="center", va="center", rotation=angle, color="#555555")
    _frame(axes, heading, rows, "modelled time (µs)")
    axes.set_xlim(left, right)


def _draw_shares(
    axes: Axes, groups: dict[tuple[int, str], list[tuple[float, float]]], edges: Floats
) -> None:
    """For bars too many to tell apart: how much of each short stretch they fill."""
    floors: dict[int, Floats] = {}
    for (row, colour), spans in groups.items():
        starts, ends = np.array(spans).T
        busy = np.cumsum(ends - starts)
        totals = np.stack([busy - (ends - starts), busy], 1).ravel()
        shares = np.diff(np.interp(edges, np.ravel(spans), totals)) / np.diff(edges)
        floor = floors.get(row, np.full(len(shares), row + _HEIGHT / 2))
        floors[row] = floor - _HEIGHT * shares
        axes.stairs(floors[row], edges, baseline=floor, fill=True, color=colour, lw=0)


def _draw_memories(axes: Axes, launch: LaunchTime, legend: Legend) -> None:
    allocs = legend.allocs
    spaces = [space for space in Space if any(alloc.space is space for alloc in allocs)]
    colours, labels = _colours(legend), list[str]()
    for row, space in enumerate(spaces):
        capacity = launch.chip.capacity(space)
        labels.append(f"{space.name}, {capacity // KIB} KiB")
        axes.barh(row, 100, 0.8, color=_PALE)
        own = [alloc for alloc in allocs if alloc.space is space]
        levels = _levels(own)
        height = 0.8 / (max(levels) + 1)
        for alloc, level in zip(own, levels):
            width, middle = 100 * alloc.copy_bytes / capacity, row - 0.4 + (level + 0.5) * height
            name = allocs[alloc]
            for copy in range(alloc.copy_count):
                start = 100 * (alloc.address or 0) / capacity + copy * width
                axes.barh(middle, width, height, start, color=colours[alloc], edgecolor="white")
                short = f"{name}[{copy}]" if alloc.copy_count > 1 else name
                texts = f"{short}  {format_bytes(alloc.copy_bytes)}", short
                if text := next((text for text in texts if 0.7 * len(text) < width), None):
                    axes.text(start + width / 2, middle, text, ha="center", va="center", size=8)
    _frame(axes, f"On-chip memory of @{launch.name}", labels, "address (% of capacity)")
    axes.set_xlim(0, 100)


def _levels(allocs: Sequence[AllocOp]) -> list[int]:
    """Buffers that take turns at the same bytes are drawn one above another."""
    placed: list[tuple[int, int, int]] = []
    for alloc in allocs:
        start = alloc.address or 0
        end = start + alloc.copy_bytes * alloc.copy_count
        taken = {level for low, high, level in placed if low < end and start < high}
        placed.append((start, end, min(set(range(len(allocs))) - taken)))
    return [level for _, _, level in placed]


def _frame(axes: Axes, heading: str, rows: Sequence[str], unit: str) -> None:
    axes.set_title(heading, loc="left", size=9, weight="bold")
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    axes.set_xlabel(unit)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
