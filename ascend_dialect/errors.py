"""The errors that users see, and the source positions they point at."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from xdsl.dialects.builtin import FileLineColLoc
from xdsl.ir import Operation

FaultKind = Literal["race", "deadlock", "flag", "bounds", "uninitialized", "alignment", "index"]

_WIDEST_EXCERPT = 200
_NEAR_RATIO = 0.8


class SourceName(str):
    """A file name that keeps the file's text, so that a location can quote it at any time."""

    lines: Sequence[str] = ()


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    column: int
    text: str = ""

    @staticmethod
    def at(file: str, line: int, column: int) -> Location:
        lines = file.lines if isinstance(file, SourceName) else ()
        return Location(str(file), line, column, lines[line - 1] if 0 < line <= len(lines) else "")

    @staticmethod
    def of(op: Operation | None) -> Location | None:
        """Where `op`, or failing that the nearest op around it, was written."""
        while op is not None:
            if isinstance(loc := op.location, FileLineColLoc):
                return Location.at(loc.filename.data, loc.line.data, loc.column.data)
            op = op.parent_op()
        return None

    def excerpt(self) -> str:
        """The source line behind its number, cut to a readable width."""
        start = max(0, self.column - _WIDEST_EXCERPT // 2)
        text = self.text[start : start + _WIDEST_EXCERPT].strip().expandtabs(1)
        return f"{self.line:>5} | " + "".join(c if c.isprintable() else "?" for c in text)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class AscendError(Exception):
    """Base of every error that this package raises for bad input."""

    def __init__(
        self, message: str, at: Operation | Location | None = None, notes: Iterable[str] = ()
    ) -> None:
        super().__init__(message)
        self.message = message
        self.location = at if isinstance(at, Location) else Location.of(at)
        self.notes = tuple(notes)

    def __str__(self) -> str:
        where = self.location
        lines = [f"{where}: error: {self.message}" if where else f"error: {self.message}"]
        lines += [f"  note: {note}" for note in self.notes]
        if where and where.text:
            lines.append(where.excerpt())
        return "\n".join(lines)


class CompileError(AscendError):
    """The IR is wrong, or cannot be lowered for the chip."""


class InputError(AscendError):
    """An argument or a file is wrong."""


class KernelError(AscendError):
    """A fault found while a kernel ran."""

    def __init__(
        self,
        kind: FaultKind,
        message: str,
        at: Operation | Location | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        super().__init__(message, at, notes)
        self.kind: FaultKind = kind

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.kind, self.message, self.location, self.notes)


class KernelFaultsError(KernelError):
    """All the distinct `faults` of a run that kept going. Its other fields are the first one's."""

    def __init__(self, faults: Sequence[KernelError], stop: AscendError | None = None) -> None:
        """`stop` is what ended the run early, if it was not a fault."""
        first = faults[0]
        super().__init__(first.kind, first.message, first.location, first.notes)
        self.faults, self.stop = tuple(faults), stop

    def __str__(self) -> str:
        count = f"{len(self.faults)} distinct fault{'s' * (len(self.faults) > 1)}"
        return "\n\n".join(map(str, filter(None, [*self.faults, self.stop, count])))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.faults, self.stop)


def unknown_name(what: str, name: str, known: Iterable[str]) -> str:
    """A message for a misspelt name, offering the nearest right one or else a short list."""
    spellings = {option.lower(): option for option in known}
    message = f"unknown {what} '{name[:80]}'"
    written = name[:80].lower()
    candidates = [option for option in spellings if _is_near_past_prefix(written, option)]
    if nearest := difflib.get_close_matches(written, candidates, n=1):
        return f"{message}; did you mean '{spellings[nearest[0]]}'?"
    if 0 < len(spellings) <= 12:
        return f"{message}; choose from {', '.join(spellings.values())}"
    return message


def _is_near_past_prefix(name: str, option: str) -> bool:
    """A dialect's prefix alone must not make `ascend.top_k` look like `ascend.copy`."""
    prefix = re.match(r"\w+[.-]", name)
    if prefix is None or not option.startswith(prefix[0]):
        return True
    rests = name.removeprefix(prefix[0]), option.removeprefix(prefix[0])
    return difflib.SequenceMatcher(None, *rests).ratio() >= _NEAR_RATIO


def format_bytes(count: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        # On-chip memories are quoted in KiB, so larger units start late.
        if count >= (1 if unit == "KiB" else 8) << shift:
            return f"{count / (1 << shift):.2f}".rstrip("0").rstrip(".") + f" {unit}"
    return f"{count} B"
