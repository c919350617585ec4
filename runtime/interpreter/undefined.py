"""Reading the log backwards: who wrote a byte, and where an undefined one came from.

While a kernel runs, only one bit per byte says that it is undefined. The story is put together
afterwards, and only if the bit reaches a result.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from ascend_dialect.chips import Space
from ascend_dialect.errors import KernelError
from ascend_dialect.runtime.interpreter.events import Event
from ascend_dialect.runtime.interpreter.memory import Memory
from ascend_dialect.runtime.interpreter.reports import quoted, report, spell_bytes, spell_event

_MOST_QUOTED = 4


class _Read(NamedTuple):
    """A link in the chain from an undefined byte to a result."""

    event: Event
    buffer: int
    address: int
    then: _Read | None


def last_writer(log: Sequence[Event], memory: Memory, address: int) -> Event | None:
    return next((event for event in reversed(log) if event.write_to(memory, address)), None)


def _origin(
    log: Sequence[Event], memory: Memory, address: int
) -> tuple[_Read | None, Event | None]:
    """The first read of the undefined byte, and the op that left it so, if any did."""
    suspects: dict[tuple[Memory, int], _Read | None] = {(memory, address): None}
    for event in reversed(log):
        found: dict[tuple[Memory, int], _Read | None] = {}
        for (memory, address), read in list(suspects.items()):
            block_start = (read.event if read else log[-1]).place.block_start
            if memory.space is not Space.GM and event.place.block_start != block_start:
                return read, None
            if (touch := event.write_to(memory, address)) is None:
                continue
            del suspects[memory, address]
            sources = event.action.sources(
                event, touch.buffer, address - event.starts[touch.buffer]
            )
            if sources is None:
                return read, event
            for buffer, byte in sources:
                at = event.starts[buffer] + byte
                if (
                    source := event.memory(buffer)
                ).undefined is not None or source.space is not Space.GM:
                    found[source, at] = _Read(event, buffer, at, read)
        suspects |= found
    reads = (read for (memory, at), read in suspects.items() if memory.started_undefined(at))
    return next(reads, None), None


def undefined_error(
    log: Sequence[Event], memory: Memory, address: int, what: str, op: Operation, *notes: str
) -> KernelError:
    """`what`, the value at `address`, is undefined. `op` is blamed if nothing wrote it at all."""
    read, maker = _origin(log, memory, address)
    if read is None and maker is None:
        return report("uninitialized", f"{what} is never written", op, notes)
    story: list[str] = []
    cause = "is undefined"
    if maker is not None:
        op = maker.action.op
        story.append(f"left undefined by {spell_event(maker)}{quoted(op)}")
    if read is not None:
        buffer, op = read.event.buffers[read.buffer], read.event.action.op
        is_padding = not isinstance(read.event.memory(read.buffer).first_undefined, bool)
        why = "that are undefined" if maker else "that nothing has written"
        cause = f"comes from bytes of {buffer.root.name} {why}"
        if is_padding and maker is None:
            cause = f"comes from the padding of {buffer.root.name}, which may hold anything"
        elif maker is None and read.event.memory(read.buffer) is memory:
            notes += (
                ("to update an input NAME in place, name the output NAME_ref",)
                if memory.space is Space.GM
                else ()
            )
        size = read.event.action.element_size(read.buffer)
        first = read.address - (read.address - read.event.starts[read.buffer]) % size
        story.append(
            f"{spell_bytes(buffer, first, first + size)}, are read by "
            f"{spell_event(read.event)}{quoted(op)}"
        )
        story += _journey(read.then)
    return report("uninitialized", f"{what} {cause}", op, [*story, *notes])


def _journey(read: _Read | None) -> list[str]:
    """The later ops that the byte went through, each once."""
    events: dict[Operation, Event] = {}
    while read is not None:
        events[read.event.action.op] = read.event
        read = read.then
    lines = [f"passed on by {spell_event(event)}{quoted(op)}" for op, event in events.items()]
    if len(lines) > _MOST_QUOTED:
        lines[1:-1] = [f"passed on by {len(lines) - 2} more ops"]
    return lines
