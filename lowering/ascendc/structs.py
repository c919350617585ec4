"""Parameter structs. A loop sets only the fields that change; the rest are set once, before it."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ascend_dialect.lowering.ascendc.cpp import Names, Source


@dataclass(frozen=True)
class Struct:
    """As one call needs it."""

    hint: str
    type: str
    fields: dict[str, str]
    varying: frozenset[str]
    """The fields whose values depend on the run."""

    @property
    def key(self) -> tuple[object, ...]:
        """Calls with the same key can share a variable."""
        if self.varying:
            return self.hint, self.type, *self.fields
        return self.type, *self.fields.items()


@dataclass
class _Hoisted:
    name: str
    uses: list[Struct] = field(default_factory=list[Struct])
    lines: list[dict[str, int]] = field(default_factory=list[dict[str, int]])
    """For each use, the line that sets each constant field."""

    def settled(self) -> dict[str, str]:
        """The fields that every use sets to the same constant."""
        return {
            name: value
            for name, value in self.uses[0].fields.items()
            if all(name not in use.varying and use.fields[name] == value for use in self.uses)
        }


class Structs:
    def __init__(self, out: Source, names: Names, fresh: Callable[[str], str]) -> None:
        self._out, self._names, self._fresh = out, names, fresh
        self._constant: dict[object, str] = {}
        """Those in scope that never change, by their keys."""
        self._hoisted: dict[object, _Hoisted] | None = None
        """While a loop is being written."""

    @property
    def is_in_loop(self) -> bool:
        return self._hoisted is not None

    @contextmanager
    def scope(self) -> Generator[None]:
        outer = dict(self._constant)
        yield
        self._constant = outer

    def declare(self, struct: Struct) -> str:
        """Gives the name of a variable that now holds it."""
        out = self._out
        if struct.key in self._constant:
            return self._constant[struct.key]
        if self._hoisted is None:
            name = self._fresh(struct.hint)
            _define(out, struct.type, name, struct.fields)
            if not struct.varying:
                self._constant[struct.key] = name
            return name
        if struct.key not in self._hoisted:
            self._hoisted[struct.key] = _Hoisted(self._fresh(struct.hint))
        hoisted, lines = self._hoisted[struct.key], dict[str, int]()
        self._names.pinned.add(hoisted.name)
        for name, value in struct.fields.items():
            lines[name] = len(out.lines)
            out.line(f"{hoisted.name}.{name} = {value};")
        hoisted.uses.append(struct)
        hoisted.lines.append(lines)
        return hoisted.name

    @contextmanager
    def outermost_loop(self) -> Generator[None]:
        out = self._out
        out.blank()
        start, before, moved = len(out.lines), Source(out.depth), set[int]()
        self._hoisted = {}
        yield
        for key, hoisted in self._hoisted.items():
            settled = hoisted.settled()
            _define(before, hoisted.uses[0].type, hoisted.name, settled)
            moved.update(lines[name] for lines in hoisted.lines for name in settled)
            if not hoisted.uses[0].varying:
                self._constant[key] = hoisted.name
        before.blank()
        loop = [line for n, line in enumerate(out.lines[start:], start) if n not in moved]
        out.lines[start:] = before.lines + loop
        out.blank()
        self._hoisted = None
        self._names.pinned.clear()


def _define(out: Source, type: str, name: str, fields: dict[str, str]) -> None:
    out.line(f"{type} {name};")
    for field_name, value in fields.items():
        out.line(f"{name}.{field_name} = {value};")
