"""Which edit mends a fault of synchronisation. Each is meant to be applied as it is worded."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ascend_dialect.hardware.chips import EVENTS, CoreKind, Pipe
from ascend_dialect.ops.instructions.sync import FlagOp
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.runtime.interpreter.checks.events import Event, Site
from ascend_dialect.runtime.interpreter.checks.signals import Flags
from ascend_dialect.runtime.interpreter.checks.speller import WrittenFlag


def race_fix(earlier: Event, stamp: int, later: Event, flags: Flags) -> str:
    """`stamp` is that of the earlier op, and `flags` are those of the later op's core."""
    first, second = earlier.site, later.site
    source, destination = earlier.action.pipe, later.action.pipe
    if first.place.serial != second.place.serial:
        return _between_blocks(first, second)
    if first.place != second.place and first.place.kind == second.place.kind:
        return "keep the two vector cores' bytes apart, or order them through the cube core"
    speller, family = second.place.speller, chip_of(second.op).family
    ops = first.op, first.indices, second.op, second.indices
    if first.place != second.place:
        id = _free_id(second, None, family.cross_core_ids, ())
        set_flag = speller.cross_core_set(None if source is Pipe.S else source, id)
        wait_flag, placement = speller.cross_core_wait(id), speller.cross_core_placement(*ops)
    elif (source, destination) in EVENTS[CoreKind(second.place.kind)]:
        event = f"{source.name}_{destination.name}"
        taken = {id: signal for (name, id), signal in flags.items() if name == event}
        for id, signal in taken.items():
            if max(signal.clock) >= stamp and (fix := _lost_wait(signal.site, id, second)):
                return fix
        id = _free_id(second, event, family.event_ids - family.reserved_event_ids, taken)
        set_flag, wait_flag = speller.set_flag(event, id), speller.wait_flag(event, id)
        placement = speller.placement(*ops)
    else:
        barrier = speller.pipe_barrier(source if source is destination else Pipe.ALL)
        return f"add `{barrier}` before {second.spot('second')}"
    after, before, caveat = placement
    if after is None:
        return f"add `{set_flag}` and then `{wait_flag}` before {before}"
    fix = f"add `{set_flag}` after {after}, and `{wait_flag}` before {before}"
    return f"{fix};\n{'':8}{caveat}" if caveat else fix


def _lost_wait(setter: Site, id: int, second: Site) -> str | None:
    """The wait for a set that follows the first op of a race, if the source lacks that wait."""
    assert isinstance(setter.op, FlagOp)
    event, speller = setter.op.event.data, setter.place.speller
    others = [flag for side in setter.flags(event) for flag in side if id in flag.ids]
    after, before, caveat = speller.placement(setter.op, setter.indices, second.op, second.indices)
    if _surplus_of_sets(others) < 0 or after != setter.spot("first") or caveat:
        return None
    return f"add `{speller.wait_flag(event, setter.id_as_written(id))}` before {before}"


def _between_blocks(first: Site, second: Site) -> str:
    if second.place.kind == "thread":
        return "nothing orders the threads; keep their bytes apart, or launch twice"
    fix = "nothing orders the blocks here; keep their bytes apart"
    if first.op is second.op:
        return fix
    barrier = second.place.speller.sync_all(mix=first.place.kind != second.place.kind)
    return f"{fix}, or add `{barrier}` between {first.spot('first')} and {second.spot('second')}"


def _free_id(site: Site, event: str | None, count: int, taken: Iterable[int]) -> int:
    """The lowest id that no flag can have. Ids that are computed count up from 0, so if there are
    any, it is the highest that no flag is known to have."""
    written = [flag.ids for side in site.flags(event) for flag in side]
    free = set(range(count)).difference(taken, *(ids for ids in written if len(ids) < count))
    has_unknown = any(len(ids) >= count for ids in written)
    return (max if has_unknown else min)(free or range(count))


def unmet_wait_fix(wait: Site, id: int, set_by: Mapping[int, Site], was_met: bool) -> str:
    """`set_by` has the ids of the event that are set. `was_met` says that this wait has passed
    with this id on an earlier iteration."""
    assert isinstance(wait.op, FlagOp)
    event, speller, here = wait.op.event.data, wait.place.speller, wait.spot("waiting")
    before, after = wait.flags(event)
    others = [*before, *after]
    for other_id, stray in set_by.items():
        is_awaited = any(other_id in flag.ids for flag in others if not flag.is_set)
        is_written = any(flag.spot == stray.spot("setting") for flag in others)
        if is_written and not is_awaited and isinstance(wait.id_as_written(id), int):
            return f"make the ids match: change that of {here} to {other_id}"

    same = [flag for flag in others if id in flag.ids]
    loop_sets = [flag for flag in same if flag.is_set and flag.is_in_same_loop]
    set_flag = speller.set_flag(event, wait.id_as_written(id))
    if was_met and not loop_sets:
        return f"add `{set_flag}` at the end of the loop around {here}"
    following = next((flag for flag in after if id in flag.ids), None)
    if not was_met and following is not None and following.is_set:
        if _surplus_of_sets(same) > 0:
            return f"the set comes too late: move {following.spot} before {here}"
        if _surplus_of_sets([flag for flag in same if flag.is_in_same_loop]) > 0:
            return f"add `{speller.set_flag(event, id)}` before the outermost loop around {here}"
    return f"add `{set_flag}` before {here}"


def _surplus_of_sets(flags: Sequence[WrittenFlag]) -> int:
    return sum(1 if flag.is_set else -1 for flag in flags)


def second_set_fix(first: Site, second: Site, id: int) -> str:
    assert isinstance(second.op, FlagOp)
    wait = second.place.speller.wait_flag(second.op.event.data, second.id_as_written(id))
    return f"add `{wait}` {'after' if first.op is second.op else 'before'} {second.spot('second')}"
