"""The scalar units' caches, as far as they can change a result.

GetValue and SetValue reach GM through a write-back cache that is private to their core, and nothing
keeps it coherent with copies or with other cores. A line is filled whole by its first access. It is
written back whole, at any time from a store until it is cleaned or the launch ends. So:

    core 0               anything else        fault
    set_value y[0]       reads y[0]           the store may still be in the cache
    set_value y[0]       writes y[1]          the write-back may undo that write
    get_value y[0]       writes y[1]          none yet, but y[1] is now stale in core 0's line
    get_value y[1]                            a stale load

The data always goes straight to memory. This only follows which lines each core may hold.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation

from ascend_dialect.errors import KernelError
from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.ops.instructions.scalar import CACHE_LINE_BYTES as LINE
from ascend_dialect.runtime.interpreter.checks.events import Action, Event, Place, Touch
from ascend_dialect.runtime.interpreter.checks.reports import quoted_event, report, spell_bytes
from ascend_dialect.runtime.interpreter.checks.shadow import WRITE_BACK
from ascend_dialect.runtime.interpreter.footprints import Footprint
from ascend_dialect.runtime.interpreter.memory import Buffer, Memory

Owner = tuple[int, str, int | None]
"""A core of a block."""
Reporter = Callable[[KernelError, Operation, Operation], None]
"""Takes a fault, and the two ops that it involves."""


def _owner(place: Place) -> Owner:
    return place.serial, place.kind, place.part


@dataclass
class Line:
    """One core's copy of the bytes of GM from `start` on. Both maps are by address."""

    memory: Memory
    start: int
    filler: Event
    stored: dict[int, Event] = field(default_factory=dict[int, Event])
    """The stores that may not have reached GM."""
    stale: dict[int, Event] = field(default_factory=dict[int, Event])
    """The writes to GM that this copy may have missed."""

    @property
    def size(self) -> int:
        return min(LINE, len(self.memory.data) - self.start)

    @property
    def buffer(self) -> Buffer:
        return self.filler.buffers[0]

    def bytes_of(self, event: Event, touch: Touch) -> list[int]:
        """The addresses in this line of one of the event's touches."""
        starts, run = touch.footprint.run_starts() + event.starts[touch.buffer], touch.footprint.run
        end = self.start + LINE
        near: list[int] = starts[(starts < end) & (starts + run > self.start)].tolist()
        return [x for first in near for x in range(max(first, self.start), min(first + run, end))]


class WriteBack(Action):
    """Of one line, by `op`. Only the bytes that were stored change."""

    def __init__(self, op: Operation, line: Line) -> None:
        self.op, self.pipe, self.is_ordered = op, Pipe.S, True
        size = min(store.action.element_size(0) for store in line.stored.values())
        stored = (Footprint(at - line.start, (), (), size) for at in line.stored if at % size == 0)
        # These are not `writes`: a value comes from its store, and not from the write-back.
        self.touches = [
            *(Touch(0, footprint, False, True) for footprint in stored),
            Touch(0, Footprint(0, (), (), line.size), False, WRITE_BACK),
        ]

    def element_size(self, buffer: int) -> int:
        return 1

    def sources(self, event: Event, buffer: int, byte: int) -> Sequence[tuple[int, int]]:
        return ()


