"""Reports in the words of Ascend C."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Operation

from ascend_dialect.errors import Location
from ascend_dialect.frontends.ascendc.diagnostics import locate
from ascend_dialect.frontends.ascendc.stacks import Frame, Stack, Symbols
from ascend_dialect.frontends.ascendc.statements import flags_in, is_straight, loop_around
from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.ops.instructions.sync import NumberedFlag, SetFlagOp
from ascend_dialect.runtime.interpreter.checks.events import Indices
from ascend_dialect.runtime.interpreter.checks.speller import (
    ANY_ID,
    Placement,
    Speller,
    WrittenFlag,
    event_of,
)

_MOST_CALLERS = 8


def _with_callers(frames: list[Frame]) -> str:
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
            return _with_callers(frames)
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

    def id_of(self, op: Operation, indices: Indices) -> str | None:
        if (where := self.location(op, indices)) is None or not isinstance(op, NumberedFlag):
            return None
        own = (x for x in flags_in(where.file) if (x.line, x.event) == (where.line, event_of(op)))
        return next((flag.id for flag in own if isinstance(flag.id, str)), None)

    def flags_around(
        self, op: Operation, indices: Indices, event: str | None
    ) -> tuple[Sequence[WrittenFlag], Sequence[WrittenFlag]]:
        """Those in the file of `op`. Any that other code has run, as a queue does, come first."""
        if (where := self.location(op, indices)) is None:
            return [], []
        flags = [flag for flag in flags_in(where.file) if flag.event == event]
        loop, lines = loop_around(where.file, where.line), {flag.line for flag in flags}
        before = [
            WrittenFlag(isinstance(other, SetFlagOp), ANY_ID, "", False)
            for other in self.stacks
            if other is not op and isinstance(other, NumberedFlag) and event_of(other) == event
            if (at := self.location(other, ())) is None
            or at.file != where.file
            or at.line not in lines
        ]
        after: list[WrittenFlag] = []
        for line, is_set, _, id in flags:
            ids = ANY_ID if isinstance(id, str) else range(id, id + 1)
            if line != where.line or not isinstance(op, NumberedFlag):
                flag = WrittenFlag(is_set, ids, f"line {line}", line in loop)
                (before if line < where.line else after).append(flag)
        return before, after

    def _parting(self, first: Operation, second: Operation) -> tuple[Location, Location] | None:
        """The two calls that lead to the ops, in the innermost function that leads to both."""
        paths = (self._frames(op)[::-1] for op in (first, second))
        pairs = [(x.where, y.where) for x, y in zip(*paths)]
        return next((pair for pair in pairs if pair[0] != pair[1]), pairs[-1] if pairs else None)

    def _line(self, where: Location, reported: Operation) -> str:
        is_elsewhere = where.file != self._frames(reported)[0].where.file
        return f"line {where.line}{f' of {where.file}' * is_elsewhere}"

    def cross_core_placement(
        self, first: Operation, first_indices: Indices, second: Operation, second_indices: Indices
    ) -> Placement:
        if (calls := self._parting(first, second)) is None:
            return Placement("the first call", "the second call")
        return Placement(self._line(calls[0], second), self._line(calls[1], second))

    def placement(
        self, first: Operation, first_indices: Indices, second: Operation, second_indices: Indices
    ) -> Placement:
        """A set and its wait must run equally often, so they part only in straight-line code."""
        placement = self.cross_core_placement(first, first_indices, second, second_indices)
        calls = self._parting(first, second)
        return placement if calls and is_straight(*calls) else placement._replace(after=None)


def _event_id(id: int | str) -> str:
    return f"EVENT_ID{id}" if isinstance(id, int) else id


def _quoted(where: Location | None) -> Location | None:
    return where and locate(where.file, where.line, where.column)
