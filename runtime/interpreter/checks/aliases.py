"""Buffers that share addresses: a write through one destroys what the others held there.

That is no race if flags order it, and no fault at all if the old contents are never needed again,
as when the planner reuses memory. So a destroyed byte is merely undefined, for its old owner alone.
Bytes that a buffer never wrote are left alone: two buffers may be two views of the same data.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.interpreter.checks.events import Event, Touch
from ascend_dialect.runtime.interpreter.memory import Memory

Neighbours = Mapping[Operation, Sequence[Operation]]
_HELD, _LOST = 1, 2


def neighbours_in(kernel: Operation) -> Neighbours:
    """For each alloc, the others that overlap it and can be in scope with it."""
    spans = {
        op: range(op.address, op.address + op.copy_bytes * op.copy_count)
        for op in kernel.walk()
        if isinstance(op, AllocOp) and op.address is not None
    }
    neighbours: dict[Operation, list[Operation]] = {}
    for (x, xs), (y, ys) in permutations(spans.items(), 2):
        overlap = x.space is y.space and max(xs.start, ys.start) < min(xs.stop, ys.stop)
        if overlap and (_is_in_scope(x, y) or _is_in_scope(y, x)):
            neighbours.setdefault(x, []).append(y)
    return neighbours


def _is_in_scope(outer: Operation, inner: Operation) -> bool:
    return outer.parent is not None and outer.parent.is_ancestor(inner)


class Aliases:
    """For one block: which of the bytes that each buffer wrote it still holds."""

    def __init__(self, neighbours: Neighbours) -> None:
        self._neighbours = neighbours
        self._states: dict[tuple[Operation, Memory], Array] = {}
        self._marked: list[tuple[Array, Array]] = []

    def visit(self, event: Event) -> None:
        """Before `event` runs, mark the lost bytes that it reads as undefined, until the next."""
        for undefined, addresses in self._marked:
            undefined[addresses] = 0
        self._marked = []
        for touch in reversed(event.action.touches):
            owner, memory = event.buffers[touch.buffer].root.op, event.memory(touch.buffer)
            if owner not in self._neighbours:
                continue
            if (owner, memory) not in self._states:
                self._states[owner, memory] = np.zeros(len(memory.data), np.uint8)
            own = _bytes(self._states[owner, memory], event, touch)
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
        # What the op itself writes will get the mark of its result.
        is_kept = undefined == 0
        for other in event.touches_in(memory):
            if other.writes:
                _bytes(is_kept, event, other).fill(False)
        self._marked.append((undefined, lost[is_kept[lost]]))
        undefined[lost] = 1


def _bytes(per_byte: Array, event: Event, touch: Touch) -> Array:
    return touch.footprint.view(per_byte, event.starts[touch.buffer])
