"""The report of a race, with the flag that would fix it."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.ir import Operation

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.builder.walks import function_of
from ascend_dialect.core.index import lower_bound, upper_bound
from ascend_dialect.errors import KernelError
from ascend_dialect.hardware.chips import EVENTS, CoreKind, Pipe, Space
from ascend_dialect.ops.instructions.sync import CrossCoreSetOp, FlagOp, NumberedFlag
from ascend_dialect.ops.module_attrs import chip_of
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


def race_error(earlier: Event, later: Event, memory: Memory) -> KernelError:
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
    notes.append(_fix(earlier, later))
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


def _fix(earlier: Event, later: Event) -> str:
    first, second = earlier.action, later.action
    if earlier.place.serial != later.place.serial:
        if later.place.kind == "thread":
            return "fix: nothing orders the threads; keep their bytes apart, or launch twice"
        barrier = later.place.speller.sync_all(mix=earlier.place.kind != later.place.kind)
        return f"fix: nothing orders the blocks here; keep their bytes apart, or add `{barrier}`"
    if earlier.place != later.place and earlier.place.kind == later.place.kind:
        return "fix: keep the two vector cores' bytes apart, or order them through the cube core"
    speller, family = later.place.speller, chip_of(second.op).family
    if earlier.place != later.place:
        id = _unused_id(second.op, None, family.cross_core_ids)
        pipe = None if first.pipe is Pipe.S else first.pipe
        set_flag, wait_flag = speller.cross_core_set(pipe, id), speller.cross_core_wait(id)
    elif (first.pipe, second.pipe) in EVENTS[CoreKind(later.place.kind)]:
        event = f"{first.pipe.name}_{second.pipe.name}"
        id = _unused_id(second.op, event, family.event_ids)
        set_flag, wait_flag = speller.set_flag(event, id), speller.wait_flag(event, id)
    else:
        barrier = speller.pipe_barrier(first.pipe if first.pipe is second.pipe else Pipe.ALL)
        return f"fix: add `{barrier}` before {speller.spot(second.op, later.indices, 'second')}"
    after, before, caveat = speller.placement(first.op, earlier.indices, second.op, later.indices)
    fix = f"fix: add `{set_flag}` after {after}, and `{wait_flag}` before {before}"
    return f"{fix};\n{'':8}{caveat}" if caveat else fix


def _unused_id(op: Operation, event: str | None, count: int) -> int | str:
    """An id that the kernel does not use for `event`, or between cores if that is None."""
    tracer, free = Tracer(), set(range(count))
    for flag in (function_of(op) or op).walk():
        if event is None:
            is_rival = isinstance(flag, CrossCoreSetOp)
        else:
            is_rival = isinstance(flag, FlagOp) and flag.event.data == event
        if is_rival and isinstance(flag, NumberedFlag):
            id = tracer.trace(flag.id)
            free = {n for n in free if not lower_bound(id) <= n <= upper_bound(id)}
    return min(free, default="ID")
