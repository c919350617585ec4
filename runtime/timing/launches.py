"""From the activities of each launch to its time, and to where that time goes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.errors import KernelError
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.runtime.timing.activities import (
    Activity,
    PipeClocks,
    Summarised,
    Transfer,
    Work,
    weighted,
)
from ascend_dialect.runtime.timing.costs import path_of
from ascend_dialect.runtime.timing.counters import stuck
from ascend_dialect.runtime.timing.kernel import Walk
from ascend_dialect.runtime.timing.lanes import Floats, Lanes
from ascend_dialect.runtime.timing.memory import Cache, Traffic, traffic_of
from ascend_dialect.runtime.timing.pipes import NEVER, Pipes, Record, RecordingPipes

Route = tuple[Space, Space]


@dataclass(frozen=True, kw_only=True)
class HostWalk(Walk):
    """A launch by a host. Launches that differ only in their buffers have the same `steps`."""

    site: Operation
    origins: Mapping[int, int]
    """For each buffer's origin in `steps`, its origin in this launch."""


class _RelocatedCache(Cache):
    """L2 as the steps of a `HostWalk` address it."""

    def __init__(self, cache: Cache, origins: Mapping[int, int]) -> None:
        super().__init__(cache.capacity)
        self._cache, self._origins = cache, origins
        self.filled: dict[int, float] = {}

    def held(self, origin: int) -> float:
        return self._cache.held(self._origins[origin])

    def fill(self, footprints: dict[int, float]) -> None:
        self.filled = footprints
        self._cache.fill({self._origins[origin]: size for origin, size in footprints.items()})


@dataclass
class Usage:
    busy: dict[PipeClocks, Floats]
    """Cycles, for each lane."""
    moved: dict[Route, float]
    """Bytes, by source and destination."""
    cube_cycles: float = 0
    """The cycles that one cube would need for the multiplications, at its peak rate."""


class LaunchTime:
    """Times are in cycles, from the end of the launch's overhead."""

    def __init__(self, walk: Walk, traffic: Traffic, chip: Chip) -> None:
        self.walk, self.traffic, self.chip = walk, traffic, chip
        self.name, self.kind = walk.kernel.sym_name.data, walk.kind
        timing = chip.family.timing
        overheads = {KernelKind.MIX: timing.mix_launch_us, KernelKind.SIMT: timing.simt_launch_us}
        self.overhead_us = overheads.get(self.kind, timing.launch_us)
        self._times = traffic.times(chip)
        pipes = Pipes(walk.width, self._times)
        pipes.run(walk.steps)
        self.ends, self._held = pipes.ends, pipes.held
        self.cycles = float(self.ends.max())
        if not self.cycles < NEVER / 2:
            raise self._deadlock()

    def repeated(self, walk: Walk) -> LaunchTime:
        """For another launch that takes the same steps, and finds the same in L2."""
        twin = copy(self)
        twin.walk, twin.usage = walk, self.usage
        return twin

    @property
    def site(self) -> Operation:
        """The op that launches it, or its kernel if there is no host."""
        return self.walk.site if isinstance(self.walk, HostWalk) else self.walk.kernel

    @property
    def time_us(self) -> float:
        return self.overhead_us + self.cycles / self.chip.mhz

    @property
    def slowest(self) -> int:
        return int(self.ends.argmax())

    @property
    def memory_cycles(self) -> float:
        """For how long the bandwidth that the cores share is in use."""
        return float(np.dot(self._times.service, self.traffic.weights))

    @property
    def least_bytes(self) -> float:
        """The compulsory misses: bytes that come from memory in whatever order the work is done."""
        if self.kind is KernelKind.SIMT:
            return self.usage.moved.get((Space.GM, Space.GM), 0)
        return self.traffic.least_bytes

    def record(self, limit: float) -> Record:
        """The first `limit` instructions of each lane, and the flags between them."""
        pipes = RecordingPipes(self.walk.width, self._times, limit)
        pipes.run(self.walk.steps)
        return pipes.record

    def _deadlock(self) -> KernelError:
        for signal in self.record(float("inf")).signals:
            is_stuck = (signal.sent >= NEVER / 2) & (True if signal.lanes is None else signal.lanes)
            if is_stuck.any():
                return stuck(signal.wait, int(is_stuck.argmax()))
        return KernelError("deadlock", "this kernel never ends", self.walk.kernel)

    @cached_property
    def usage(self) -> Usage:
        width = self.walk.width
        usage = Usage(defaultdict(lambda: np.zeros(width)), defaultdict(float))
        transferred = self.traffic.bytes.sum(1)
        for step, lanes, weight in _executions(self.walk.steps, None, 1):
            is_on = np.ones(width) if lanes is None else lanes
            if isinstance(step, Transfer):
                usage.busy[step.queue] += self._held[step.number] * is_on * weight
                amount = float(transferred[step.number]) * weight
            else:
                usage.busy[step.queue] += step.cycles * weight * is_on
                amount = step.amount * weight * float(is_on.sum())
            if isinstance(op := step.op, MmadOp):
                usage.cube_cycles += amount / self.chip.family.macs_per_cycle[op.elements[1].name]
            elif amount and isinstance(op, Instruction):
                usage.moved[path_of(op)] += amount
        return usage


def _executions(
    steps: Sequence[Activity], lanes: Lanes, times: float
) -> Iterator[tuple[Work | Transfer, Lanes, float]]:
    weights: Counter[Activity] = Counter()
    for step, weight in weighted(steps, times):
        weights[step] += weight  # pyright: ignore[reportArgumentType]
    for step, weight in weights.items():
        own = step.lanes if lanes is None else lanes
        if isinstance(step, Summarised):
            yield from _executions(step.summary.steps, own, weight)
        elif isinstance(step, Work | Transfer):
            yield step, own, weight


def follow_traffic(walks: Sequence[Walk], chip: Chip) -> list[Traffic]:
    """The traffic of each launch of a call, which starts with nothing in L2.

    Launches that take the same steps, and find the same in L2, get the same object.
    """
    timing = chip.family.timing
    cache, line = Cache(chip.l2_bytes * timing.l2_usable), timing.line_bytes
    followed: dict[Hashable, tuple[Traffic, dict[int, float]]] = {}
    traffics: list[Traffic] = []
    for walk in walks:
        if not isinstance(walk, HostWalk):
            traffics.append(traffic_of(walk.steps, walk.width, cache, line, walk.uncached))
            continue
        own = _RelocatedCache(cache, walk.origins)
        if (key := (id(walk.steps), *map(own.held, walk.origins))) in followed:
            own.fill(followed[key][1])
        else:
            followed[key] = traffic_of(walk.steps, walk.width, own, line, walk.uncached), own.filled
        traffics.append(followed[key][0])
    return traffics


def time_launches(walks: Sequence[Walk], chip: Chip) -> list[LaunchTime]:
    timed: dict[int, LaunchTime] = {}
    launches: list[LaunchTime] = []
    for walk, traffic in zip(walks, follow_traffic(walks, chip)):
        first = timed.get(id(traffic))
        launches.append(LaunchTime(walk, traffic, chip) if first is None else first.repeated(walk))
        timed[id(traffic)] = launches[-1]
    return launches
