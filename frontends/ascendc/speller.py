"""Reports in the words of Ascend C."""

from __future__ import annotations

import re

from xdsl.ir import Operation

from ascend_dialect.errors import Location
from ascend_dialect.frontends.ascendc.diagnostics import locate, source_lines
from ascend_dialect.frontends.ascendc.stacks import Frame, Stack, Symbols
from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.runtime.interpreter.checks.events import Indices
from ascend_dialect.runtime.interpreter.checks.speller import Placement, Speller

_MOST_CALLERS = 8
_NAMING = [
    re.compile(pattern)
    for pattern in (
        r"\bInitBuffer\s*\(\s*(?:this->)?([^,()]+),",
        r"\baclrtMalloc\s*\([^,]*?&\s*\(?([\w.\[\]>-]+)",
        r"(\w+(?:\[[^\]]*\])?)\s*=[^=]",
        r">\s+(\w+)\s*[({]",
    )
]
_ARRAY_OPENING = re.compile(r"(\w+)\[\w*\]\s*=\s*\{\s*(?://.*)?$")


def name_at(file: str, line: int) -> str:
    """What the user calls the buffer that a statement makes."""
    lines = source_lines(file)
    # In an array's initialiser, with one element to a line.
    for index, text in enumerate(reversed(lines[: line - 1])):
        if match := _ARRAY_OPENING.search(text):
            return f"{match[1]}[{index}]"
        if not text.rstrip().endswith(","):
            break
    # The statement may begin on the line before, or go on to the next.
    for first, last in ((line, line), (line, line + 1), (line - 1, line)):
        text = " ".join(lines[max(first - 1, 0) : last])
        if first == last or (text.count(";") <= 1 and ";" not in "".join(lines[first - 1 : first])):
            for pattern in _NAMING:
                if match := pattern.search(text):
                    return match[1].strip()
    return f"the buffer of line {line}"


def quote(frames: list[Frame]) -> str:
    """The innermost line, and then the calls that led to it."""
    callers = [f"{'':>5} | called from {frame.where}" for frame in frames[1 : 1 + _MOST_CALLERS]]
    return "\n".join([frames[0].where.excerpt(), *callers])


class CppSpeller(Speller):
    """Each op stands for one call stack, so no execution needs `indices`."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.stacks: dict[Operation, Stack] = {}

    def _frames(self, op: Operation) -> list[Frame]:
        return self.symbols.frames(self.stacks.get(op, ()))

    def op_name(self, op: Operation) -> str:
        name = op.name.removeprefix("ascend.").title().replace("_", "")
        return self.symbols.api_call(self.stacks.get(op, ())) or name

    def operand_name(self, op: Operation, name: str) -> str:
        return {"lhs": "src0", "rhs": "src1"}.get(name, name)

    def location(self, op: Operation, indices: Indices) -> Location | None:
        frames = self._frames(op)
        return frames[0].where if frames else _quoted(Location.of(op))

    def source_of(self, op: Operation, indices: Indices) -> Location | None:
        return self.location(op, indices)

    def execution(self, op: Operation, indices: Indices) -> str:
        return ""

    def excerpt(self, op: Operation, indices: Indices) -> str:
        if frames := self._frames(op):
            return quote(frames)
        where = self.location(op, indices)
        return "" if where is None else where.excerpt()

    def set_flag(self, event: str, id: int | str) -> str:
        return f"SetFlag<HardEvent::{event}>({_event_id(id)})"

    def wait_flag(self, event: str, id: int | str) -> str:
        return f"WaitFlag<HardEvent::{event}>({_event_id(id)})"

    def pipe_barrier(self, pipe: Pipe) -> str:
        return f"PipeBarrier<PIPE_{pipe.name}>()"

    def cross_core_set(self, pipe: Pipe | None, id: int | str) -> str:
        return f"CrossCoreSetFlag<2, {'PIPE' if pipe is None else f'PIPE_{pipe.name}'}>({id})"

    def cross_core_wait(self, id: int | str) -> str:
        return f"CrossCoreWaitFlag({id})"

    def sync_all(self, mix: bool) -> str:
        return "SyncAll<false>()" if mix else "SyncAll()"

    def clean_cache(self, buffer: str) -> str:
        return "DataCacheCleanAndInvalid<T, CacheLine::ENTIRE_DATA_CACHE>(tensor)"

    def how_to_bypass(self) -> str:
        return "store with WriteGmByPassDCache, or with a DataCopy from UB"

    def how_to_share(self) -> str:
        return "use ReinterpretCast, or an offset into one tensor"

    def how_to_update_input(self) -> str:
        return "to update an input, pass it as the output too"

    def placement(
        self, first: Operation, first_indices: Indices, second: Operation, second_indices: Indices
    ) -> Placement:
        """The flags go in the innermost function that leads to both ops, and not in a library."""
        paths = [self._frames(op)[::-1] for op in (first, second)]
        if not all(paths):
            return Placement("the first call", "the second call")
        pairs = [(x.where, y.where) for x, y in zip(*paths)]
        x, y = next((pair for pair in pairs if pair[0] != pair[1]), pairs[-1])
        if x.file != y.file:
            return Placement(f"{x.file}:{x.line}", f"{y.file}:{y.line}")
        is_elsewhere = x.file != paths[1][-1].where.file
        after, before = (f"line {each.line}{f' of {x.file}' * is_elsewhere}" for each in (x, y))
        if x.line < y.line or (x.line == y.line and x.column < y.column):
            return Placement(after, before)
        why = (
            "the race spans iterations, so also set the flag before the loop and wait for it after"
        )
        return Placement(after, before, why)


def _event_id(id: int | str) -> str:
    return f"EVENT_ID{id}" if isinstance(id, int) else id


def _quoted(where: Location | None) -> Location | None:
    return where and locate(where.file, where.line, where.column)
