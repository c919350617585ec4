"""Tracing an undefined byte back to its origin: a backward dynamic slice over the log.

While a kernel runs, shadow memory holds only a definedness mark for each byte, as in
MemorySanitizer. Origins are worked out afterwards, and only if a marked byte reaches a result:

    1  data_copy  x_ub[0:416] <- x         wrote none of the bytes sought
    2  vadd       y_ub <- x_ub, x_ub       wrote y_ub[416], so seek x_ub[416]
    3  data_copy  y <- y_ub                wrote y[416], so seek y_ub[416]

Read from the bottom up, the search ends at x_ub[416], which nothing wrote. Op 2 is blamed for
reading it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from ascend_dialect.errors import KernelError
from ascend_dialect.hardware.chips import Space
from ascend_dialect.runtime.interpreter.checks.events import HOST, Event
from ascend_dialect.runtime.interpreter.checks.faults import ConsequentError
from ascend_dialect.runtime.interpreter.checks.reports import quoted_event, report, spell_bytes
from ascend_dialect.runtime.interpreter.checks.skipped import Skipped, might_have_written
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
    for stamp, event in zip(range(len(log), 0, -1), reversed(log)):
        found: dict[tuple[Memory, int], Read | None] = {}
        for (memory, address), read in list(suspects.items()):
            is_on_chip = read is not None and memory.space is not Space.GM
            # What an earlier block left on chip does not count.
            if read and is_on_chip and stamp <= read.event.place.block_start:
                return read, None
            if might_have_written(event, memory, address):
                return read, event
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
    if maker is not None and isinstance(maker.action, Skipped):
        return ConsequentError("uninitialized", f"{what} is undefined after an earlier fault", op)
    story: list[str] = []
    place, indices = HOST, ()
    if maker is not None:
        op, place, indices = maker.site
        verb = "overwritten" if read and read.is_lost else "left undefined"
        story.append(f"{verb} by {quoted_event(maker)}")
    if read is None:
        problem = "is never written" if maker is None else "is undefined"
        return report("uninitialized", f"{what} {problem}", op, [*story, *notes], place, indices)
    event = read.event
    op, place, indices = event.site
    size = event.action.element_size(read.buffer)
    first = read.address - (read.address - event.starts[read.buffer]) % size
    span = spell_bytes(event.buffers[read.buffer], first, first + size)
    story += [f"{span}, are read by {quoted_event(event)}", *_journey(read.then), *notes]
    cause, fix = _cause(read, maker)
    if fix is None and maker is None and read.memory is memory and memory.space is Space.GM:
        fix = f"an output starts undefined; {place.speller.how_to_update_input()}"
    story += [] if fix is None else [f"fix: {fix}"]
    return report("uninitialized", f"{what} comes from {cause}", op, story, place, indices)


def _cause(read: Read, maker: Event | None) -> tuple[str, str | None]:
    """What the first read met, and the fix if there is a sure one."""
    name = read.event.buffers[read.buffer].root.name
    if maker is None:
        if not read.memory.has_padding:
            return f"bytes of {name} that nothing has written", None
        return f"the padding of {name}, which may hold anything", None
    touch = maker.write_to(read.memory, read.address)
    if not read.is_lost or touch is None:
        return f"bytes of {name} that are undefined", None
    other = maker.buffers[touch.buffer].root.name
    share = read.event.place.speller.how_to_share()
    fix = f"give them addresses that do not overlap; to share data, {share}"
    return f"bytes of {name} that were overwritten through {other}", fix


def _journey(read: Read | None) -> list[str]:
    """The later ops that the byte went through, each once."""
    events: dict[Operation, Event] = {}
    while read is not None:
        events[read.event.action.op] = read.event
        read = read.then
    lines = [f"passed on by {quoted_event(event)}" for event in events.values()]
    if len(lines) > _MOST_QUOTED:
        lines[1:-1] = [f"passed on by {len(lines) - 2} more ops"]
    return lines
