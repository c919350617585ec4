"""unitFlag in time: a Fixpipe follows one fractal behind its Mmad, and the next Mmad behind it.

    with flags       M    [ Mmad ]           [ Mmad ]
                     FIX          [ Fixpipe ]
    with unitFlag    M    [ Mmad ]   [ Mmad ]
                     FIX   [ Fixpipe ]

Each page of L0C has clocks for when each pipe began and ended its last hand-over there. The other
pipe can begin a fractal after the one, and end a fractal after the other.
"""

from __future__ import annotations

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
from ascend_dialect.runtime.timing.lanes import Lanes

_PAGE_BYTES = 16 << 10


def around(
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
