"""From sets and waits on cross-core counters to flags, in an order that can be played out.

Activities come in the order of the text, or of a recorded run, where a wait may stand before the
sets that it needs. The core that waits is then held back, in just the lanes that lack a set, and
its later activities follow as soon as the set has come:

    given                      played
    vector: wait 0             cube:   set 0
    vector: copy               vector: wait 0
    cube:   set 0              vector: copy

A counter becomes a ring of one-bit flags for each mode, sender and receiver.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ascend_dialect.errors import KernelError
from ascend_dialect.ops.instructions.sync import SyncMode
from ascend_dialect.runtime.timing.activities import (
    Activity,
    Barrier,
    CounterAccess,
    Follow,
    Half,
    Sample,
    SetFlag,
    Summarised,
    Transfer,
    WaitFlag,
    weighted,
)
from ascend_dialect.runtime.timing.lanes import Lanes, split
from ascend_dialect.runtime.timing.pipes import FLAG

Mask = NDArray[np.bool_]


class SampledOutOfOrder(Exception):
    """A core is held back across the edge of a sampled loop, so the sample cannot be moved."""


def stuck(step: CounterAccess | WaitFlag, block: int) -> KernelError:
    message = f"block {block} waits here for a flag that is not set"
    note = "a kernel that never ends has no time; the interpreter says more about it"
    return KernelError("deadlock", message, step.op, [note])


def _half_of(step: Activity) -> Half:
    match step:
        case Barrier():
            return step.queues[0].half
        case Follow():
            return None
        case Summarised():
            return next(map(_half_of, step.summary.steps), None)
        case Sample():
            return next(map(_half_of, step.steps), None)
        case _:
            return step.queue.half


class Counters:
    """For one launch. `halves` are the vector cores of a mix kernel's block, or else empty."""

    def __init__(self, width: int, halves: Sequence[int], ring: int) -> None:
        self._halves, self._ring = halves, ring
        self._all = np.ones(width, bool)
        self._counts: dict[tuple[object, ...], NDArray[np.int64]] = defaultdict(
            lambda: np.zeros(width, np.int64)
        )
        self._held: dict[Half, list[tuple[Activity, Mask]]] = defaultdict(list)
        self._blocked: dict[Half, Mask] = {}
        self._played: list[Activity] = []
        self._has_new_sets = self._is_reordered = False

    def resolve(self, steps: Sequence[Activity]) -> list[Activity]:
        self._play(steps)
        for held in self._held.values():
            for step, lanes in held:
                assert isinstance(step, CounterAccess)
                raise stuck(step, int(lanes.argmax()))
        if self._is_reordered:
            numbers = count()
            for step, _ in weighted(self._played):
                if isinstance(step, Transfer):
                    step.number = next(numbers)
        return self._played

    def _play(self, steps: Sequence[Activity]) -> None:
        for step in steps:
            if isinstance(step, Sample):
                self._sample(step)
            elif self._blocked or isinstance(step, CounterAccess):
                self._offer(step, self._all if step.lanes is None else step.lanes)
                self._release()
            else:
                self._played.append(step)

    def _sample(self, sample: Sample) -> None:
        outer, self._played, was_blocked = self._played, [], bool(self._blocked)
        self._play(sample.steps)
        if was_blocked or self._blocked:
            raise SampledOutOfOrder
        self._played = [*outer, replace(sample, steps=self._played)]

    def _release(self) -> None:
        while self._has_new_sets:
            self._has_new_sets = False
            for half in list(self._blocked):
                del self._blocked[half]
                held = self._held.pop(half)
                for position, (step, lanes) in enumerate(held):
                    if half in self._blocked and self._blocked[half].all():
                        self._held[half] += held[position:]
                        break
                    self._offer(step, lanes)

    def _offer(self, step: Activity, lanes: Mask) -> None:
        """Play `step` in those of `lanes` that can, and hold it back in the others."""
        half = _half_of(step)
        blocked = self._blocked.get(half, ~self._all)
        free = lanes & ~blocked
        if not isinstance(step, CounterAccess):
            if free.any():
                self._played.append(self._narrowed(step, free))
        elif step.mode is None:
            free = self._wait(step, free)
        else:
            self._set(step, step.mode, free)
        if (rest := lanes & ~free).any():
            self._held[half].append((step, rest))
            self._blocked[half], self._is_reordered = blocked | rest, True

    def _lanes(self, mask: Mask) -> Lanes:
        return None if mask.all() else mask

    def _narrowed(self, step: Activity, lanes: Mask) -> Activity:
        if isinstance(step, Transfer):
            return replace(step, lanes=self._lanes(lanes), rows=step.rows * lanes)
        return replace(step, lanes=self._lanes(lanes))

    def _peers(self, mode: SyncMode, half: Half) -> Sequence[Half]:
        """Those whom a core signals in a mode, who are also those whom it hears from."""
        if mode is SyncMode.CUBE_AND_VECTORS:
            return self._halves if half is None else [None]
        if half is None:
            return [None] if mode is SyncMode.ALL_BLOCKS else []
        return self._halves

    def _set(self, step: CounterAccess, mode: SyncMode, lanes: Mask) -> None:
        sender = step.queue.half
        for receiver in self._peers(mode, sender) if lanes.any() else ():
            for flag, part in self._next_flags("set", mode, step.id, sender, receiver, lanes):
                self._played.append(SetFlag(step.op, step.queue, part, flag))
            self._has_new_sets = True

    def _wait(self, step: CounterAccess, lanes: Mask) -> Mask:
        """Returns the lanes whose counter has risen."""
        receiver, waiting = step.queue.half, lanes
        for mode in reversed(SyncMode):
            senders, is_global = self._peers(mode, receiver), mode is SyncMode.ALL_BLOCKS
            ready = waiting & bool(senders)
            for sender in senders:
                sent, taken = (
                    self._counts[side, mode, step.id, sender, receiver] for side in ("set", "wait")
                )
                ready = ready & ((sent.min() if is_global else sent) > taken)
            for sender in senders if ready.any() else ():
                for flag, part in self._next_flags("wait", mode, step.id, sender, receiver, ready):
                    self._played.append(WaitFlag(step.op, step.queue, part, flag, is_global))
            if not (waiting := waiting & ~ready).any():
                break
        return lanes & ~waiting

    def _next_flags(
        self, side: str, mode: SyncMode, id: int, sender: Half, receiver: Half, lanes: Mask
    ) -> list[tuple[str, Lanes]]:
        counts = self._counts[side, mode, id, sender, receiver]
        turns = split([counts % self._ring], self._lanes(lanes))
        counts += lanes
        name = f"{FLAG}{sender} to {receiver} mode {mode.value} id {id}"
        return [(f"{name} {turn}", part) for (turn,), part in turns]
