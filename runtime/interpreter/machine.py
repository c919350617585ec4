"""The state of one run: its cores, their vector clocks, and the log of what they did.

Ops execute one at a time, in program order. What may overlap on the device is not simulated but
deduced: flags and barriers advance the clocks, and each access is tested against them.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ascend_dialect.errors import AscendError
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.runtime.interpreter.checks.aliases import Aliases
from ascend_dialect.runtime.interpreter.checks.events import Action, Event, Indices, Place
from ascend_dialect.runtime.interpreter.checks.races import race_error
from ascend_dialect.runtime.interpreter.checks.shadow import Shadow
from ascend_dialect.runtime.interpreter.memory import POISON, Buffer, Memory

PIPE_NUMBERS = {pipe: number for number, pipe in enumerate(p for p in Pipe if p is not Pipe.ALL)}
SCALAR = PIPE_NUMBERS[Pipe.S]
Clock = list[int]
"""For each pipe of each core of a block, the latest stamp that is known to be finished.

A clock is replaced and never changed, so several pipes may share one.
"""


class StepLimitError(AscendError):
    """A run took more than the interpreter's `max_steps`."""


class Run:
    """One call or raw launch."""

    def __init__(self, chip: Chip, check: bool, max_steps: int | None) -> None:
        self.chip, self.check, self.max_steps = chip, check, max_steps
        self.steps = 0
        self.log: list[Event] = []
        """An event's stamp is its position here, counted from 1."""
        self.allocations: dict[Hashable, Sequence[Buffer]] = {}
        """The copies of each on-chip buffer."""
        self.aliases: Aliases | None = None
        """Of the running block, if some of its buffers overlap."""
        self._on_chip: dict[Hashable, Memory] = {}

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.max_steps is not None and self.steps > self.max_steps:
            note = "a loop may not end; otherwise raise max_steps"
            raise StepLimitError(f"the run was stopped after {self.max_steps} steps", notes=[note])

    def on_chip(self, key: Hashable, space: Space, size: int) -> Memory:
        """Blocks run one after another, so they take turns with one set of memories."""
        if key not in self._on_chip:
            memory = Memory.unwritten(space, np.full(size, POISON, np.uint8), self.check)
            memory.shadow = Shadow(size, is_shared=False) if self.check else None
            self._on_chip[key] = memory
        return self._on_chip[key]

    def poison_on_chip(self) -> None:
        for memory in self._on_chip.values():
            memory.data.fill(POISON)
            if memory.undefined is not None:
                memory.undefined.fill(1)

    def release_on_chip(self) -> list[Memory]:
        memories = list(self._on_chip.values())
        self._on_chip, self.allocations, self.aliases = {}, {}, None
        return memories


class Grid(NamedTuple):
    """What the blocks of a launch share."""

    blocks: int = 0
    threads: int = 0
    key: int = 0
    is_in_order: bool = True
    """Whether each core finishes an op before it starts the next."""


class Core:
    """A core for as long as it runs one block. The host and each SIMT thread count as one too."""

    def __init__(self, run: Run, grid: Grid, place: Place, number: int = 0, cores: int = 1) -> None:
        """It is core `number` of the `cores` that run its block."""
        self.run, self.grid, self.place, self.half = run, grid, place, place.half
        self.first_lane = number * len(PIPE_NUMBERS)
        self._has_rivals = cores > 1 or not grid.is_in_order
        start = [place.block_start] * (cores * len(PIPE_NUMBERS))
        self.clocks: list[Clock] = [start] * len(PIPE_NUMBERS)
        """By pipe: what is finished before its next op starts."""
        self.flags: dict[tuple[str, int], Any] = {}
        """Those that are set, by event and id."""
        self.counters: dict[tuple[int, Place], Any] = {}
        """The cross-core flags that have been set for this core, by id and sender."""
        self.queues: dict[Hashable, Any] = {}
        self.partners: Sequence[Core] = ()
        """In a mix kernel, a cube core's vector cores or a vector core's cube core."""

    def finished(self, pipe: int) -> Clock:
        """What is known once all earlier work on `pipe` is done."""
        clock = self.clocks[pipe].copy()
        clock[self.first_lane + pipe] = len(self.run.log)
        return clock

    def wait(self, pipe: int, clock: Clock) -> None:
        """Hold `pipe` until `clock`. The scalar pipe issues all others' work, so it holds them."""
        for held in range(len(self.clocks)) if pipe == SCALAR else (pipe,):
            self.clocks[held] = list(map(max, self.clocks[held], clock))

    def record(
        self,
        action: Action,
        pipe: int,
        indices: Indices,
        buffers: Sequence[Buffer],
        starts: Sequence[int],
    ) -> Event:
        """Log an action that is about to happen, and raise if it races with an earlier one."""
        event, log = Event(action, self.place, indices, buffers, starts), self.run.log
        log.append(event)
        lane = (self.first_lane + pipe, action.is_ordered) if self._has_rivals else None
        clock, block_start, stamp = self.clocks[pipe], self.place.block_start, len(log)
        for number, footprint, writes in action.touches:
            buffer = buffers[number]
            memory = buffer.memories[self.half]
            if (shadow := memory.shadow) is None or buffer.root.is_read_only:
                continue
            start = starts[number]
            if rival := shadow.access(footprint, start, writes, lane, clock, block_start, stamp):
                raise race_error(log[rival - 1], event, memory)
        if self.run.aliases is not None:
            self.run.aliases.visit(event)
        return event
