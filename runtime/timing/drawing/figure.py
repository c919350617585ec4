"""Which panels a plot has, where they lie, and its legend."""

# Matplotlib's keyword arguments have no types.
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import ceil

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ascend_dialect.runtime.timing.activities import PIPE_ORDER
from ascend_dialect.runtime.timing.drawing.memory_panel import MemoryPanel
from ascend_dialect.runtime.timing.drawing.pipes_panel import (
    LATENCY_ALPHA,
    PipesPanel,
    awaited_name,
    wait_colour,
)
from ascend_dialect.runtime.timing.drawing.style import (
    BUFFER_COLOURS,
    CHARACTERS,
    GREY,
    PANEL_INCHES,
    SMALL,
    printable,
)
from ascend_dialect.runtime.timing.launches import LaunchTime
from ascend_dialect.runtime.timing.legend import without_copy
from ascend_dialect.runtime.timing.timeline import SCALAR_CODE, Timeline

_CLOSE_BARS = 150
"""How many a view of a kernel's start shows."""
# In inches.
_WIDTH, _LEFT, _TITLE, _ABOVE_PANEL, _BELOW_PANEL, _LEGEND_LINE = 11.3, 1.15, 0.5, 0.3, 0.5, 0.17


def figure_of(title: str, launches: Sequence[LaunchTime]) -> Figure:
    page = _Page()
    if launches:
        timeline = Timeline(launches)
        number = max(range(len(launches)), key=lambda n: launches[n].time_us)
        longest = launches[number]
        colours = _colours(timeline, longest)
        for heading, (left, right) in _views(timeline, number, longest.name).items():
            page.add_panel(PipesPanel(timeline, colours, heading, left, right))
        page.add_legend("buffers", _buffer_keys(timeline, colours))
        page.add_legend("waits for", _wait_keys(timeline))
        if (memory := MemoryPanel(longest, colours)).inches:
            page.add_panel(memory)
    return page.finish(title)


class _Page:
    """Parts go one below another. Until `finish`, they are placed in inches from the top."""

    def __init__(self) -> None:
        self._figure, self._depth = Figure(), _TITLE
        self._places: list[tuple[Axes, float, float]] = []

    def _axes(self, above: float, inches: float, below: float) -> Axes:
        axes = self._figure.add_axes((0, 0, 1, 1), label=str(len(self._places)))
        self._places.append((axes, self._depth + above + inches, inches))
        self._depth += above + inches + below
        return axes

    def add_panel(self, panel: PipesPanel | MemoryPanel) -> None:
        panel.draw(self._axes(_ABOVE_PANEL, panel.inches, _BELOW_PANEL))

    def add_legend(self, heading: str, keys: Mapping[str, Artist]) -> None:
        if not keys:
            return
        widths = [len(label) + 7 for label in keys]
        columns = len(keys) if sum(widths) < CHARACTERS else CHARACTERS // max(widths)
        axes = self._axes(0, _LEGEND_LINE * ceil(len(keys) / columns), 0.06)
        axes.set_axis_off()
        axes.text(-0.005, 1, heading, ha="right", va="top", weight="bold")
        spacing = {"borderpad": 0.1, "borderaxespad": 0, "columnspacing": 1.5, "handlelength": 1.6}
        handles, labels = list(keys.values()), list(keys)
        axes.legend(
            handles,
            labels,
            loc="upper left",
            ncols=columns,
            frameon=False,
            fontsize=SMALL,
            **spacing,
        )

    def finish(self, title: str) -> Figure:
        figure, depth = self._figure, self._depth
        figure.set_size_inches(_WIDTH, depth)
        for axes, bottom, inches in self._places:
            box = _LEFT / _WIDTH, 1 - bottom / depth, PANEL_INCHES / _WIDTH, inches / depth
            axes.set_position(box)
        lines = (printable(line, 140) for line in title.rsplit("\n", 1))
        figure.text(_LEFT / _WIDTH, 1 - 0.1 / depth, "\n".join(lines), va="top", size=10)
        return figure


def _views(timeline: Timeline, number: int, name: str) -> dict[str, tuple[float, float]]:
    """The whole call, and closer views of launch `number` until its bars can be told apart."""
    (start, end), first = timeline.kernels[number], timeline.kernels[0][0]
    # The first launch's overhead could fill the picture, so only its end is shown.
    views = {"Pipes of the slowest core": (_a_little_before(first, timeline.end), timeline.end)}
    if 2 * (end - start) < timeline.end - first:
        views[f"The longest launch, @{name}"] = _a_little_before(start, end), end
    ends = sorted(bar.ready for bar in timeline.bars if start <= bar.start < end)
    if len(ends) > 3 * _CLOSE_BARS:
        views[f"The start of @{name}"] = start, ends[_CLOSE_BARS]
    return views


def _a_little_before(start: float, end: float) -> float:
    return max(0, start - 0.03 * (end - start or start))


def _colours(timeline: Timeline, longest: LaunchTime) -> dict[str, str]:
    """By name, for the buffers of the longest launch and then the others, the busiest first."""
    busy: dict[str, float] = defaultdict(float)
    for bar in timeline.bars:
        busy[bar.buffer] += bar.ready - bar.start
    own = dict.fromkeys(map(without_copy, longest.walk.legend().allocs.values()))
    names = [name for name in {**own, **busy} if name != SCALAR_CODE]
    chosen = sorted(names, key=lambda name: (name not in own, -busy[name]))[: len(BUFFER_COLOURS)]
    return dict(zip(sorted(chosen, key=names.index), BUFFER_COLOURS))


def _buffer_keys(timeline: Timeline, colours: Mapping[str, str]) -> dict[str, Artist]:
    used = {bar.buffer for bar in timeline.bars}
    keys: dict[str, Artist] = {
        printable(name): Patch(color=colour) for name, colour in colours.items() if name in used
    }
    if others := used - colours.keys():
        keys[SCALAR_CODE if others == {SCALAR_CODE} else "others"] = Patch(color=GREY)
    if any(bar.ready > bar.end for bar in timeline.bars):
        keys["paler: latency"] = Patch(color=GREY, alpha=LATENCY_ALPHA, lw=0)
    return keys


def _wait_keys(timeline: Timeline) -> dict[str, Artist]:
    awaited = {wait.awaited for wait in timeline.waits}
    return {
        awaited_name(pipe): Line2D([], [], color=wait_colour(pipe))
        for pipe in (*PIPE_ORDER, None)
        if pipe in awaited
    }
