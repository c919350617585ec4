"""Playing activities out: each one advances the clocks of its pipe. All times are in cycles.

    activity                   MTE2 free, done    flag     V free
    copy, 100 + latency 30     100, 130           NEVER    0
    set_flag MTE2_V            100, 130           130      0
    wait_flag MTE2_V           100, 130           NEVER    130
    vadd, 40                   100, 130           NEVER    170

A wait for a flag that is not set gives its pipe the time NEVER, which is how a deadlock shows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ascend_dialect.hardware.chips import CoreKind, Pipe
from ascend_dialect.runtime.timing.activities import (
    Activity,
    Barrier,
    Follow,
    Sample,
    SetFlag,
    Summarised,
    Summary,
    Transfer,
    WaitFlag,
    Work,
    clocks_of,
)
from ascend_dialect.runtime.timing.lanes import Floats, Lanes

NEVER = 1e30
"""The time of a flag that is not set. Whatever waits for it inherits it."""
FLAG = "flag "
"""How the name of a flag's clock begins."""
_ZERO = "zero"
_CUBE_ISSUED = clocks_of(CoreKind.CUBE, None, Pipe.S).issued
_MEMORY = "memory"
"""When memory will have served every copy so far, if it is never idle."""


@dataclass(frozen=True)
class TransferTimes:
    """The tables have a row for each transfer, by its `number`."""

    alone: Floats
    """For each lane, how long it holds the pipe if memory keeps up."""
    service: Sequence[float]
    """How long memory needs for all the lanes together."""
    latency: Floats
    """For each lane, from then until the data can be used."""
    drift: float
    """How far cores may drift apart and still share the bandwidth evenly."""


NO_TRANSFERS = TransferTimes(np.empty((0, 0)), [], np.empty((0, 0)), 0)


class Clocks(dict[str, Floats]):
    """The arrays are shared between clocks, so none is ever changed."""

    def __init__(self, width: int) -> None:
        self.zero = np.zeros(width)

    def __missing__(self, name: str) -> Floats:
        time = self[name] = self.zero + NEVER if name.startswith(FLAG) else self.zero
        return time

    def put(self, name: str, time: Floats, lanes: Lanes) -> None:
        self[name] = time if lanes is None else np.where(lanes, time, self[name])

    def latest(self, names: Iterable[str]) -> Floats:
        """For each lane, the latest of the pipes' clocks among `names`."""
        pipes = [self[n] for n in names if not n.startswith(FLAG) and not n.endswith(_MEMORY)]
        return np.max(pipes, 0) if pipes else self.zero


