"""Python source under construction, and running it.

No name or string from the IR enters the text: values are numbered, and everything else that the
code needs is bound to a numbered global.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from itertools import count
from typing import Any

from xdsl.ir import Operation, SSAValue

from ascend_dialect.errors import FaultKind

_FILE = "<ascend>"


class Trap(Exception):
    """A fault with no location yet. `Source.op_at` finds its op from the traceback."""

    def __init__(self, kind: FaultKind, message: str, *notes: str) -> None:
        super().__init__(message)
        self.kind: FaultKind = kind
        self.notes = notes


def tuple_of(items: Iterable[str]) -> str:
    return "(" + "".join(f"{item}, " for item in items) + ")"


class Source:
    def __init__(self) -> None:
        self.op: Operation | None = None
        """The op that new lines belong to."""
        self._lines: list[str] = []
        self._ops: list[Operation | None] = []
        self._indent = 0
        self._numbers = count()
        self._names: dict[SSAValue, str] = {}
        self._bound: dict[int, str] = {}
        self._globals: dict[str, Any] = {}

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def name(self, value: SSAValue | int) -> str:
        """An expression for an SSA value or a literal."""
        if isinstance(value, int):
            return f"({value})" if value < 0 else str(value)
        if value not in self._names:
            self._names[value] = self.fresh("v")
        return self._names[value]

    def names(self, values: Iterable[SSAValue | int]) -> list[str]:
        return [self.name(value) for value in values]

    def alias(self, value: SSAValue, name: str) -> None:
        self._names[value] = name

    def bind(self, thing: object) -> str:
        """The name of a global that holds `thing`."""
        if id(thing) not in self._bound:
            name = self._bound[id(thing)] = self.fresh("g")
            self._globals[name] = thing
        return self._bound[id(thing)]

    def call(self, function: Callable[..., object], *arguments: str) -> str:
        return f"{self.bind(function)}({', '.join(arguments)})"

    def line(self, text: str) -> None:
        self._lines.append(" " * self._indent + text)
        self._ops.append(self.op)

    def assign(self, targets: Iterable[SSAValue], values: Iterable[SSAValue]) -> None:
        """A parallel copy, as for block arguments: all are read before any is written."""
        if names := self.names(targets):
            self.line(f"{', '.join(names)} = {', '.join(self.names(values))}")

    def define(self, op: Operation, expression: str) -> None:
        """Give the results of `op`, if it has any, the value of `expression`."""
        targets = ", ".join(self.names(op.results))
        self.line(f"{targets} = {expression}" if targets else expression)

    @contextmanager
    def suite(self, header: str) -> Generator[None]:
        self.line(f"{header}:")
        self._indent += 1
        length = len(self._lines)
        yield
        if len(self._lines) == length:
            self.line("pass")
        self._indent -= 1

    def load(self) -> dict[str, Any]:
        """Run the source, and return what it defines."""
        exec(compile("\n".join(self._lines), _FILE, "exec"), self._globals)
        return self._globals

    def op_at(self, error: BaseException) -> Operation | None:
        """The innermost op of this source that was running when `error` was raised."""
        op, entry = None, error.__traceback__
        while entry is not None:
            if entry.tb_frame.f_globals is self._globals:
                op = self._ops[entry.tb_lineno - 1]
            entry = entry.tb_next
        return op
