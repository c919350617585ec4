"""Checking that a queue is used as it must be, on every path through its kernel."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Literal

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from ascend_dialect.core.index import Index, lower_bound, upper_bound
from ascend_dialect.errors import CompileError, Location
from ascend_dialect.ops.structure.buffers import SliceOp, ViewOp
from ascend_dialect.ops.structure.queues import (
    AllocTensorOp,
    DeQueOp,
    EnQueOp,
    FreeTensorOp,
    QueueOp,
    TakeOp,
    value_name,
)
from ascend_dialect.passes.analysis.numbering import KernelNumbering, Point, Side
from ascend_dialect.passes.analysis.paths import Paths, Transfer, Visit
from ascend_dialect.passes.analysis.predicates import MOST_VALUES

Ring = tuple[TakeOp | Literal["queued", "free"], ...]
"""Who holds each buffer, from the oldest that is in use to the newest."""


def check_queue(queue: QueueOp, numbering: KernelNumbering) -> None:
    _Check(queue, numbering)


def _users(tensor: SSAValue) -> Iterator[Operation]:
    for use in tensor.uses:
        if isinstance(user := use.operation, SliceOp | ViewOp):
            yield from _users(user.result)
        else:
            yield user


def _line(op: Operation) -> str:
    return f" on line {where.line}" if (where := Location.of(op)) else ""


class _Check:
    """Follows the set of rings that are possible. Each has a bit."""

    def __init__(self, queue: QueueOp, numbering: KernelNumbering) -> None:
        self._queue, self._name = queue, value_name(queue.result)
        self._bits: dict[Ring, int] = {(): 1}
        self._used: dict[Operation, list[TakeOp]] = {queue: []}
        for take in (use.operation for use in queue.result.uses):
            if isinstance(take, TakeOp):
                self._used.setdefault(take, [])
                for user in _users(take.tensor):
                    self._used.setdefault(user, []).append(take)
        # Short loops are counted exactly, so that one may fill a queue and another empty it.
        wanted: dict[Point, list[Index]] = {}
        for op in self._used:
            counts = (_iteration(loop, numbering) for loop in numbering.loops[op])
            short = [n for n in counts if upper_bound(n) - lower_bound(n) < MOST_VALUES]
            wanted[Point(op, Side.BEFORE)] = short[-1:]
        self._finish(Paths(numbering, self._used, wanted).solve(1, self._transfers))

    def _transfers(self, visit: Visit) -> Iterator[Transfer]:
        if visit.point.side is Side.BEFORE and visit.point.op in self._used:
            op = visit.point.op
            yield self._finish if op is self._queue else partial(self._advance, op)

    def _rings(self, state: int) -> list[Ring]:
        return [ring for ring, bit in self._bits.items() if state & bit]

    def _advance(self, op: Operation, state: int) -> int:
        rings = {self._after(op, ring) for ring in self._rings(state)}
        return sum(self._bits.setdefault(ring, 1 << len(self._bits)) for ring in rings)

    def _finish(self, state: int) -> int:
        for ring in self._rings(state):
            for holder in ring:
                if isinstance(holder, TakeOp):
                    raise self._lost(holder)
            if ring:
                message = f"a tensor can be left in {self._name} at the end"
                raise CompileError(message, self._queue, ["each enque needs a deque"])
        return state

    def _lost(self, take: TakeOp) -> CompileError:
        verb, fix = (
            ("queued", "enque") if isinstance(take, AllocTensorOp) else ("freed", "free_tensor")
        )
        message = f"{value_name(take.tensor)} is not always {verb}"
        return CompileError(message, take, [f"give it to ascend.{fix} once on every path"])

    def _after(self, op: Operation, ring: Ring) -> Ring:
        for take in self._used[op]:
            if take not in ring:
                verb = "queued" if isinstance(take, AllocTensorOp) else "freed"
                raise CompileError(f"{value_name(take.tensor)} is used after it was {verb}", op)
        if isinstance(op, TakeOp) and op in ring:
            raise self._lost(op)
        match op:
            case AllocTensorOp():
                return self._allocate(op, ring)
            case EnQueOp():
                return self._enque(op, ring)
            case DeQueOp():
                if "queued" not in ring:
                    raise CompileError(f"{self._name} can be empty here", op)
                return _replaced(ring, ring.index("queued"), op)
            case FreeTensorOp():
                ring = _replaced(ring, ring.index(op.taken_by), "free")
                while ring[:1] == ("free",):
                    ring = ring[1:]
                return ring
            case _:
                return ring

    def _allocate(self, op: AllocTensorOp, ring: Ring) -> Ring:
        if (count := self._queue.buffer_count) > len(ring):
            return (*ring, op)
        oldest = ring[0]
        holder = (
            f"held by {value_name(oldest.tensor)}{_line(oldest)}"
            if isinstance(oldest, TakeOp)
            else "in the queue"
        )
        message = f"this can wait for ever: the next buffer of {self._name} is still {holder}"
        note = f"free that tensor first, or give the queue more than its {count}"
        raise CompileError(message, op, [f"{note} buffer{'s' * (count > 1)}"])

    def _enque(self, op: EnQueOp, ring: Ring) -> Ring:
        first = next(holder for holder in ring if isinstance(holder, AllocTensorOp))
        if first is not op.taken_by:
            ours, theirs = value_name(op.tensor), value_name(first.tensor)
            message = f"{theirs}{_line(first)} was allocated before {ours}, so must be queued first"
            raise CompileError(message, op)
        if ring.count("queued") == (depth := self._queue.most_queued):
            message = f"{self._name} can be full here: its depth is {depth}"
            raise CompileError(message, op, [f"deque first, or write `depth {depth + 1}`"])
        return _replaced(ring, ring.index(first), "queued")


def _replaced(ring: Ring, position: int, holder: TakeOp | Literal["queued", "free"]) -> Ring:
    return (*ring[:position], holder, *ring[position + 1 :])


def _iteration(loop: scf.ForOp, numbering: KernelNumbering) -> Index:
    return numbering.tracer.trace(loop.body.block.args[0])
