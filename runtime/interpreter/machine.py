"""The state of one run: its cores, their vector clocks, and the log of what they did.

Ops execute one at a time, in each core's order. No schedule is simulated. Each pipe has a vector
clock, which gives the happens-before order that every schedule on the device must respect:

    op                    stamp   V's clock
    data_copy (on MTE2)   1       MTE2: 0
    set_flag MTE2_V               MTE2: 0    the flag takes MTE2's clock, with MTE2: 1
    wait_flag MTE2_V              MTE2: 1    V joins the flag's clock with its own
    vadd (on V)           2                  op 1 happens before it

`checks/shadow.py` tests each access against its pipe's clock.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.core.collector import without_collections
from ascend_dialect.errors import AscendError, KernelError
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.limits import MAX_CHECKED_OPS
from ascend_dialect.runtime.interpreter.checks.aliases import Aliases
from ascend_dialect.runtime.interpreter.checks.caches import ScalarCaches
from ascend_dialect.runtime.interpreter.checks.events import Action, Event, Indices, Place
from ascend_dialect.runtime.interpreter.checks.faults import Faults
from ascend_dialect.runtime.interpreter.checks.fixes import race_fix
from ascend_dialect.runtime.interpreter.checks.races import race_error
from ascend_dialect.runtime.interpreter.checks.shadow import Access, Lane, Shadow
from ascend_dialect.runtime.interpreter.checks.signals import Clock, Flags
from ascend_dialect.runtime.interpreter.checks.speller import IR_SPELLER, Speller
from ascend_dialect.runtime.interpreter.memory import POISON, Buffer, Memory
from ascend_dialect.runtime.interpreter.printing import PrintHook, print_to_stderr
from ascend_dialect.runtime.interpreter.recording import Issued, Recording

if TYPE_CHECKING:
    from ascend_dialect.runtime.interpreter.counters import Counters

PIPE_NUMBERS = {pipe: number for number, pipe in enumerate(p for p in Pipe if p is not Pipe.ALL)}
SCALAR = PIPE_NUMBERS[Pipe.S]
_MOST_REMEMBERED = 1024


def joined(x: Clock, y: Clock) -> Clock:
    """One may be longer, if it has heard from other blocks: see `checks/joined.py`."""
    clock = [a if a > b else b for a, b in zip(x, y)]
    return clock if len(x) == len(y) else clock + x[len(y) :] + y[len(x) :]


class StepLimitError(AscendError):
    """A run took more than the interpreter's `max_steps`, or more than the checker can log."""


def _too_long() -> StepLimitError:
    message = f"the run was stopped after {MAX_CHECKED_OPS:,} instructions"
    note = "the checker keeps a record of each; a loop may not end, or else check a smaller size"
    return StepLimitError(message, notes=[note])


@contextmanager
def executing() -> Generator[None]:
    """Overflow is no error. The garbage collector is off, or it would keep rescanning the log."""
    with without_collections(), np.errstate(all="ignore"):
        yield


def _never(*_: object) -> bool:
    return False


class Run:
    """What all the launches of one `Simulator` share."""

    def __init__(
        self,
        chip: Chip,
        check: bool,
        max_steps: int | None,
        speller: Speller = IR_SPELLER,
        recording: Recording | None = None,
        keep_going: bool = False,
    ) -> None:
        self.chip, self.check, self.max_steps = chip, check, max_steps
        self.speller, self.recording = speller, recording
        self.on_print: PrintHook = print_to_stderr
        self.auto_sync: Callable[[Core, Event, Event], bool] | None = None
        """Given two events that would race, it may order them, and says whether it did."""
        self.excuses_overrun: Callable[[Operation, Buffer, int, KernelError], bool] = _never
        """Whether an op may go past the end of a buffer, to that address, despite the fault."""
        self.steps = self.blocks_begun = 0
        self.log: list[Event] = []
        """An event's stamp is its position here, counted from 1."""
        self.faults = Faults(keep_going)
        self.caches = ScalarCaches(self.faults.report)
        """Of the launch in progress."""

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.max_steps is not None and self.steps > self.max_steps:
            note = "a loop may not end; otherwise raise max_steps"
            raise StepLimitError(f"the run was stopped after {self.max_steps} steps", notes=[note])


class OnChip:
    """The memories of one AI core, which a block has to itself from its beginning to its end."""

    def __init__(self, check: bool) -> None:
        self.allocations: dict[Hashable, Sequence[Buffer]] = {}
        """The copies of each buffer."""
        self.aliases: Aliases | None = None
        """Only if some of the block's buffers overlap."""
        self.remembered: tuple[dict[Hashable, Any], ...] = {}, {}
        """By `Core.half`: what ops have worked out about these memories, for their next run."""
        self._check = check
        self._memories: dict[Hashable, Memory] = {}

    def memory(self, key: Hashable, space: Space, size: int) -> Memory:
        if key not in self._memories:
            memory = Memory.unwritten(space, np.full(size, POISON, np.uint8), self._check)
            memory.shadow = Shadow(size) if self._check else None
            self._memories[key] = memory
        return self._memories[key]

    def holds(self, buffer: Buffer) -> bool:
        return buffer.memories[0] in self._memories.values()

    def poison(self) -> None:
        """Forget what the block before left. Its stamps precede the next block's clocks."""
        self.aliases = None
        for memory in self._memories.values():
            memory.data.fill(POISON)
            if memory.undefined is not None:
                memory.undefined.fill(1)

    def release(self) -> None:
        for each in self.remembered:
            each.clear()
        for memory in self._memories.values():
            memory.release()


