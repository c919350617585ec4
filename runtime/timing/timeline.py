"""What the pipes of each launch's slowest core do, and what they wait for. Times are in us."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from ascend_dialect.hardware.chips import CoreKind, Pipe
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.sync import FlagOp
from ascend_dialect.runtime.timing.activities import (
    PIPE_ORDER,
    Barrier,
    PipeClocks,
    Sample,
    WaitFlag,
    clocks_of,
)
from ascend_dialect.runtime.timing.lanes import Floats, Lanes
from ascend_dialect.runtime.timing.launches import LaunchTime
from ascend_dialect.runtime.timing.pipes import Signal, Span, Stall

EXTRAPOLATED = "more of the same"
SCALAR_CODE = "scalar code"
_MOST_SPANS = 150_000
_HAND_OVERS = list(permutations(clocks_of(CoreKind.CUBE, None, x) for x in (Pipe.M, Pipe.FIX)))
"""The pipes that wait for each other by unit flags."""


class Bar(NamedTuple):
    """An instruction that holds its pipe until `end`, and whose result is there at `ready`."""

    queue: PipeClocks
    start: float
    end: float
    ready: float
    buffer: str


class Wait(NamedTuple):
    queue: PipeClocks
    start: float
    end: float
    source: PipeClocks | None
    """The pipe that it waits for. None is another block's."""
    cause: str

    @property
    def awaited(self) -> Pipe | None:
        return None if self.source is None else self.source.pipe


class Gap(NamedTuple):
    """A stretch of time without bars, and why."""

    start: float
    end: float
    label: str


def row_name(queue: PipeClocks) -> str:
    half = "" if queue.half is None else f" {queue.half}"
    return f"{queue.core.value}{half} {queue.pipe.name}"


def row_order(queue: PipeClocks) -> tuple[bool, int, int]:
    half = -1 if queue.half is None else queue.half
    return queue.core is CoreKind.VECTOR, half, PIPE_ORDER.index(queue.pipe)


class Timeline:
    def __init__(self, launches: Sequence[LaunchTime]) -> None:
        self.bars: list[Bar] = []
        self.waits: list[Wait] = []
        self.gaps: list[Gap] = []
        self.kernels: list[tuple[float, float]] = []
        """When each launch's kernel starts and ends."""
        self.end = 0.0
        for launch in launches:
            self._add(launch, _MOST_SPANS / len(launches))

    def _add(self, launch: LaunchTime, limit: float) -> None:
        start, end = self.end + launch.overhead_us, self.end + launch.time_us
        self.gaps.append(Gap(self.end, start, f"launch, {launch.overhead_us:.1f} µs"))
        self.kernels.append((start, end))
        self.end = end
        core, record = _SlowestCore(launch, start), launch.record(limit)
        bars = list(core.bars(record.spans))
        self.bars += bars
        self.gaps += core.extrapolations(record.spans)
        working = {bar.queue for bar in bars}
        waits = [*core.flag_waits(record.signals)]
        waits += (wait for wait in core.stalls(record.stalls) if wait.queue in working)
        self.waits += (wait for wait in waits if wait.end > wait.start)
        if len(record.spans) >= limit:
            self.gaps.append(Gap(max((bar.end for bar in bars), default=start), end, "not drawn"))


class _SlowestCore:
    def __init__(self, launch: LaunchTime, start: float) -> None:
        self._launch, self._start, self._lane = launch, start, launch.slowest

    def _runs(self, lanes: Lanes) -> bool:
        return lanes is None or bool(lanes[self._lane])

    def _us(self, cycles: Floats) -> float:
        return self._start + float(cycles[self._lane]) / self._launch.chip.mhz

    def bars(self, spans: Sequence[Span]) -> Iterator[Bar]:
        launch, legend = self._launch, self._launch.walk.legend()
        # The scalar unit's issuing is clutter, unless it holds the pipes up.
        scalar = (busy[self._lane] for q, busy in launch.usage.busy.items() if q.pipe is Pipe.S)
        shows_issue = 2 * max(scalar, default=0) > launch.cycles
        for span in spans:
            step = span.step
            if isinstance(step, Sample) or not self._runs(span.lanes):
                continue
            if isinstance(step.op, Instruction) or shows_issue:
                start, end, ready = map(self._us, (span.start, span.end, span.end + span.latency))
                yield Bar(step.queue, start, end, ready, legend.buffer_of(step.op) or SCALAR_CODE)

    def extrapolations(self, spans: Sequence[Span]) -> Iterator[Gap]:
        for span in spans:
            if isinstance(span.step, Sample) and self._runs(span.lanes):
                yield Gap(self._us(span.start), self._us(span.end), EXTRAPOLATED)

    def flag_waits(self, signals: Sequence[Signal]) -> Iterator[Wait]:
        for signal in signals:
            if signal.source is not None and self._runs(signal.lanes):
                wait = signal.wait
                source = None if wait.is_global else signal.source.queue
                start, end = self._us(signal.awaited), self._us(signal.sent)
                yield Wait(wait.queue, start, end, source, flag_name(wait))

    def stalls(self, stalls: Sequence[Stall]) -> Iterator[Wait]:
        for stall in (stall for stall in stalls if self._runs(stall.lanes)):
            before, end = stall.before, self._us(stall.until)
            if isinstance(stall.step, Barrier):
                last = max(stall.step.queues, key=lambda queue: before[queue.done][self._lane])
                # The wait of a pipe for its own last instruction is that one's latency.
                held = {queue: last for queue in stall.step.queues if queue is not last}
                cause = "barrier"
            else:
                held = {queue: other for queue, other in _HAND_OVERS if queue.free in before}
                cause = "unit flag"
            for queue, source in held.items():
                start = self._us(np.maximum(before[queue.free], before[queue.issued]))
                yield Wait(queue, start, end, source, cause)


def flag_name(wait: WaitFlag) -> str:
    return wait.op.event.data if isinstance(wait.op, FlagOp) else "cross-core flag"
