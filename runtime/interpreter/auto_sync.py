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
from ascend_dialect.runtime.interpreter.checks.events import Action
from ascend_dialect.runtime.interpreter.machine import PIPE_NUMBERS, Core
from ascend_dialect.runtime.interpreter.memory import Buffer
from ascend_dialect.runtime.interpreter.recording import Issued


class AutoSync:
    """Called before a vector core logs an action. What it adds is recorded, and so takes time."""

    def __init__(self) -> None:
        self._fence = cache(_fence)

    def __call__(
        self, core: Core, action: Action, buffers: Sequence[Buffer], starts: Sequence[int]
    ) -> None:
        pipe = PIPE_NUMBERS[action.pipe]
        while (earlier := core.rival_of(action, buffers, starts)) is not None:
            source = earlier.action.pipe
            if earlier.place != core.place or (source, action.pipe) not in AUTOMATIC_SYNC:
                return
            core.wait(pipe, core.finished(PIPE_NUMBERS[source]))
            if core.run.recording is not None:
                # One past the last id, so that it never meets a flag of the kernel's own.
                id = core.run.chip.family.event_ids
                for op in self._fence(action.op, source, action.pipe):
                    core.stream.append(Issued(op, core.place.mix_half, (), (), (id,)))


def _fence(before: Operation, source: Pipe, destination: Pipe) -> Sequence[Operation]:
    ops: list[Operation] = [PipeBarrierOp(source)] if source is destination else []
    ops = ops or [kind((source, destination), 0) for kind in (SetFlagOp, WaitFlagOp)]
    for op in ops:
        op.location = before.location
    return ops
