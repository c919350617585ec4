"""The sync that the vendor's compiler adds by itself, supplied just where an access would race."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from xdsl.ir import Operation

from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.ops.instructions.sync import (
    AUTOMATIC_SYNC,
    PipeBarrierOp,
    SetFlagOp,
    WaitFlagOp,
)
from ascend_dialect.runtime.interpreter.checks.events import Event
from ascend_dialect.runtime.interpreter.machine import PIPE_NUMBERS, Core
from ascend_dialect.runtime.interpreter.recording import Issued


class AutoSync:
    """Called when an access of a vector core would race. What it adds is recorded, and timed."""

    def __init__(self) -> None:
        self._fence = cache(_fence)

    def __call__(self, core: Core, earlier: Event, later: Event) -> bool:
        source, destination = earlier.action.pipe, later.action.pipe
        if earlier.place != core.place or (source, destination) not in AUTOMATIC_SYNC:
            return False
        core.wait(PIPE_NUMBERS[destination], core.finished(PIPE_NUMBERS[source]))
        if core.run.recording is not None:
            # One past the last id, so that it never meets a flag of the kernel's own.
            id = core.run.chip.family.event_ids
            for op in self._fence(later.action.op, source, destination):
                core.stream.append(Issued(op, core.place.mix_half, (), (), (id,)))
        return True


def _fence(before: Operation, source: Pipe, destination: Pipe) -> Sequence[Operation]:
    ops: list[Operation] = [PipeBarrierOp(source)] if source is destination else []
    ops = ops or [kind((source, destination), 0) for kind in (SetFlagOp, WaitFlagOp)]
    for op in ops:
        op.location = before.location
    return ops
