"""The words of a report that depend on the language in which the kernel was written."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.builder.walks import function_of, loops_around, parents
from ascend_dialect.core.index import lower_bound, upper_bound
from ascend_dialect.errors import Location
from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.ops.instructions.sync import CrossCoreSetOp, FlagOp, NumberedFlag, SetFlagOp
from ascend_dialect.ops.names import value_name
from ascend_dialect.ops.structure.launch import OnVectorCoresOp

Indices = tuple[Any, ...]
"""Tells one execution of an op from the others. Only a `Speller` looks inside it.

From IR it is the counters of the loops around the op, outermost first. A front end may pass
anything else, such as a call stack.
"""

ANY_ID = range(16)
_WIDEST_OP = 160


class Placement(NamedTuple):
    """Where the set and the wait that order two ops should go."""

    after: str | None
    """None if the set goes just before the wait."""
    before: str
    caveat: str = ""


class WrittenFlag(NamedTuple):
    """A set or a wait in a kernel's source, as seen from another op."""

    is_set: bool
    ids: range
    """Those that it may have."""
    spot: str
    is_in_same_loop: bool
    """Whether it is in the innermost loop around that op."""


class Speller:
    """Spells ops, positions and fixes as IR. A front end for another language subclasses it.

    The checker decides what is wrong and which fix applies. It never spells either itself:

        class Cpp(Speller):
            def set_flag(self, event, id):
                return f"SetFlag<HardEvent::{event}>({id})"
    """

    def op_name(self, op: Operation) -> str:
        return op.name

    def operand_name(self, op: Operation, name: str) -> str:
        """`name` is one of an instruction's `roles`."""
        return name

    def location(self, op: Operation, indices: Indices) -> Location | None:
        return Location.of(op)

    def execution(self, op: Operation, indices: Indices) -> str:
        """Follows the name of the core, as ` with %task = 3, %k = 0` does."""
        counters = (loop.regions[0].block.args[0] for loop in loops_around(op))
        parts = [
            f"{value_name(counter, f'loop {depth}')} = {index}"
            for depth, (counter, index) in enumerate(zip(counters, indices), 1)
        ]
        return f" with {', '.join(parts)}" if parts else ""

    def source_of(self, op: Operation, indices: Indices) -> Location | None:
        """The line that shows `op` itself, and not an operator that it was lowered from."""
        where = self.location(op, indices)
        return where if where is not None and self.op_name(op) in where.text else None

    def excerpt(self, op: Operation, indices: Indices) -> str:
        """The source line of `op`, or its IR if a pass made it."""
        if (where := self.source_of(op, indices)) is not None:
            return where.excerpt()
        return f"{'':>5} | {str(op).splitlines()[0][:_WIDEST_OP]}"

    def set_flag(self, event: str, id: int | str) -> str:
        return f"ascend.set_flag {event}, {id}"

    def wait_flag(self, event: str, id: int | str) -> str:
        return f"ascend.wait_flag {event}, {id}"

    def pipe_barrier(self, pipe: Pipe) -> str:
        return f"ascend.pipe_barrier {pipe.name}"

    def cross_core_set(self, pipe: Pipe | None, id: int | str) -> str:
        """`pipe` is None where the user has to choose it."""
        return f"ascend.cross_core_set {'PIPE' if pipe is None else pipe.name}, {id}"

    def cross_core_wait(self, id: int | str) -> str:
        return f"ascend.cross_core_wait {id}"

    def clean_cache(self, buffer: str) -> str:
        return f"ascend.clean_cache all {buffer}"

    def how_to_bypass(self) -> str:
        return "store with `ascend.set_value bypass`, or with a copy from UB"

    def sync_all(self, mix: bool) -> str:
        return "ascend.sync_all mix" if mix else "ascend.sync_all"

    def how_to_share(self) -> str:
        """How to give the same bytes a second name on purpose."""
        return "use an ascend.view"

    def how_to_update_input(self) -> str:
        return "to update an input NAME, call the output NAME_ref"

    def spot(self, op: Operation, indices: Indices, ordinal: str) -> str:
        """Where a fix goes. Without a line, `ordinal` tells the op from others, as "first" does."""
        where = self.source_of(op, indices)
        return f"the {ordinal} op" if where is None else f"line {where.line}"

    def id_of(self, op: Operation, indices: Indices) -> str | None:
        """How the source gives the id of a flag, if it computes it."""
        id = op.id if isinstance(op, NumberedFlag) else None
        return value_name(id, "") if isinstance(id, SSAValue) else None

    def flags_around(
        self, op: Operation, indices: Indices, event: str | None
    ) -> tuple[Sequence[WrittenFlag], Sequence[WrittenFlag]]:
        """Those of `event`, or with None those between cores, written before `op` and after it."""
        tracer, ops, loop = Tracer(), list((function_of(op) or op).walk()), loops_around(op)[-1:]

        def written(flag: NumberedFlag) -> WrittenFlag:
            id, is_set = tracer.trace(flag.id), isinstance(flag, SetFlagOp | CrossCoreSetOp)
            ids = range(int(max(lower_bound(id), 0)), int(min(upper_bound(id) + 1, len(ANY_ID))))
            spot = self.spot(flag, (), "setting" if is_set else "waiting")
            return WrittenFlag(is_set, ids, spot, any(each.is_ancestor(flag) for each in loop))

        def among(ops: Sequence[Operation]) -> list[WrittenFlag]:
            flags = (each for each in ops if isinstance(each, NumberedFlag))
            return [written(flag) for flag in flags if event_of(flag) == event]

        return among(ops[: ops.index(op)]), among(ops[ops.index(op) + 1 :])

    def cross_core_placement(
        self, first: Operation, first_indices: Indices, second: Operation, second_indices: Indices
    ) -> Placement:
        return self.placement(first, first_indices, second, second_indices)

    def placement(
        self, first: Operation, first_indices: Indices, second: Operation, second_indices: Indices
    ) -> Placement:
        """A set and its wait must run equally often, so they go in the ops' innermost common block.

        If `first` is in a loop that ends before `second`, the set goes after that loop.
        """
        paths = [[op, *parents(op)][::-1] for op in (first, second)]
        depth = max(n for n, (x, y) in enumerate(zip(*paths)) if x.parent is y.parent)
        x, y = (path[depth] for path in paths)
        is_loop_carried = not isinstance(x.parent_op(), FuncOp) and not x.is_before_in_block(y)
        # A vector core's flags must stay in its own code.
        x, y = (path[depth + isinstance(path[depth], OnVectorCoresOp)] for path in paths)
        after = self._spot_around(x, first, first_indices, "first")
        before = self._spot_around(y, second, second_indices, "second")
        if not is_loop_carried:
            return Placement(after, before)
        is_nested = len(set(loops_around(first)) & set(loops_around(second))) > 1
        loop = "the outermost loop" if is_nested else "the loop"
        why = f"the race spans iterations, so also set the flag before {loop} and wait for it after"
        return Placement(after, before, why)

    def _spot_around(self, outer: Operation, op: Operation, indices: Indices, ordinal: str) -> str:
        if outer is op:
            return self.spot(op, indices, ordinal)
        if (where := self.source_of(outer, ())) is None:
            return f"the {self.op_name(outer)} around the {ordinal} op"
        return f"the {self.op_name(outer)} of line {where.line}"


def event_of(flag: NumberedFlag) -> str | None:
    """None for a flag between cores."""
    return flag.event.data if isinstance(flag, FlagOp) else None


IR_SPELLER = Speller()