class Pipes:
    def __init__(self, width: int, times: TransferTimes = NO_TRANSFERS) -> None:
        self.clocks = Clocks(width)
        self.times = times
        self.held = np.zeros_like(times.alone)
        """How long each transfer really held its pipe."""
        self._actions: dict[type, Callable[[Any, Lanes], object]] = {
            Work: self.work,
            Transfer: self.transfer,
            SetFlag: self.set_flag,
            WaitFlag: self.wait_flag,
            Follow: self.follow,
            Barrier: self.barrier,
            Summarised: self.summarised,
            Sample: self.sample,
        }

    @property
    def ends(self) -> Floats:
        return self.clocks.latest(self.clocks)

    def run(self, steps: Sequence[Activity], lanes: Lanes = None) -> None:
        """`lanes`, if given, replaces each activity's own: a summary is shared by all lanes."""
        actions = self._actions
        for step in steps:
            actions[type(step)](step, step.lanes if lanes is None else lanes)

    def work(self, step: Work, lanes: Lanes) -> tuple[Floats, Floats]:
        clocks, queue = self.clocks, step.queue
        if queue.free is queue.issued:
            start = clocks[queue.issued]
            end = start + step.cycles
        else:
            start = np.maximum(clocks[queue.free], clocks[queue.issued])
            end = start + step.cycles
            clocks.put(queue.done, np.maximum(clocks[queue.done], end + step.latency), lanes)
        clocks.put(queue.free, end, lanes)
        return start, end

    def transfer(self, step: Transfer, lanes: Lanes) -> tuple[Floats, Floats]:
        clocks, queue, times = self.clocks, step.queue, self.times
        service = times.service[step.number]
        start = np.maximum(clocks[queue.free], clocks[queue.issued])
        # Bandwidth that a pipe leaves unused for longer than the drift is lost to it.
        served = np.maximum(clocks[queue.memory], start - times.drift) + service
        all_served = clocks[_MEMORY] = clocks[_MEMORY] + service
        end = np.maximum(start + times.alone[step.number], np.maximum(served, all_served))
        clocks.put(queue.memory, served, lanes)
        clocks.put(queue.free, end, lanes)
        done = np.maximum(clocks[queue.done], end + times.latency[step.number])
        clocks.put(queue.done, done, lanes)
        np.subtract(end, start, out=self.held[step.number])
        return start, end

    def set_flag(self, step: SetFlag, lanes: Lanes) -> None:
        clocks, queue = self.clocks, step.queue
        reached = np.maximum(clocks[queue.free], clocks[queue.issued])
        clocks.put(step.flag, np.maximum(reached, clocks[queue.done]), lanes)

    def wait_flag(self, step: WaitFlag, lanes: Lanes) -> None:
        clocks, free = self.clocks, step.queue.free
        if step.is_global:
            # It stays set, for the lanes that come to their wait later.
            return clocks.put(free, np.maximum(clocks[free], clocks[step.flag].max()), lanes)
        clocks.put(free, np.maximum(clocks[free], clocks[step.flag]), lanes)
        clocks.put(step.flag, clocks[_ZERO] + NEVER, lanes)

    def follow(self, step: Follow, lanes: Lanes) -> None:
        clocks = self.clocks
        time = clocks.latest(step.earlier) + step.delay
        for name in step.later:
            clocks.put(name, np.maximum(clocks[name], time), lanes)

    def barrier(self, step: Barrier, lanes: Lanes) -> None:
        clocks = self.clocks
        time = clocks.latest(name for queue in step.queues for name in (queue.free, queue.done))
        for queue in step.queues:
            clocks.put(queue.free, time, lanes)

    def summarised(self, step: Summarised, lanes: Lanes) -> None:
        clocks, summary = self.clocks, step.summary
        before = np.array([clocks[name] for name in summary.clocks])
        after = (summary.matrix + before).max(1)
        clocks.update(
            zip(summary.clocks, after if lanes is None else np.where(lanes, after, before))
        )

    def sample(self, step: Sample, lanes: Lanes) -> Floats:
        """Run the sampled iterations, then extrapolate. Returns the time of those left out."""
        clocks, before = self.clocks, Clocks(len(self.clocks.zero))
        before.update(clocks)
        self.run(step.steps, None if step.lanes is not None else lanes)
        moved = [name for name, time in clocks.items() if time is not before[name]]
        moved = [name for name in moved if name != _ZERO]
        start, end = before.latest(moved), clocks.latest(moved)
        # While a summary is being made, clocks that nothing leads to stand at minus infinity.
        skipped = np.subtract(end, start, where=start > -np.inf, out=clocks.zero.copy()) * step.more
        for name in moved:
            clocks.put(name, clocks[name] + skipped, lanes)
        return skipped


def summarise(steps: Sequence[Activity]) -> Summary:
    """The (max, +) matrix of some activities, found by applying them to the identity matrix.

    Lane j starts with clock j at 0 and the others at minus infinity, and ends as column j.
    """
    probe = Pipes(1)
    probe.run(steps)
    names = list(dict.fromkeys([_ZERO, *probe.clocks]))
    pipes = Pipes(len(names))
    pipes.clocks.update(zip(names, np.where(np.eye(len(names)), 0, -np.inf)))
    pipes.run(steps)
    return Summary(steps, names, np.array([pipes.clocks[name] for name in names])[:, :, None])