class ScalarCaches:
    """Those of all the cores of one launch."""

    def __init__(self, reporter: Reporter) -> None:
        self.lines: dict[Memory, dict[int, dict[Owner, Line]]] = {}
        """By memory, by the address of the line, and by who holds it."""
        self._held: dict[Owner, dict[tuple[Memory, int], Line]] = {}
        self._report = reporter

    def visit(self, event: Event) -> None:
        """Check an access against the lines that it does not go through."""
        own = _owner(event.place) if event.action.is_cached else None
        for touch in event.action.touches:
            for line in list(self._lines_near(event, touch, own)):
                addresses = line.bytes_of(event, touch)
                if touch.writes:
                    line.stale.update(dict.fromkeys(addresses, event))
                    if addresses and line.stored:
                        self._overwritten(line, next(iter(line.stored.values())), event, event)
                elif unseen := [address for address in addresses if address in line.stored]:
                    self._uncleaned(line, unseen, event)

    def _lines_near(self, event: Event, touch: Touch, own: Owner | None) -> Iterator[Line]:
        lines, start = self.lines.get(event.memory(touch.buffer), {}), event.starts[touch.buffer]
        first = (start + touch.footprint.offset) // LINE * LINE
        spanned = range(first, start + touch.footprint.end, LINE)
        for address in spanned if len(spanned) < len(lines) else lines:
            for owner, line in lines.get(address, {}).items() if address in spanned else ():
                # A core that runs in order stands for one that is yet to be given its cleans.
                is_excused = owner[0] == event.place.serial and line.filler.action.assumes_cleans
                if owner != own and not is_excused:
                    yield line

    def access(self, event: Event, unordered_write: Callable[[int, int], Event | None]) -> None:
        """A load or a store through the cache.

        `unordered_write(address, size)` gives a write there that need not precede the event.
        """
        memory, address, size = event.memory(0), event.starts[0], event.action.element_size(0)
        start, held = address // LINE * LINE, self._held.setdefault(_owner(event.place), {})
        if (line := held.get((memory, start))) is None:
            line = held[memory, start] = Line(memory, start, event)
            self.lines.setdefault(memory, {}).setdefault(start, {})[_owner(event.place)] = line
            neighbours = range(start, start + line.size - size + 1, size)
            for other in neighbours if unordered_write(start, line.size) else ():
                if other != address and (write := unordered_write(other, size)):
                    line.stale.update(dict.fromkeys(range(other, other + size), write))
        addresses = range(address, address + size)
        missed = [line.stale.pop(each) for each in addresses if each in line.stale]
        if event.action.touches[0].writes:
            line.stored.update(dict.fromkeys(addresses, event))
            if line.stale:
                self._overwritten(line, event, next(iter(line.stale.values())), event)
        elif missed:
            self._stale(line, missed[0], event)

    def clean(self, place: Place, only: tuple[Memory, int] | None) -> list[Line]:
        """Drop the line that holds an address, or all lines. Give those to write back."""
        owner = _owner(place)
        held = self._held.get(owner, {})
        keys = list(held) if only is None else [(only[0], only[1] // LINE * LINE)]
        dropped = [held.pop(key) for key in keys if key in held]
        for line in dropped:
            del self.lines[line.memory][line.start][owner]
        return [line for line in dropped if line.stored]

    def _fault(self, message: str, earlier: Event, later: Event, *notes: str) -> None:
        op, place, indices = later.site
        story = f"first {quoted_event(earlier)}", f"then {quoted_event(later)}", *notes
        self._report(report("race", message, op, story, place, indices), op, earlier.action.op)

    def _overwritten(self, line: Line, store: Event, write: Event, later: Event) -> None:
        span = spell_bytes(line.buffer, line.start, line.start + line.size)
        who = "a write" if write.place == store.place else f"what {write.place} writes"
        message = (
            f"race on {line.buffer.root.name}: the scalar cache of {store.place} writes back a "
            f"whole {LINE}-byte line, and may undo {who} there"
        )
        fix = f"fix: give each writer lines of its own, or {later.place.speller.how_to_bypass()}"
        earlier = write if later is store else store
        self._fault(message, earlier, later, f"both write in the line at {span}", fix)
        # One report covers the line.
        line.stale.clear()

    def _uncleaned(self, line: Line, addresses: list[int], reader: Event) -> None:
        store, speller = line.stored[addresses[0]], reader.place.speller
        message = (
            f"race on {line.buffer.root.name}: a scalar store is read while it may still be "
            f"in the cache of {store.place}"
        )
        span = spell_bytes(line.buffer, min(addresses), max(addresses) + 1)
        fix = f"fix: add `{speller.clean_cache(store.buffers[0].root.name)}` after the store"
        self._fault(message, store, reader, f"both touch {span}", fix)

    def _stale(self, line: Line, write: Event, load: Event) -> None:
        name = line.buffer.root.name
        message = f"race on {name}: a scalar load may be stale, from the cache of {load.place}"
        filled = f"the line was filled by {quoted_event(line.filler)}"
        fix = f"fix: add `{load.place.speller.clean_cache(name)}` before the load"
        self._fault(message, write, load, filled, fix)
