"""unitFlag in time: a Fixpipe follows one fractal behind its Mmad, and the next Mmad behind it.

    with flags       M    [ Mmad ]           [ Mmad ]
                     FIX          [ Fixpipe ]
    with unitFlag    M    [ Mmad ]   [ Mmad ]
                     FIX   [ Fixpipe ]

Each page of L0C has clocks for when each pipe began and ended its last hand-over there. The other
pipe can begin a fractal after the one, and end a fractal after the other.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TypeGuard

from xdsl.ir import Operation

from ascend_dialect.core.index import ceil_div, known
from ascend_dialect.hardware.chips import Chip, Pipe
from ascend_dialect.ops.instructions.cube import (
    HAND_OVER,
    L0C_FRACTAL_BYTES,
    MmadOp,
    ResultInstruction,
)
from ascend_dialect.ops.instructions.fields import Values
from ascend_dialect.runtime.timing.activities import Activity, Follow, PipeClocks
from ascend_dialect.runtime.timing.costs import cost_on_chip
from ascend_dialect.runtime.timing.lanes import Lanes, fingerprint

_PAGE_BYTES = 16 << 10


def may_hand_over(op: Operation) -> TypeGuard[ResultInstruction]:
    return isinstance(op, ResultInstruction) and op.fields["unit_flag"] != 0


class UnitFlags:
    """Surrounds the activities of one op with what its unit flag adds."""

    def __init__(self, op: ResultInstruction, queue: PipeClocks, chip: Chip) -> None:
        self._op, self._queue, self._chip = op, queue, chip
        self._seen: dict[Hashable, tuple[list[Activity], list[Activity]]] = {}

    def around(
        self, groups: Iterable[tuple[tuple[int, ...], Lanes]]
    ) -> tuple[list[Activity], list[Activity]]:
        """Each group of lanes has its address in L0C, and then its `integer_fields`."""
        before: list[Activity] = []
        after: list[Activity] = []
        for numbers, lanes in groups:
            if (key := fingerprint(numbers, lanes)) not in self._seen:
                address, values = numbers[0], dict(zip(self._op.integer_fields, numbers[1:]))
                self._seen[key] = _around(self._op, values, address, self._queue, lanes, self._chip)
            before += self._seen[key][0]
            after += self._seen[key][1]
        return before, after


def _around(
    op: ResultInstruction, values: Values, address: int, queue: PipeClocks, lanes: Lanes, chip: Chip
) -> tuple[list[Activity], list[Activity]]:
    """What comes before and after the activity of `op`, whose operand in L0C is at `address`."""
    accesses = [x for x in op.accesses(values, chip) if x.stream.buffer == op.l0c and x.is_nonempty]
    if not accesses or not values["unit_flag"]:
        return [], []
    size = max(known(access.end) for access in accesses) * op.elements[op.l0c].size
    cost = cost_on_chip(op, values, chip)
    one_fractal = cost.cycles / ceil_div(size, L0C_FRACTAL_BYTES)
    other, latency = (Pipe.FIX, cost.latency) if isinstance(op, MmadOp) else (Pipe.M, 0)
    pages = range(address // _PAGE_BYTES, ceil_div(address + size, _PAGE_BYTES))

    def clocks(pipe: Pipe, moment: str) -> list[str]:
        return [f"{pipe.name} {moment} page {page}" for page in pages]

    before: list[Activity] = [Follow([queue.free], clocks(other, "began"), 0, lanes)]
    after: list[Activity] = [Follow([queue.free], clocks(other, "ended"), one_fractal, lanes)]
    if values["unit_flag"] == HAND_OVER:
        start = [queue.free, queue.issued]
        before.append(Follow(clocks(queue.pipe, "began"), start, one_fractal + latency, lanes))
        after.append(Follow(clocks(queue.pipe, "ended"), [queue.free], latency, lanes))
    return before, after
