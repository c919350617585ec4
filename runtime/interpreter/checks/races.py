"""The report of a race."""

from __future__ import annotations

from collections.abc import Iterator

from ascend_dialect.errors import KernelError
from ascend_dialect.hardware.chips import Space
from ascend_dialect.runtime.interpreter.checks.events import Event, Touch
from ascend_dialect.runtime.interpreter.checks.reports import quoted_event, report, spell_bytes
from ascend_dialect.runtime.interpreter.checks.shadow import conflicts
from ascend_dialect.runtime.interpreter.footprints import Overlap, overlap_of
from ascend_dialect.runtime.interpreter.memory import Memory

_HAZARDS = {
    (True, False): "{later} may read it before {earlier} has written it",
    (False, True): "{later} may overwrite it before {earlier} has read it",
    (True, True): "{earlier} and {later} may write it in either order",
}


def race_error(earlier: Event, later: Event, memory: Memory, fix: str) -> KernelError:
    first, second, shared = next(_conflicts(earlier, later, memory))
    old, new = earlier.buffers[first.buffer], later.buffers[second.buffer]
    names = [_actor(event, other) for event, other in ((earlier, later), (later, earlier))]
    if names[0] == names[1]:
        names = [f"one {names[0]}", "the next"]
    hazard = _HAZARDS[bool(first.mode), bool(second.mode)]
    hazard = hazard.format(earlier=names[0], later=names[1])
    span = spell_bytes(new, shared.first, shared.end)
    some = "" if shared.total == shared.end - shared.first else f"{shared.total} of the "
    notes = [
        f"{_verb(touch)} by {quoted_event(event)}"
        for event, touch in ((earlier, first), (later, second))
    ]
    notes = [f"first {notes[0]}", f"then {notes[1]}", f"both touch {some}{span}"]
    if old.root.op is not new.root.op and memory.space is not Space.GM:
        notes.append(f"{old.root.name} lies there too; if that is not meant, move one of them")
    notes.append(f"fix: {fix}")
    message = f"race on {new.root.name}: {hazard}"
    return report("race", message, later.action.op, notes, later.place, later.indices)


def _conflicts(
    earlier: Event, later: Event, memory: Memory
) -> Iterator[tuple[Touch, Touch, Overlap]]:
    for second in reversed([*later.touches_in(memory)]):
        for first in earlier.touches_in(memory):
            starts = earlier.starts[first.buffer], later.starts[second.buffer]
            shared = overlap_of(first.footprint, starts[0], second.footprint, starts[1])
            if shared and conflicts(first.mode, second.mode):
                yield first, second, shared


def _verb(touch: Touch) -> str:
    if touch.special and not touch.writes:
        return "written back from the scalar cache, with its whole line,"
    if touch.special:
        return f"updated with an {touch.special}"
    return "written" if touch.writes else "read"


def _actor(event: Event, other: Event) -> str:
    """The shortest name that tells one side of a race from the other."""
    if event.place != other.place:
        return str(event.place)
    if event.action.pipe is not other.action.pipe:
        return event.action.pipe.name
    return event.place.speller.op_name(event.action.op)
