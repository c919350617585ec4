"""Reading the log backwards: who wrote a byte, and where an undefined one came from.

While a kernel runs, only one bit per byte says that it is undefined. The story is put together
afterwards, and only if the bit reaches a result.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from ascend_dialect.errors import KernelError
from ascend_dialect.hardware.chips import Space
from ascend_dialect.runtime.interpreter.checks.events import Event
from ascend_dialect.runtime.interpreter.checks.reports import (
    quoted,
    report,
    spell_bytes,
    spell_event,
)
from ascend_dialect.runtime.interpreter.memory import Memory

_MOST_QUOTED = 4


class Read(NamedTuple):
    """A link in the chain from an undefined byte to a result."""

    event: Event
    buffer: int
    address: int
    then: Read | None = None

    @property
    def memory(self) -> Memory:
        return self.event.memory(self.buffer)

    @property
    def is_lost(self) -> bool:
        """Whether the byte had been overwritten through another buffer."""
        return any(n == self.buffer and self.address in lost for n, lost in self.event.lost)


def last_writer(log: Sequence[Event], memory: Memory, address: int) -> Event | None:
    return next((event for event in reversed(log) if event.write_to(memory, address)), None)


def _origin(
    log: Sequence[Event], memory: Memory, address: int, last: Read | None
) -> tuple[Read | None, Event | None]:
    """The first read of the undefined byte, and the op that left it so, if any did."""
    suspects = {(memory, address): last}
    for event in reversed(log):
        found: dict[tuple[Memory, int], Read | None] = {}
        for (memory, address), read in list(suspects.items()):
            is_on_chip = read is not None and memory.space is not Space.GM
            if read and is_on_chip and event.place.block_start != read.event.place.block_start:
                return read, None
            if (touch := event.write_to(memory, address)) is None:
                continue
            del suspects[memory, address]
            byte = address - event.starts[touch.buffer]
            sources = event.action.sources(event, touch.buffer, byte)
            if sources is None or (read is not None and read.is_lost):
                return read, event
            for buffer, byte in sources:
                source = Read(event, buffer, event.starts[buffer] + byte, read)
                if source.memory.space is not Space.GM or source.memory.undefined is not None:
                    found[source.memory, source.address] = source
        suspects |= found
    reads = (read for (memory, at), read in suspects.items() if memory.started_undefined(at))
    return next(reads, None), None


def undefined_error(
    log: Sequence[Event],
    memory: Memory,
    address: int,
    what: str,
    op: Operation,
    *notes: str,
    last: Read | None = None,
) -> KernelError:
    """`what`, the value at `address`, is undefined. `op` is blamed if nothing wrote it at all.

    `last` is the read that needed the value, if the log has it.
    """
    read, maker = _origin(log, memory, address, last)
    story: list[str] = []
    if maker is not None:
        op, verb = maker.action.op, "overwritten" if read and read.is_lost else "left undefined"
        story.append(f"{verb} by {spell_event(maker)}{quoted(op)}")
    if read is None:
        problem = "is never written" if maker is None else "is undefined"
        return report("uninitialized", f"{what} {problem}", op, [*story, *notes])
    event, op = read.event, read.event.action.op
    size = event.action.element_size(read.buffer)
    first = read.address - (read.address - event.starts[read.buffer]) % size
    span = spell_bytes(event.buffers[read.buffer], first, first + size)
    story += [f"{span}, are read by {spell_event(event)}{quoted(op)}", *_journey(read.then), *notes]
    cause, fix = _cause(read, maker)
    if fix is None and maker is None and read.memory is memory and memory.space is Space.GM:
        fix = "an output starts undefined; to update an input NAME, call the output NAME_ref"
    story += [] if fix is None else [f"fix: {fix}"]
    return report("uninitialized", f"{what} comes from {cause}", op, story)


def _cause(read: Read, maker: Event | None) -> tuple[str, str | None]:
    """What the first read met, and the fix if there is a sure one."""
    name = read.event.buffers[read.buffer].root.name
    if maker is None:
        if isinstance(read.memory.first_undefined, bool):
            return f"bytes of {name} that nothing has written", None
        return f"the padding of {name}, which may hold anything", None
    touch = maker.write_to(read.memory, read.address)
    if not read.is_lost or touch is None:
        return f"bytes of {name} that are undefined", None
    other = maker.buffers[touch.buffer].root.name
    fix = "give them addresses that do not overlap; to share data, use an ascend.view"
    return f"bytes of {name} that were overwritten through {other}", fix


def _journey(read: Read | None) -> list[str]:
    """The later ops that the byte went through, each once."""
    events: dict[Operation, Event] = {}
    while read is not None:
        events[read.event.action.op] = read.event
        read = read.then
    lines = [f"passed on by {spell_event(event)}{quoted(op)}" for op, event in events.items()]
    if len(lines) > _MOST_QUOTED:
        lines[1:-1] = [f"passed on by {len(lines) - 2} more ops"]
    return lines
