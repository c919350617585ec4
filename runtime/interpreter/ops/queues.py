"""Running queues before they are lowered: `QueueState`, with a clock for each slot's flag."""

from __future__ import annotations

from dataclasses import dataclass, field

from ascend_dialect.hardware.chips import Chip
from ascend_dialect.ops.names import value_name
from ascend_dialect.ops.structure.queue_protocol import (
    NoFreeSlot,
    QueueEmpty,
    QueueFull,
    QueueState,
    WrongEvent,
    event_of,
)
from ascend_dialect.ops.structure.queues import QueueAccess, QueueOp
from ascend_dialect.runtime.interpreter.checks.events import Indices
from ascend_dialect.runtime.interpreter.checks.reports import fault, report
from ascend_dialect.runtime.interpreter.checks.signals import Signal
from ascend_dialect.runtime.interpreter.machine import PIPE_NUMBERS, Core
from ascend_dialect.runtime.interpreter.memory import Buffer
from ascend_dialect.runtime.interpreter.ops.buffers import Allocation


@dataclass
class _CoreQueue:
    """One queue on one core."""

    state: QueueState[Buffer]
    last_event: dict[int, Signal] = field(default_factory=dict[int, Signal])
    """The last op on each slot. That of an EnQue or a FreeTensor carries its flag's clock."""


class PreparedQueue:
    def __init__(self, op: QueueOp, chip: Chip) -> None:
        self._op, self._name = op, value_name(op.result, "a queue")
        tensor, count = op.result.type.tensor, op.buffer_count
        self._allocation = Allocation(op, self._name, tensor, count, None, chip)

    def alloc_tensor(self, core: Core, indices: Indices, op: QueueAccess) -> Buffer:
        queue = self._on(core)
        try:
            slot = queue.state.slot_to_allocate()
        except NoFreeSlot:
            count = self._op.buffer_count
            message = f"deadlock: the next buffer of {self._name}, of {count}, has not been freed"
            last = f"it was last handled by {queue.last_event[queue.state.next_slot]}"
            fix = "fix: free it with ascend.free_tensor first, or give the queue more buffers"
            raise fault("deadlock", message, op, core.place, indices, last, fix) from None
        tensor = self._take(core, indices, op, slot)
        queue.state = queue.state.alloc_tensor(tensor)
        return tensor

    def enque(self, core: Core, indices: Indices, op: QueueAccess, tensor: Buffer) -> None:
        queue = self._on(core)
        self._give(core, indices, op, tensor)
        try:
            queue.state = queue.state.enque(tensor, event_of(op))
        except QueueFull:
            message = f"{op.name}: {self._name} is full; its depth is {self._op.most_queued}"
            fix = "fix: take a tensor out with ascend.deque first, or give the queue more depth"
            raise fault("flag", message, op, core.place, indices, fix) from None

    def deque(
        self, core: Core, indices: Indices, op: QueueAccess, wanted: Buffer | None = None
    ) -> Buffer:
        queue = self._on(core)
        try:
            slot = queue.state.slot_to_deque(event_of(op), wanted)
        except WrongEvent as error:
            fix = "fix: give ascend.enque and ascend.deque the same `as`"
            raise fault("deadlock", f"deadlock: {error}", op, core.place, indices, fix) from None
        except QueueEmpty:
            problem = "is empty" if wanted is None else "does not hold that tensor"
            message = f"deadlock: {op.name} waits on {self._name}, which {problem}"
            fix = "fix: put a tensor in with ascend.enque first"
            raise fault("deadlock", message, op, core.place, indices, fix) from None
        tensor = self._take(core, indices, op, slot)
        queue.state = queue.state.deque(tensor, event_of(op), wanted)
        return tensor

    def free_tensor(self, core: Core, indices: Indices, op: QueueAccess, tensor: Buffer) -> None:
        queue = self._on(core)
        self._give(core, indices, op, tensor)
        queue.state = queue.state.free_tensor(tensor)

    def _on(self, core: Core) -> _CoreQueue:
        if self not in core.queues:
            core.queues[self] = _CoreQueue(QueueState(self._op))
        return core.queues[self]

    def _take(self, core: Core, indices: Indices, op: QueueAccess, slot: int) -> Buffer:
        """Wait for the flag of `slot`, unless this is its first use, and make a tensor of it."""
        last_event = self._on(core).last_event
        if slot in last_event:
            _, destination = event_of(op)
            core.wait(PIPE_NUMBERS[destination], last_event[slot].clock)
        last_event[slot] = Signal([], op, core.place, indices)
        # A new object each time, so that a stale tensor is told from the slot's present one.
        buffer = self._allocation.slot(core, indices, slot)
        return Buffer(buffer.root, buffer.memories, buffer.start, buffer.size, buffer.view)

    def _give(self, core: Core, indices: Indices, op: QueueAccess, tensor: Buffer) -> None:
        """Set the flag of the slot of `tensor`."""
        queue = self._on(core)
        if (slot := queue.state.slot_of(tensor)) is None:
            name = value_name(op.operands[1], "the tensor")
            message = f"{op.name}: {name} has already been queued or freed"
            raise fault("flag", message, op, core.place, indices)
        source, _ = event_of(op)
        clock = core.finished(PIPE_NUMBERS[source])
        queue.last_event[slot] = Signal(clock, op, core.place, indices)


def check_tensors_returned(core: Core) -> None:
    """At the end of a kernel."""
    queue: _CoreQueue
    for queue in core.queues.values():
        name = value_name(queue.state.queue.result, "a queue")
        held = [slot for _, slot in queue.state.held]
        for slots, problem, fix in (
            (
                [entry.slot for entry in queue.state.queued],
                "still queued",
                "take it out with ascend.deque, and free it",
            ),
            (held, "not freed", "give it back with ascend.free_tensor"),
        ):
            if slots:
                last = queue.last_event[slots[0]]
                message = f"a tensor of {name} is {problem} when the kernel ends"
                notes = f"it was last handled by {last}", f"fix: {fix}"
                raise report("flag", message, last.op, notes)
