"""Queues before they are lowered: a ring of buffers, and the two flags that guard each."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from xdsl.ir import Operation

from ascend_dialect.hardware.chips import Chip
from ascend_dialect.ops.structure.queues import QueueAccess, QueueOp, value_name
from ascend_dialect.runtime.interpreter.checks.events import Indices
from ascend_dialect.runtime.interpreter.checks.reports import fault, report
from ascend_dialect.runtime.interpreter.machine import PIPE_NUMBERS, Clock, Core
from ascend_dialect.runtime.interpreter.memory import Buffer
from ascend_dialect.runtime.interpreter.ops.buffers import Allocation
from ascend_dialect.runtime.interpreter.ops.flags import Signal


class _Loan(NamedTuple):
    """A tensor that the kernel holds."""

    slot: int
    taken: Signal


class _Ring:
    """One queue on one core."""

    def __init__(self, name: str, buffers: int) -> None:
        self.name = name
        self.turn = 0
        self.free: dict[int, Clock | None] = dict.fromkeys(range(buffers))
        self.queued: deque[_Loan] = deque()
        self.held: dict[Buffer, _Loan] = {}


class PreparedQueue:
    def __init__(self, op: QueueOp, chip: Chip) -> None:
        self._op, self._name = op, value_name(op.result)
        position, count = op.position, op.buffer_count
        self._producer, self._consumer = (
            PIPE_NUMBERS[position.producer],
            PIPE_NUMBERS[position.consumer],
        )
        self._allocation = Allocation(op, self._name, op.result.type.tensor, count, None, chip)

    def _ring(self, core: Core) -> _Ring:
        if self not in core.queues:
            core.queues[self] = _Ring(self._name, self._op.buffer_count)
        return core.queues[self]

    def _lend(self, core: Core, indices: Indices, op: Operation, slot: int) -> Buffer:
        buffer = self._allocation.slot(core, indices, slot)
        tensor = Buffer(buffer.root, buffer.memories, buffer.start, buffer.size, buffer.view)
        self._ring(core).held[tensor] = _Loan(slot, Signal([], op, core.place, indices))
        return tensor

    def _take_back(self, core: Core, indices: Indices, op: QueueAccess, tensor: Buffer) -> _Loan:
        if (loan := self._ring(core).held.pop(tensor, None)) is None:
            message = f"{op.name}: {value_name(op.operands[1])} has already been queued or freed"
            raise fault("flag", message, op, core.place, indices)
        return loan

    def alloc_tensor(self, core: Core, indices: Indices, op: QueueAccess) -> Buffer:
        ring, count = self._ring(core), self._op.buffer_count
        slot = ring.turn % count
        if slot not in ring.free:
            loan = next(x for x in (*ring.held.values(), *ring.queued) if x.slot == slot)
            message = f"deadlock: the next buffer of {self._name}, of {count}, has not been freed"
            fix = "fix: free it with ascend.free_tensor first, or give the queue more buffers"
            raise fault(
                "deadlock",
                message,
                op,
                core.place,
                indices,
                f"it was last handled by {loan.taken}",
                fix,
            )
        if (clock := ring.free.pop(slot)) is not None:
            core.wait(self._producer, clock)
        ring.turn += 1
        return self._lend(core, indices, op, slot)

    def enque(self, core: Core, indices: Indices, op: QueueAccess, tensor: Buffer) -> None:
        ring, depth = self._ring(core), self._op.most_queued
        slot = self._take_back(core, indices, op, tensor).slot
        if len(ring.queued) >= depth:
            message = f"{op.name}: {self._name} is full; its depth is {depth}"
            fix = "fix: take a tensor out with ascend.deque first, or give the queue more depth"
            raise fault("flag", message, op, core.place, indices, fix)
        ring.queued.append(
            _Loan(slot, Signal(core.finished(self._producer), op, core.place, indices))
        )

    def deque(self, core: Core, indices: Indices, op: QueueAccess) -> Buffer:
        ring = self._ring(core)
        if not ring.queued:
            message = f"deadlock: {op.name} waits on {self._name}, which is empty"
            fix = "fix: put a tensor in with ascend.enque first"
            raise fault("deadlock", message, op, core.place, indices, fix)
        slot, signal = ring.queued.popleft()
        core.wait(self._consumer, signal.clock)
        return self._lend(core, indices, op, slot)

    def free_tensor(self, core: Core, indices: Indices, op: QueueAccess, tensor: Buffer) -> None:
        slot = self._take_back(core, indices, op, tensor).slot
        self._ring(core).free[slot] = core.finished(self._consumer)


def check_tensors_returned(core: Core) -> None:
    """At the end of a kernel."""
    for ring in core.queues.values():
        for loans, state, fix in (
            (ring.queued, "still queued", "take it out with ascend.deque, and free it"),
            (ring.held.values(), "not freed", "give it back with ascend.free_tensor"),
        ):
            for _, signal in loans:
                message = f"a tensor of {ring.name} is {state} when the kernel ends"
                notes = f"it was last handled by {signal}", f"fix: {fix}"
                raise report("flag", message, signal.op, notes)
