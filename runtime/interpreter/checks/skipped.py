"""Work that a fault kept from happening, in a run that goes on."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Operation

from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.runtime.interpreter.checks.events import Action, Event, Place
from ascend_dialect.runtime.interpreter.memory import Buffer, Memory


class Skipped(Action):
    """It touches nothing. Whatever stays undefined in its event's buffers is its consequence."""

    def __init__(self, op: Operation) -> None:
        self.op, self.pipe, self.is_ordered, self.touches = op, Pipe.S, True, ()

    def element_size(self, buffer: int) -> int:
        return 1

    def sources(self, event: Event, buffer: int, byte: int) -> None:
        return None


def skipped(op: Operation, place: Place, unwritten: Sequence[Buffer]) -> Event:
    return Event(Skipped(op), place, (), unwritten, [buffer.start for buffer in unwritten])


def might_have_written(event: Event, memory: Memory, address: int) -> bool:
    return isinstance(event.action, Skipped) and any(
        event.memory(number) is memory and 0 <= address - buffer.start < buffer.size
        for number, buffer in enumerate(event.buffers)
    )
