"""On-chip buffers that overlap: a write through one destroys what the others held there.

    write %a[0:64]     %a holds 0:64
    write %b[32:96]    %b holds 32:96, and %a has lost 32:64
    read  %a[0:64]     bytes 32:64 count as undefined for this read

That is no race if flags order it, and no fault if the lost bytes never reach a result, as when the
planner reuses memory. A buffer cannot lose bytes that it never wrote: two buffers may be two views
of the same data.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.ops.attributes import static_bytes
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.interpreter.checks.events import Event, Place, Touch
from ascend_dialect.runtime.interpreter.memory import Memory

Neighbours = Mapping[Operation, Sequence[Operation]]
_HELD, _LOST = 1, 2


def neighbours_in(kernel: Operation) -> Neighbours:
    """For each alloc, the others that overlap it and can be in scope with it."""
    spans = {op: _span(op) for op in kernel.walk() if isinstance(op, AllocOp)}
    neighbours: dict[Operation, list[Operation]] = {}
    for (x, xs), (y, ys) in permutations(spans.items(), 2):
        if _meet(xs, ys) and x.space is y.space and (_is_in_scope(x, y) or _is_in_scope(y, x)):
            neighbours.setdefault(x, []).append(y)
    return neighbours


def overlapping(new: AllocOp, others: Iterable[AllocOp]) -> list[AllocOp]:
    span = _span(new)
    return [other for other in others if other.space is new.space and _meet(span, _span(other))]


def _span(op: AllocOp) -> range:
    """Empty until the buffer has an address."""
    if op.address is None:
        return range(0)
    size = op.copy_bytes * (op.copy_count - 1) + (static_bytes(op.result) or 0)
    return range(op.address, op.address + size)


def _meet(x: range, y: range) -> bool:
    return max(x.start, y.start) < min(x.stop, y.stop)


def _is_in_scope(outer: Operation, inner: Operation) -> bool:
    return outer.parent is not None and outer.parent.is_ancestor(inner)


class Aliases:
    """For one block: which of the bytes that each buffer wrote it still holds."""

    def __init__(self, neighbours: Neighbours) -> None:
        self._neighbours = dict(neighbours)
        self._states: dict[tuple[Operation, Memory], Array] = {}
        self._marked: list[tuple[Array, Array]] = []

    def add(
        self, new: Operation, others: Sequence[Operation], log: Sequence[Event], place: Place
    ) -> None:
        """Take in a buffer that the block at `place` names part-way, and that overlaps `others`."""
        untracked = {other for other in others if other not in self._neighbours}
        self._neighbours[new] = others
        for other in others:
            self._neighbours[other] = [*self._neighbours.get(other, ()), new]
        # Those had no neighbour until now, so they still hold all that they have written.
        for event in log[place.block_start :] if untracked else ():
            for touch in event.action.touches if event.place.serial == place.serial else ():
                if touch.writes and event.buffers[touch.buffer].root.op in untracked:
                    self._state(event, touch).fill(_HELD)

    def _state(self, event: Event, touch: Touch) -> Array:
        """Of the touched bytes, for the buffer through which they are touched."""
        owner, memory = event.buffers[touch.buffer].root.op, event.memory(touch.buffer)
        if (owner, memory) not in self._states:
            self._states[owner, memory] = np.zeros(len(memory.data), np.uint8)
        return _bytes(self._states[owner, memory], event, touch)

    def visit(self, event: Event) -> None:
        """Call before `event` runs. The lost bytes that it reads are undefined for it alone."""
        for undefined, addresses in self._marked:
            undefined[addresses] = 0
        self._marked = []
        for touch in reversed(event.action.touches):
            owner, memory = event.buffers[touch.buffer].root.op, event.memory(touch.buffer)
            if owner not in self._neighbours:
                continue
            own = self._state(event, touch)
            if touch.writes:
                own.fill(_HELD)
                self._evict(owner, memory, event, touch)
            elif own.max() == _LOST:
                self._mark(memory, event, touch, own == _LOST)

    def _evict(self, owner: Operation, memory: Memory, event: Event, touch: Touch) -> None:
        for other in self._neighbours[owner]:
            if (state := self._states.get((other, memory))) is not None:
                theirs = _bytes(state, event, touch)
                theirs[theirs == _HELD] = _LOST

    def _mark(self, memory: Memory, event: Event, touch: Touch, is_lost: Array) -> None:
        undefined = memory.undefined
        assert undefined is not None
        lost = touch.footprint.byte_offsets()[is_lost] + event.starts[touch.buffer]
        event.lost += ((touch.buffer, lost),)
        # The marks are cleared before the next op, except where this op's result replaces them.
        is_kept = undefined == 0
        for other in event.touches_in(memory):
            if other.writes:
                _bytes(is_kept, event, other).fill(False)
        self._marked.append((undefined, lost[is_kept[lost]]))
        undefined[lost] = 1


def _bytes(per_byte: Array, event: Event, touch: Touch) -> Array:
    return touch.footprint.view(per_byte, event.starts[touch.buffer])
