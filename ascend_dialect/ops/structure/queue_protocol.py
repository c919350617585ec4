"""What a queue means: which buffer each op gets, which flag it uses, and when it is misused.

The interpreter runs this state machine, the misuse check runs it along every path, and
`ascend-lower-queues` compiles it. Each buffer, or slot, goes round one cycle:

    op             slot becomes    flag of that slot
    alloc_tensor   held            waits for the backward flag, from consumer to producer
    enque          queued          sets the forward flag, from producer to consumer
    deque          held            waits for the forward flag
    free_tensor    free            sets the backward flag

Slots are allocated round robin, and dequeued first in, first out.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Generic, Self, TypeVar

from ascend_dialect.core.index import Index, known
from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.ops.structure.queues import DeQueOp, EnQueOp, QueueAccess, QueueOp

Tensor = TypeVar("Tensor", bound=Hashable)
"""Whatever identifies a tensor that the kernel holds."""


def forward_event(queue: QueueOp) -> tuple[Pipe, Pipe]:
    """The source and the destination of the flags that say that a slot is filled."""
    return queue.position.producer, queue.position.consumer


def backward_event(queue: QueueOp) -> tuple[Pipe, Pipe]:
    """The source and the destination of the flags that say that a slot may be refilled."""
    return queue.position.consumer, queue.position.producer


def event_of(op: QueueAccess) -> tuple[Pipe, Pipe]:
    """That of the flag which `op` sets or waits for."""
    is_forward = isinstance(op, EnQueOp | DeQueOp)
    return forward_event(op.queue) if is_forward else backward_event(op.queue)


def slot_after(queue: QueueOp, slot: Index) -> Index:
    return (slot + 1) % queue.buffer_count


class NextSlotBusy(Exception):
    """AllocTensor would wait for ever."""


class QueueEmpty(Exception):
    """DeQue would wait for ever."""


class QueueFull(Exception):
    """EnQue would exceed the queue's depth."""


@dataclass(frozen=True)
class QueueState(Generic[Tensor]):
    """One queue on one core. A slot that is neither queued nor held is free."""

    queue: QueueOp
    next_slot: int = 0
    """The one that AllocTensor hands out next."""
    queued: tuple[int, ...] = ()
    """Slots, oldest first."""
    held: tuple[tuple[Tensor, int], ...] = ()
    """Tensors with their slots, in the order that they were taken."""

    def slot_of(self, tensor: Tensor) -> int | None:
        """None once the tensor has been queued or freed."""
        return dict(self.held).get(tensor)

    def holder_of(self, slot: int) -> Tensor | None:
        return next((tensor for tensor, held in self.held if held == slot), None)

    def slot_to_allocate(self) -> int:
        if self.next_slot in self.queued or self.holder_of(self.next_slot) is not None:
            raise NextSlotBusy
        return self.next_slot

    def slot_to_deque(self) -> int:
        if not self.queued:
            raise QueueEmpty
        return self.queued[0]

    def alloc_tensor(self, tensor: Tensor) -> Self:
        slot = self.slot_to_allocate()
        following = known(slot_after(self.queue, slot))
        return replace(self, next_slot=following, held=(*self.held, (tensor, slot)))

    def enque(self, tensor: Tensor) -> Self:
        if len(self.queued) == self.queue.most_queued:
            raise QueueFull
        slot = dict(self.held)[tensor]
        return replace(self, queued=(*self.queued, slot), held=self._held_without(tensor))

    def deque(self, tensor: Tensor) -> Self:
        slot = self.slot_to_deque()
        return replace(self, queued=self.queued[1:], held=(*self.held, (tensor, slot)))

    def free_tensor(self, tensor: Tensor) -> Self:
        return replace(self, held=self._held_without(tensor))

    def _held_without(self, tensor: Tensor) -> tuple[tuple[Tensor, int], ...]:
        return tuple((other, slot) for other, slot in self.held if other != tensor)
