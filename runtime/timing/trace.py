"""A timeline in Chrome's trace format, which https://ui.perfetto.dev opens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.errors import Location
from ascend_dialect.hardware.chips import CoreKind
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.sync import NumberedFlag
from ascend_dialect.runtime.timing.activities import PIPE_ORDER, PipeClocks, Sample, Transfer
from ascend_dialect.runtime.timing.lanes import Lanes, active
from ascend_dialect.runtime.timing.launches import LaunchTime
from ascend_dialect.runtime.timing.pipes import Signal, Span
from ascend_dialect.runtime.timing.timeline import EXTRAPOLATED, SCALAR_CODE, flag_name

MAX_EVENTS = 200_000
"""Roughly. The instructions of a launch that has more are shown only for its start."""
_HOST = 0, 0
_EVENTS_PER_SPAN = 2
"""On average, with the waits and their arrows."""

Event = dict[str, Any]


def chrome_trace(title: str, launches: Sequence[LaunchTime], max_events: int) -> dict[str, Any]:
    writer = _Writer()
    for launch in launches:
        writer.add(launch, max_events / len(launches) / launch.walk.width / _EVENTS_PER_SPAN)
    events = [*writer.track_names(title), *writer.events]
    return {"traceEvents": events, "displayTimeUnit": "ns", "otherData": {"time": title}}


class _Writer:
    """A process is a core, and a thread one of its pipes. Times are in microseconds."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self._tracks: dict[tuple[int, int], tuple[str, str]] = {}
        self._now = 0.0
        self._about = cache(_about)
        self._latest: dict[tuple[int, int], Event] = {}

    def track_names(self, title: str) -> Iterator[Event]:
        tracks = {_HOST: (title, "launches")} | self._tracks
        processes = {pid: core for (pid, _), (core, _) in tracks.items()}
        for pid, name in processes.items():
            yield {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}
            yield {"ph": "M", "name": "process_sort_index", "pid": pid, "args": {"sort_index": pid}}
        for (pid, tid), (_, name) in tracks.items():
            yield {"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}

    def add(self, launch: LaunchTime, limit: float) -> None:
        self._launch, start = launch, self._now
        self._targets = launch.walk.legend().targets
        self._now += launch.overhead_us
        self._slice(_HOST, f"launch @{launch.name}", "launch", start, self._now)
        self._slice(_HOST, f"@{launch.name}", "kernel", self._now, self._us(launch.cycles))
        record = launch.record(limit)
        for span in record.spans:
            self._span(span)
        for signal in record.signals:
            self._signal(signal)
        if len(record.spans) >= limit:
            shown = self._us(max(span.end[self._lanes(span.lanes)].max() for span in record.spans))
            name = "too many instructions to show from here"
            self.events.append({"ph": "i", "s": "g", "name": name, "pid": 0, "tid": 0, "ts": shown})
        self._now = self._us(launch.cycles)

    def _us(self, cycles: float) -> float:
        return self._now + float(cycles) / self._launch.chip.mhz

    def _lanes(self, lanes: Lanes) -> list[int]:
        return active(np.arange(self._launch.walk.width), lanes)

    def _track(self, queue: PipeClocks, lane: int) -> tuple[int, int]:
        per_core = self._launch.chip.family.vector_cores_per_core
        number = lane if queue.half is None else lane * per_core + queue.half
        is_cube = queue.core is CoreKind.CUBE
        # Each cube core is followed by its vector cores.
        core, place = (number, 0) if is_cube else (number // per_core, 1 + number % per_core)
        pid = 1 + core * (1 + per_core) + place
        track = pid, pid * len(PIPE_ORDER) + PIPE_ORDER.index(queue.pipe)
        if track not in self._tracks:
            self._tracks[track] = f"{queue.core.value} core {number}", queue.pipe.name
        return track

    def _slice(
        self, track: tuple[int, int], name: str, kind: str, start: float, end: float, **args: object
    ) -> None:
        start, end, latest = _rounded(start), _rounded(end), self._latest.get(track)
        if latest and latest["name"] == name == SCALAR_CODE and _end_of(latest) == start:
            latest["dur"] = _rounded(end - latest["ts"])
            return
        event = {"ph": "X", "name": name, "cat": kind, "pid": track[0], "tid": track[1]}
        self._latest[track] = event | {"ts": start, "dur": _rounded(end - start), "args": args}
        self.events.append(self._latest[track])

    def _span(self, span: Span) -> None:
        step = span.step
        if isinstance(step, Sample):
            lane = max(self._lanes(span.lanes), key=lambda lane: span.end[lane])
            # These may overlap, which only asynchronous events can.
            event = {"name": EXTRAPOLATED, "cat": "sample", "id": len(self.events), "pid": 0}
            for phase, times in (("b", span.start), ("e", span.end)):
                self.events.append(event | {"ph": phase, "tid": 0, "ts": self._us(times[lane])})
            return
        name, about = SCALAR_CODE, self._about(step.op)
        if isinstance(step.op, Instruction):
            name = f"{step.op.name.removeprefix('ascend.')} {self._targets[step.op]}"
        for lane in self._lanes(span.lanes):
            start, end = self._us(span.start[lane]), self._us(span.end[lane])
            size = {"bytes": int(step.rows[:2, lane].prod())} if isinstance(step, Transfer) else {}
            self._slice(
                self._track(step.queue, lane), name, "instruction", start, end, **about, **size
            )

    def _signal(self, signal: Signal) -> None:
        """A wait that holds its pipe back is a slice, with an arrow from its set."""
        wait, source = signal.wait, signal.source
        name = flag_name(wait)
        for lane in self._lanes(signal.lanes):
            if source is None or signal.sent[lane] <= signal.awaited[lane]:
                continue
            sent, to = _rounded(self._us(signal.sent[lane])), self._track(wait.queue, lane)
            origin = self._track(source.queue, lane)
            start = self._us(signal.awaited[lane])
            self._slice(to, f"wait {name}", "wait", start, sent, **self._about(wait.op))
            self._slice(origin, f"set {name}", "set", sent, sent, **self._about(source.op))
            self._slice(to, f"got {name}", "set", sent, sent)
            arrow = {"name": name, "cat": "flag", "id": len(self.events), "ts": sent}
            self.events.append(arrow | {"ph": "s", "pid": origin[0], "tid": origin[1]})
            self.events.append(arrow | {"ph": "f", "bp": "e", "pid": to[0], "tid": to[1]})


def _about(op: Operation) -> dict[str, str]:
    is_located = isinstance(op, Instruction | NumberedFlag) and Location.of(op) is not None
    return {"at": str(Location.of(op))} if is_located else {}


def _end_of(event: Event) -> float:
    return _rounded(event["ts"] + event["dur"])


def _rounded(time: float) -> float:
    """To the nanoseconds that viewers keep, so that neighbours touch and never overlap."""
    return round(time, 3)
