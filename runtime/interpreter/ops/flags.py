"""Flags and barriers within a core.

A set is a release and a wait an acquire: the flag carries a vector clock from one to the other.
They are called as instructions are, with no buffers or offsets, and with the id as the only field.
"""

from __future__ import annotations

from xdsl.ir import Operation

from ascend_dialect.errors import KernelError
from ascend_dialect.hardware.chips import Chip, Pipe
from ascend_dialect.ops.instructions.sync import FlagOp, PipeBarrierOp
from ascend_dialect.runtime.interpreter.checks.events import Indices, Place, Site
from ascend_dialect.runtime.interpreter.checks.fixes import second_set_fix, unmet_wait_fix
from ascend_dialect.runtime.interpreter.checks.reports import fault, report
from ascend_dialect.runtime.interpreter.checks.signals import Signal
from ascend_dialect.runtime.interpreter.machine import PIPE_NUMBERS, Core


def check_id(op: Operation, id: int, count: int, core: Core, indices: Indices) -> None:
    if not 0 <= id < count:
        message = f"event id {id} is outside the hardware's range, 0 to {count - 1}"
        raise fault("flag", message, op, core.place, indices)


def _report(core: Core, event: str, error: KernelError) -> None:
    """One slip puts an event's later sets and waits out of step, so only its first fault counts."""
    if event not in core.faulty_events:
        core.run.faults.report(error)
        core.faulty_events.add(event)


class PreparedFlag:
    def __init__(self, op: FlagOp, chip: Chip) -> None:
        self._op, self._event, self._ids = op, op.event.data, chip.family.event_ids
        self._source, self._destination = (PIPE_NUMBERS[pipe] for pipe in op.pipes)
        self._last_met_on: dict[int, Place] = {}

    def set(
        self, core: Core, indices: Indices, _: object, __: object, fields: tuple[int, ...]
    ) -> None:
        (id,) = fields
        op, key = self._op, (self._event, id)
        check_id(op, id, self._ids, core, indices)
        signal = Signal(core.finished(self._source), op, core.place, indices)
        if (earlier := core.flags.setdefault(key, signal)) is not signal:
            notes = (
                f"first set by {earlier}",
                f"then set by {signal}",
                f"fix: {second_set_fix(earlier.site, signal.site, id)}",
            )
            message = f"flag {self._event}, {id} is set twice with no wait between"
            _report(core, self._event, report("flag", message, op, notes, core.place, indices))
            core.flags[key] = signal

    def wait(
        self, core: Core, indices: Indices, _: object, __: object, fields: tuple[int, ...]
    ) -> None:
        (id,) = fields
        if (signal := core.flags.pop((self._event, id), None)) is None:
            _report(core, self._event, self._deadlock(core, indices, id))
            return core.wait(self._destination, core.finished(self._source))
        self._last_met_on[id] = core.place
        core.wait(self._destination, signal.clock)

    def _deadlock(self, core: Core, indices: Indices, id: int) -> KernelError:
        op, name = self._op, f"{self._event}, {id}"
        check_id(op, id, self._ids, core, indices)
        others = [f"{event}, {number}" for event, number in core.flags]
        notes = [f"the flags that are set are: {'; '.join(others)}"] if others else []
        set_by = {n: x.site for (event, n), x in core.flags.items() if event == self._event}
        was_met = self._last_met_on.get(id) is core.place
        fix = f"fix: {unmet_wait_fix(Site(op, core.place, indices), id, set_by, was_met)}"
        message = f"deadlock: {op.pipes[1].name} waits for flag {name}, which is not set"
        return fault("deadlock", message, op, core.place, indices, *notes, fix)


class PreparedBarrier:
    def __init__(self, op: PipeBarrierOp) -> None:
        self._pipe = None if op.pipe is Pipe.ALL else PIPE_NUMBERS[op.pipe]

    def run(self, core: Core, *_: object) -> None:
        if self._pipe is None:
            core.drain()
        else:
            core.clocks[self._pipe] = core.finished(self._pipe)


def check_flags_cleared(core: Core) -> None:
    """At the end of a kernel."""
    speller = core.place.speller
    for (event, id), signal in core.flags.items():
        _report(core, event, left_set(f"flag {event}, {id}", speller.wait_flag(event, id), signal))


def left_set(name: str, wait: str, signal: Signal, *more: str) -> KernelError:
    notes = f"it was set by {signal}", *more, f"fix: add `{wait}` at the end of the kernel"
    message = f"{name} is still set when the kernel ends"
    return report("flag", message, signal.op, notes, signal.place, signal.indices)
