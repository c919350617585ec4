"""The ops that synchronise cores, as steps on the launch's `Counters`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ascend_dialect.hardware.chips import Chip, CoreKind, Pipe
from ascend_dialect.ops.instructions.sync import CounterStep, CrossCoreOp, SyncAllOp
from ascend_dialect.runtime.interpreter.checks.events import Indices
from ascend_dialect.runtime.interpreter.counters import Wait
from ascend_dialect.runtime.interpreter.machine import PIPE_NUMBERS, Core
from ascend_dialect.runtime.interpreter.ops.flags import check_id


class PreparedCrossCore:
    def __init__(self, op: CrossCoreOp, chip: Chip, is_in_order: bool) -> None:
        self._op, self._family, self._is_in_order = op, chip.family, is_in_order
        self._steps = {kind.value: op.steps(kind, chip.family) for kind in CoreKind}

    def run(
        self, core: Core, indices: Indices, _: object, __: object, fields: tuple[int, ...]
    ) -> None:
        steps = self._steps[core.place.kind]
        if isinstance(self._op, SyncAllOp):
            core.drain()
        else:
            check_id(self._op, fields[0], self._family.cross_core_ids, core, indices)
        self._take(core, indices, steps, fields)

    def _take(
        self, core: Core, indices: Indices, steps: Sequence[CounterStep], fields: tuple[int, ...]
    ) -> None:
        for number, step in enumerate(steps):
            id = fields[0] if step.id is None else step.id
            pipe = PIPE_NUMBERS[Pipe.S if self._is_in_order else step.pipe]
            if step.mode is None:
                rest = partial(self._take, core, indices, steps[number + 1 :], fields)
                return core.counters.wait(core, Wait(self._op, indices, id, pipe, rest))
            core.counters.set(core, self._op, indices, step.mode, id, pipe)
