"""What a queue means: which buffer each op gets, which flag it uses, and when it is misused.

The interpreter runs this state machine, the misuse check runs it along every path, and
`ascend-lower-queues` compiles it. Each buffer, or slot, goes round one cycle:

    op             slot becomes    flag of that slot
    alloc_tensor   held            waits for the backward flag, from consumer to producer
    enque          queued          sets the forward flag, from producer to consumer
    deque          held            waits for the forward flag
    free_tensor    free            sets the backward flag

A held slot may be queued or freed, whichever op took it. Slots are allocated round robin, skipping
those that are not free, and dequeued first in, first out.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, Self, TypeVar

from ascend_dialect.core.index import Index, known
from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.ops.structure.queues import Handover, QueueAccess, QueueOp

Event = tuple[Pipe, Pipe]
"""The source and the destination of a flag."""
Tensor = TypeVar("Tensor", bound=Hashable)
"""Whatever identifies a tensor that the kernel holds."""


def backward_event(queue: QueueOp) -> Event:
    """That of the flags which say that a slot may be refilled."""
    return queue.position.consumer, queue.position.producer


def event_of(op: QueueAccess) -> Event:
    """That of the flag which `op` sets or waits for."""
    if isinstance(op, Handover):
        return op.position.producer, op.position.consumer
    return backward_event(op.queue)


def slot_after(queue: QueueOp, slot: Index) -> Index:
    return (slot + 1) % queue.buffer_count


class NoFreeSlot(Exception):
    """AllocTensor would wait for ever."""


class QueueEmpty(Exception):
    """DeQue would wait for ever."""


class QueueFull(Exception):
    """EnQue would exceed the queue's depth."""


class WrongEvent(Exception):
    """DeQue would wait for ever, on another event than its EnQue set."""

    def __init__(self, awaited: Event, sent: Event) -> None:
        awaited_name, sent_name = ("_".join(pipe.name for pipe in x) for x in (awaited, sent))
        super().__init__(
            f"this waits for {awaited_name}, but the tensor was queued with {sent_name}"
        )


class Queued(NamedTuple):
    slot: int
    event: Event
    tensor: Hashable
    """Only at depth 0, where DeQue may ask for it."""


@dataclass(frozen=True)
class QueueState(Generic[Tensor]):
    """One queue on one core. A slot that is neither queued nor held is free."""

    queue: QueueOp
    next_slot: int = 0
    """Where AllocTensor starts to look."""
    queued: tuple[Queued, ...] = ()
    """Oldest first."""
    held: tuple[tuple[Tensor, int], ...] = ()
    """Tensors with their slots, in the order that they were taken."""

    def slot_of(self, tensor: Tensor) -> int | None:
        """None once the tensor has been queued or freed."""
        return dict(self.held).get(tensor)

    def slot_to_allocate(self) -> int:
        busy = {*(entry.slot for entry in self.queued), *(slot for _, slot in self.held)}
        count = self.queue.buffer_count
        for slot in (*range(self.next_slot, count), *range(self.next_slot)):
            if slot not in busy:
                return slot
        raise NoFreeSlot

    def slot_to_deque(self, event: Event, wanted: Tensor | None = None) -> int:
        named = [entry for entry in self.queued if entry.tensor == wanted]
        for entry in self.queued[:1] if wanted is None else named[-1:]:
            if entry.event != event:
                raise WrongEvent(event, entry.event)
            return entry.slot
        raise QueueEmpty

    def alloc_tensor(self, tensor: Tensor) -> Self:
        slot = self.slot_to_allocate()
        following = known(slot_after(self.queue, slot))
        return replace(self, next_slot=following, held=(*self.held, (tensor, slot)))

    def enque(self, tensor: Tensor, event: Event) -> Self:
        if 0 < (depth := self.queue.most_queued) == len(self.queued):
            raise QueueFull
        entry = Queued(dict(self.held)[tensor], event, None if depth else tensor)
        return replace(self, queued=(*self.queued, entry), held=self._held_without(tensor))

    def deque(self, tensor: Tensor, event: Event, wanted: Tensor | None = None) -> Self:
        slot = self.slot_to_deque(event, wanted)
        queued = tuple(entry for entry in self.queued if entry.slot != slot)
        return replace(self, queued=queued, held=(*self.held, (tensor, slot)))

    def free_tensor(self, tensor: Tensor) -> Self:
        return replace(self, held=self._held_without(tensor))

    def _held_without(self, tensor: Tensor) -> tuple[tuple[Tensor, int], ...]:
        return tuple((other, slot) for other, slot in self.held if other != tensor)
