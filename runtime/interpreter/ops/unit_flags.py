"""unitFlag: the full and empty bits of L0C, which order Mmad and Fixpipe without a flag.

    op                     waits until   then the fractals are   and it follows
    mmad     unit_flag 2   empty         empty                   the Fixpipe that emptied them
    mmad     unit_flag 3   empty         full                    the same
    fixpipe  unit_flag 3   full          empty                   the Mmad that filled them

A bit orders less than a flag does. It says that the other instruction has begun, and is done with
that part of L0C. The Mmad may still be reading L0A, and the Fixpipe writing GM.

The hardware has two bits for a fractal. We keep one, since CATLASS's kernels rely on a Fixpipe of
only some rows to empty both.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ascend_dialect.errors import FaultKind, KernelError
from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.ops.instructions.cube import (
    HAND_OVER,
    L0C_FRACTAL_BYTES,
    MmadOp,
    ResultInstruction,
)
from ascend_dialect.runtime.interpreter.checks.events import Action, Event, Indices
from ascend_dialect.runtime.interpreter.checks.reports import fault, quoted_event, spell_bytes
from ascend_dialect.runtime.interpreter.checks.signals import Clock
from ascend_dialect.runtime.interpreter.footprints import Footprint
from ascend_dialect.runtime.interpreter.machine import PIPE_NUMBERS, Core
from ascend_dialect.runtime.interpreter.memory import Buffer


class HandOver(NamedTuple):
    """The instruction that last changed a fractal's bit, and its pipe's clock as it began."""

    event: Event
    stamp: int
    clock: Clock
    fills: bool


@lru_cache(maxsize=1024)
def _fractals(footprint: Footprint, start: int) -> frozenset[int]:
    firsts = footprint.run_starts() + start
    lasts = firsts + footprint.run - 1
    spans = zip((firsts // L0C_FRACTAL_BYTES).tolist(), (lasts // L0C_FRACTAL_BYTES).tolist())
    return frozenset(n for first, last in set(spans) for n in range(first, last + 1))


def record_result(
    core: Core,
    action: Action,
    unit_flag: int,
    indices: Indices,
    buffers: Sequence[Buffer],
    starts: Sequence[int],
) -> Event:
    """`Core.record` for an Mmad or a Fixpipe, which first waits for its fractals."""
    op, pipe = action.op, PIPE_NUMBERS[action.pipe]
    assert isinstance(op, ResultInstruction)
    l0c, fills = op.l0c, isinstance(op, MmadOp)
    footprints = (touch.footprint for touch in action.touches if touch.buffer == l0c)
    fractals = sorted({n for footprint in footprints for n in _fractals(footprint, starts[l0c])})
    awaited: dict[int, HandOver] = {}
    for fractal in fractals:
        last: HandOver | None = core.fractals.get(fractal)
        if (last is not None and last.fills) != bool(unit_flag and not fills):
            event = Event(action, core.place, indices, buffers, starts)
            core.run.faults.report(_misuse(event, unit_flag, _span(buffers[l0c], fractal), last))
            break
        if last is not None and unit_flag:
            awaited[last.stamp] = last
    if not awaited:
        began = core.clocks[pipe]
        event = core.record(action, pipe, indices, buffers, starts)
    else:
        for last in awaited.values():
            core.wait(pipe, last.clock)
        # M and FIX share no memory but L0C, so this orders only that, and only for this op.
        began, other = core.clocks[pipe], PIPE_NUMBERS[Pipe.FIX if fills else Pipe.M]
        core.clocks[pipe] = clock = began.copy()
        clock[core.first_lane + other] = max(clock[core.first_lane + other], *awaited)
        event = core.record(action, pipe, indices, buffers, starts)
        core.clocks[pipe] = began
    if unit_flag == HAND_OVER:
        core.fractals.update(
            dict.fromkeys(fractals, HandOver(event, len(core.run.log), began, fills))
        )
    return event


def _span(buffer: Buffer, fractal: int) -> str:
    return spell_bytes(buffer, fractal * L0C_FRACTAL_BYTES, (fractal + 1) * L0C_FRACTAL_BYTES)


def _misuse(event: Event, unit_flag: int, span: str, last: HandOver | None) -> KernelError:
    op, kind = event.action.op, "deadlock"
    if not unit_flag:
        kind, message = "flag", f"the unit flag is off here, but an Mmad has filled {span}"
        fix = "fix: turn it on in both the Mmad and the Fixpipe, or in neither"
    elif isinstance(op, MmadOp):
        message = f"deadlock: M waits for the unit flag of {span}, which no Fixpipe has emptied"
        fix = "fix: give 2 to each Mmad of a sum but the last, and take all of it out with 3"
    else:
        message = f"deadlock: FIX waits for the unit flag of {span}, which no Mmad has filled"
        fix = "fix: give 3 to the last Mmad of the sum, and 2 to a Fixpipe that another repeats"
    verb = "filled" if last and last.fills else "emptied"
    notes = [f"it was {verb} by {quoted_event(last.event)}"] if last else []
    return _fault(kind, message, event, *notes, fix)


def _fault(kind: FaultKind, message: str, event: Event, *notes: str) -> KernelError:
    return fault(kind, message, *event.site, *notes)


def check_l0c_emptied(core: Core) -> None:
    """At the end of a kernel. The next one's first Mmad would wait for ever."""
    for fractal, last in core.fractals.items():
        if last.fills:
            span = _span(last.event.buffers[0], fractal)
            message = f"the unit flag of {span} is still full when the kernel ends"
            fix = "fix: take out all that this Mmad wrote, with a Fixpipe whose unit flag is 3"
            core.run.faults.report(_fault("flag", message, last.event, fix))
