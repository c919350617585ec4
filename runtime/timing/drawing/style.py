"""The colours, the sizes and the frame that the panels share."""

# Matplotlib's keyword arguments have no types.
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false

from __future__ import annotations

from collections.abc import Sequence

from matplotlib.axes import Axes

from ascend_dialect.hardware.chips import Pipe

PANEL_INCHES = 8.6
CHARACTERS = 150
"""About how many of small text fit across a panel."""
SMALL = 7.5
GREY, PALE, INK = "#a3a3a3", "#eeeeee", "#444444"
BUFFER_COLOURS = (
    *("#6f9fd8", "#f5a04c", "#7cc27a", "#ea8384", "#b998d2", "#ecd05e", "#76c7c0", "#c19a82"),
    *("#f3a9d0", "#b9c759", "#a9cdf0", "#f9c99b", "#8c8fd6", "#b5e2b0", "#cf7fa8", "#d6c9a3"),
)
"""Light, to take black text and to differ from those of pipes."""
PIPE_COLOURS = {
    Pipe.MTE2: "#1047a9",
    Pipe.MTE1: "#c05a00",
    Pipe.M: "#11701f",
    Pipe.FIX: "#8a1f9c",
    Pipe.V: "#c1121f",
    Pipe.MTE3: "#00818a",
    Pipe.S: "#6b4f2a",
}


def printable(text: str, longest: int = 40) -> str:
    """SVG cannot hold control characters, and a long name would crowd the rest out."""
    short = text if len(text) <= longest else f"{text[: longest - 1]}…"
    return "".join(c if c.isprintable() else "?" for c in short)


def frame(axes: Axes, heading: str, unit: str) -> None:
    axes.set_title(printable(heading, 120), loc="left", size=9, weight="bold")
    axes.set_xlabel(unit)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)


def note_rows(axes: Axes, places: Sequence[float], notes: Sequence[str]) -> None:
    """Write beside the right end of each row."""
    for place, note in zip(places, notes):
        axes.text(1.01, place, note, transform=axes.get_yaxis_transform(), va="center", size=SMALL)