class Grid(NamedTuple):
    """What the blocks of a launch share."""

    blocks: int = 0
    threads: int = 0
    key: int = 0
    is_in_order: bool = True
    """Whether each core finishes an op before it starts the next."""
    kind: KernelKind = KernelKind.VECTOR


class Core:
    """A core for as long as it runs one block. The host and each SIMT thread count as one too."""

    def __init__(
        self,
        run: Run,
        grid: Grid,
        place: Place,
        on_chip: OnChip | None = None,
        stream: list[Issued] | None = None,
        number: int = 0,
        cores: int = 1,
    ) -> None:
        """It is core `number` of the `cores` that share `on_chip` and `stream` as one block."""
        self.run, self.grid, self.place, self.half = run, grid, place, place.half
        self.on_chip = OnChip(run.check) if on_chip is None else on_chip
        self.remembered = self.on_chip.remembered[self.half]
        self.stream = [] if stream is None else stream
        self.has_ended = False
        self.first_lane = number * len(PIPE_NUMBERS)
        """Where this core's pipes are in a clock."""
        self._has_rivals = cores > 1 or not grid.is_in_order
        start = [place.block_start] * (cores * len(PIPE_NUMBERS))
        self.clocks: list[Clock] = [start] * len(PIPE_NUMBERS)
        """By pipe: what is finished before its next op starts."""
        self.flags: Flags = {}
        self.faulty_events: set[str] = set()
        """Those whose flags have been out of step, in a run that goes on."""
        self.counters: Counters
        """Those of its launch, which gives them to it."""
        self.is_waiting = False
        """Whether its last op still waits for another core. It can run no other until then."""
        self._auto_sync = run.auto_sync if place.kind == "vector" else None
        self.fractals: dict[int, Any] = {}
        """For those of L0C, by number, the last hand-over of their unit flag."""
        self.queues: dict[Hashable, Any] = {}
        self.partners: Sequence[Core] = ()
        """In a mix kernel, a cube core's vector cores or a vector core's cube core."""

    def finished(self, pipe: int) -> Clock:
        """The clock that a flag set on `pipe` carries: the pipe's own, and all its work so far."""
        clock = self.clocks[pipe].copy()
        clock[self.first_lane + pipe] = len(self.run.log)
        return clock

    def wait(self, pipe: int, clock: Clock) -> None:
        """Join `clock` into that of `pipe`. S issues all work, so its waits hold all pipes."""
        if pipe == SCALAR:
            self.clocks = [joined(held, clock) for held in self.clocks]
        else:
            self.clocks[pipe] = joined(self.clocks[pipe], clock)

    def drain(self) -> None:
        """A barrier on all pipes."""
        pipes = range(len(self.clocks))
        self.clocks = [reduce(joined, map(self.finished, pipes))] * len(pipes)

    def remember(self, key: Hashable, value: object) -> None:
        if len(self.remembered) >= _MOST_REMEMBERED:
            self.remembered.clear()
        self.remembered[key] = value

    def lane(self, action: Action, pipe: int) -> Lane | None:
        return (self.first_lane + pipe, action.is_ordered) if self._has_rivals else None

    def accesses(
        self, action: Action, buffers: Sequence[Buffer], starts: Sequence[int]
    ) -> list[Access]:
        """Those of an action's touches that could race."""
        half, accesses = self.half, list[Access]()
        for number, footprint, writes, special in action.touches:
            buffer = buffers[number]
            if (shadow := buffer.memories[half].shadow) and not buffer.root.is_read_only:
                accesses.append(shadow.access(footprint, starts[number], special or writes))
        return accesses

    def record(
        self,
        action: Action,
        pipe: int,
        indices: Indices,
        buffers: Sequence[Buffer],
        starts: Sequence[int],
        accesses: Sequence[Access] | None = None,
    ) -> Event:
        """Log an action that is about to happen, and raise if it races with an earlier one."""
        if accesses is None:
            accesses = self.accesses(action, buffers, starts)
        run, place, has_raced = self.run, self.place, False
        event, log = Event(action, place, indices, buffers, starts), run.log
        lane, start, serial = self.lane(action, pipe), place.block_start, place.serial
        for access in accesses:
            while rival := access.shadow.rival(access, lane, self.clocks[pipe], start, serial):
                if self._auto_sync is None or not self._auto_sync(self, log[rival - 1], event):
                    self._raced(rival, event, access, pipe)
                    has_raced = True
                    break
        log.append(event)
        if (stamp := len(log)) > MAX_CHECKED_OPS:
            raise _too_long()
        for access in accesses:
            access.shadow.note(access, lane, stamp, serial)
        if run.caches.lines and not has_raced:
            run.caches.visit(event)
        if self.on_chip.aliases is not None:
            self.on_chip.aliases.visit(event)
        return event

    def _raced(self, stamp: int, later: Event, access: Access, pipe: int) -> None:
        """If the run goes on, it does so as if the missing flag were there."""
        earlier = self.run.log[stamp - 1]
        faults, ops = self.run.faults, (later.action.op, earlier.action.op)
        if not faults.is_known("race", *ops):
            memories = (buffer.memories[self.half] for buffer in later.buffers)
            memory = next(each for each in memories if each.shadow is access.shadow)
            fix = race_fix(earlier, stamp, later, self.flags)
            faults.report(race_error(earlier, later, memory, fix), *ops)
        # A flag that is set between these pipes has probably lost its wait.
        event = f"{earlier.action.pipe.name}_{later.action.pipe.name}"
        self.faulty_events.update(name for name, _ in self.flags if name == event)
        for core in (self, *self.partners):
            if core.place == earlier.place:
                self.wait(pipe, core.finished(PIPE_NUMBERS[earlier.action.pipe]))
