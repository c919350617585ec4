"""A picture of one core's pipes over time, and of its on-chip memories."""

# Matplotlib's keyword arguments have no types.
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from ascend_dialect.errors import InputError
from ascend_dialect.runtime.timing.launches import LaunchTime

_FORMATS = ("png", "svg")
# Names come from the user, so a `$` in one must not start a formula.
_STYLE = {"text.parse_math": False, "font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "plot"}


@dataclass(frozen=True, repr=False)
class Plot:
    """It is drawn when it is saved, or shown in a notebook."""

    title: str
    launches: Sequence[LaunchTime]

    def save(self, path: str | os.PathLike[str]) -> None:
        format = Path(path).suffix.lower().removeprefix(".")
        if format not in _FORMATS:
            raise InputError(f"cannot plot to {os.fspath(path)}: the name must end in .png or .svg")
        image = self._render(format)
        try:
            Path(path).write_bytes(image)
        except OSError as error:
            raise InputError(f"cannot write {os.fspath(path)}: {error.strerror}") from None

    def _render(self, format: str) -> bytes:
        try:
            from matplotlib import rc_context
        except ImportError:
            raise InputError("plots need matplotlib", notes=["pip install matplotlib"]) from None
        from ascend_dialect.runtime.timing.drawing.figure import figure_of

        image, metadata = BytesIO(), {"Date": None} if format == "svg" else None
        with rc_context(_STYLE), warnings.catch_warnings():  # pyright: ignore[reportArgumentType]
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure = figure_of(self.title, self.launches)
            figure.savefig(image, format=format, dpi=130, metadata=metadata)
        return image.getvalue()

    def _repr_svg_(self) -> str:
        return self._render("svg").decode()

    def __repr__(self) -> str:
        return f"<Plot {self.title.splitlines()[0]}>"