@dataclass(frozen=True, slots=True)
class Span:
    """In each of `lanes`, when an instruction held its pipe, or when a loop was extrapolated."""

    step: Work | Transfer | Sample
    lanes: Lanes
    start: Floats
    end: Floats
    latency: Floats | float = 0
    """From its end until its result can be used."""


@dataclass(frozen=True, slots=True)
class Signal:
    """A flag on its way from a set to a wait, which the pipe reached at `awaited`."""

    source: SetFlag | None
    wait: WaitFlag
    lanes: Lanes
    sent: Floats
    awaited: Floats


@dataclass(frozen=True, slots=True)
class Stall:
    """A barrier or a `Follow`, which holds pipes back `until` a time with no flag."""

    step: Barrier | Follow
    lanes: Lanes
    before: Mapping[str, Floats]
    """The clocks that it concerns."""
    until: Floats


@dataclass
class Record:
    spans: list[Span] = field(default_factory=list[Span])
    signals: list[Signal] = field(default_factory=list[Signal])
    stalls: list[Stall] = field(default_factory=list[Stall])


class RecordingPipes(Pipes):
    """Gives the same times, but unfolds summaries, until it has noted `limit` instructions."""

    def __init__(self, width: int, times: TransferTimes, limit: float) -> None:
        super().__init__(width, times)
        self.record = Record()
        self._limit = limit
        self._setters: dict[str, SetFlag] = {}

    @property
    def is_full(self) -> bool:
        return len(self.record.spans) >= self._limit

    def _note(self, span: Span) -> tuple[Floats, Floats]:
        if not self.is_full:
            self.record.spans.append(span)
        return span.start, span.end

    def work(self, step: Work, lanes: Lanes) -> tuple[Floats, Floats]:
        return self._note(Span(step, lanes, *super().work(step, lanes), step.latency))

    def transfer(self, step: Transfer, lanes: Lanes) -> tuple[Floats, Floats]:
        latency = self.times.latency[step.number]
        return self._note(Span(step, lanes, *super().transfer(step, lanes), latency))

    def set_flag(self, step: SetFlag, lanes: Lanes) -> None:
        super().set_flag(step, lanes)
        self._setters[step.flag] = step

    def wait_flag(self, step: WaitFlag, lanes: Lanes) -> None:
        if not self.is_full:
            clocks, queue = self.clocks, step.queue
            awaited = np.maximum(clocks[queue.free], clocks[queue.issued])
            sent = clocks.zero + clocks[step.flag].max() if step.is_global else clocks[step.flag]
            signal = Signal(self._setters.get(step.flag), step, lanes, sent, awaited)
            self.record.signals.append(signal)
        super().wait_flag(step, lanes)

    def follow(self, step: Follow, lanes: Lanes) -> None:
        before = {name: self.clocks[name] for name in (*step.later, _CUBE_ISSUED)}
        super().follow(step, lanes)
        if not self.is_full:
            self.record.stalls.append(Stall(step, lanes, before, self.clocks[step.later[0]]))

    def barrier(self, step: Barrier, lanes: Lanes) -> None:
        names = (name for queue in step.queues for name in (queue.free, queue.done, queue.issued))
        before = {name: self.clocks[name] for name in names}
        super().barrier(step, lanes)
        if not self.is_full:
            self.record.stalls.append(Stall(step, lanes, before, self.clocks[step.queues[0].free]))

    def summarised(self, step: Summarised, lanes: Lanes) -> None:
        if self.is_full:
            super().summarised(step, lanes)
        else:
            self.run(step.summary.steps, lanes)

    def sample(self, step: Sample, lanes: Lanes) -> Floats:
        skipped = super().sample(step, lanes)
        end = self.ends
        self._note(Span(step, lanes, end - skipped, end))
        return skipped
