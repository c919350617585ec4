"""Checking that a queue is used as it must be, on every path through its kernel.

This is a typestate analysis. Its dataflow value is the set of `QueueState`s that the queue can be
in, and an op that fails in any of them is an error. With two buffers:

    %a = ascend.alloc_tensor %q        {%a holds slot 0}
    scf.if %c { ascend.enque %q, %a }  {%a holds slot 0}, {slot 0 is queued}
    %b = ascend.deque %q               error: %q can be empty here

What it learns on the way is the queue's `Automaton`, which the lowering compiles.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from ascend_dialect.core.index import Index, lower_bound, upper_bound
from ascend_dialect.errors import CompileError, Location
from ascend_dialect.ops.names import value_name
from ascend_dialect.ops.structure.buffers import SliceOp, ViewOp
from ascend_dialect.ops.structure.queue_protocol import (
    NoFreeSlot,
    QueueEmpty,
    QueueFull,
    QueueState,
    WrongEvent,
    event_of,
)
from ascend_dialect.ops.structure.queues import (
    AllocTensorOp,
    DeQueOp,
    EnQueOp,
    FreeTensorOp,
    QueueAccess,
    QueueOp,
    TakeOp,
)
from ascend_dialect.passes.analysis.numbering import KernelNumbering, Point, Side
from ascend_dialect.passes.analysis.paths import Paths, Visit
from ascend_dialect.passes.analysis.predicates import MOST_VALUES
from ascend_dialect.passes.analysis.solver import Solution, Transfer

_MOST_STATES = 4096
State = QueueState[TakeOp]
"""A tensor is identified by the op that took it."""


@dataclass
class Automaton:
    """The states that a queue can reach, numbered from 0 at the start, and each op's effect."""

    queue: QueueOp
    numbers: dict[State, int]
    moves: dict[QueueAccess, dict[State, State]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def is_round_robin(self) -> bool:
        """Whether slots are allocated with none skipped, and each is queued once, in that order."""
        return all(
            _keeps_round_robin(op, before, after)
            for op, moves in self.moves.items()
            for before, after in moves.items()
        )


def _keeps_round_robin(op: QueueAccess, before: State, after: State) -> bool:
    match op:
        case AllocTensorOp():
            return after.slot_of(op) == before.next_slot
        case EnQueOp():
            unqueued = (take for take, _ in before.held if isinstance(take, AllocTensorOp))
            return next(unqueued, None) is op.taken_by
        case DeQueOp():
            return after.slot_of(op) == before.queued[0].slot
        case _:
            return isinstance(op, FreeTensorOp) and isinstance(op.taken_by, DeQueOp)


def check_queue(queue: QueueOp, numbering: KernelNumbering) -> Automaton:
    return _Check(queue, numbering).automaton


def _users(tensor: SSAValue) -> Iterator[Operation]:
    """The ops that use `tensor`, directly or through views."""
    for use in tensor.uses:
        if isinstance(user := use.operation, SliceOp | ViewOp):
            yield from _users(user.result)
        else:
            yield user


def _line(op: Operation) -> str:
    return f" on line {where.line}" if (where := Location.of(op)) else ""


class _Check:
    """Solves the analysis for one queue. A set of states is a bit vector, with a bit for each."""

    def __init__(self, queue: QueueOp, numbering: KernelNumbering) -> None:
        self._queue, self._name = queue, value_name(queue.result, "a queue")
        self.automaton = Automaton(queue, {QueueState(queue): 0})
        self._used: dict[Operation, list[TakeOp]] = {queue: []}
        """The ops that matter to this queue, each with the tensors that it uses."""
        for take in (use.operation for use in queue.result.uses):
            if isinstance(take, TakeOp):
                self._used.setdefault(take, [])
                for user in _users(take.tensor):
                    if not isinstance(user, DeQueOp):
                        self._used.setdefault(user, []).append(take)
        # Asking for a short loop's induction variable unrolls it in the path graph, so that one
        # loop may fill a queue and another empty it.
        wanted: dict[Point, list[Index]] = {}
        for op in self._used:
            counters = (_induction_variable(loop, numbering) for loop in numbering.loops[op])
            short = [n for n in counters if upper_bound(n) - lower_bound(n) < MOST_VALUES]
            wanted[Point(op, Side.BEFORE)] = short[-1:]
        paths = Paths(numbering, self._used, wanted)
        self._finish(Solution(paths, 1, int.__or__, self._transfers).at_exit)

    def _transfers(self, visit: Visit) -> Iterator[Transfer[int]]:
        if visit.point.side is Side.BEFORE and visit.point.op in self._used:
            op = visit.point.op
            yield self._finish if op is self._queue else partial(self._advance, op)

    def _states(self, bits: int) -> list[State]:
        return [state for state, number in self.automaton.numbers.items() if bits >> number & 1]

    def _advance(self, op: Operation, bits: int) -> int:
        moves = {state: self._after(op, state) for state in self._states(bits)}
        if isinstance(op, QueueAccess):
            self.automaton.moves[op] |= moves
        numbers = self.automaton.numbers
        reached = {numbers.setdefault(state, len(numbers)) for state in moves.values()}
        if len(numbers) > _MOST_STATES:
            message = f"{self._name} can be in over {_MOST_STATES} states, too many to lower"
            raise CompileError(message, op, ["use fewer buffers, or use them in a fixed order"])
        return sum(1 << number for number in reached)

    def _finish(self, bits: int) -> int:
        """Every slot must be free when the kernel ends, or the queue is declared anew."""
        for state in self._states(bits):
            if state.held:
                take, _ = state.held[0]
                raise self._lost(take)
            if state.queued:
                message = f"a tensor can be left in {self._name} at the end"
                raise CompileError(message, self._queue, ["each enque needs a deque"])
        return bits

    def _lost(self, take: TakeOp) -> CompileError:
        verb, fix = ("queued", "enque") if _is_for_queuing(take) else ("freed", "free_tensor")
        message = f"{value_name(take.tensor, 'the tensor')} is not always {verb}"
        return CompileError(message, take, [f"give it to ascend.{fix} once on every path"])

    def _after(self, op: Operation, state: State) -> State:
        for take in self._used[op]:
            if state.slot_of(take) is None:
                verb = "queued" if _is_for_queuing(take) else "freed"
                raise CompileError(
                    f"{value_name(take.tensor, 'the tensor')} is used after it was {verb}", op
                )
        if isinstance(op, TakeOp) and state.slot_of(op) is not None:
            raise self._lost(op)
        try:
            match op:
                case AllocTensorOp():
                    return state.alloc_tensor(op)
                case EnQueOp():
                    return state.enque(op.taken_by, event_of(op))
                case DeQueOp():
                    return state.deque(op, event_of(op), op.wanted_from)
                case FreeTensorOp():
                    return state.free_tensor(op.taken_by)
                case _:
                    return state
        except NoFreeSlot:
            raise self._blocked(op, next((take for take, _ in state.held), None)) from None
        except WrongEvent as error:
            note = "give ascend.enque and ascend.deque the same `as`"
            raise CompileError(str(error), op, [note]) from None
        except QueueEmpty:
            problem = "may not hold that tensor" if state.queued else "can be empty"
            raise CompileError(f"{self._name} {problem} here", op) from None
        except QueueFull:
            depth = self._queue.most_queued
            message = f"{self._name} can be full here: its depth is {depth}"
            raise CompileError(
                message, op, [f"deque first, or write `depth {depth + 1}`"]
            ) from None

    def _blocked(self, op: Operation, holder: TakeOp | None) -> CompileError:
        where = "in the queue"
        if holder is not None:
            where = f"held by {value_name(holder.tensor, 'the tensor')}{_line(holder)}"
        count = self._queue.buffer_count
        message = f"this can wait for ever: no buffer of {self._name} is free, and one is {where}"
        note = f"free that tensor first, or give the queue more than its {count}"
        return CompileError(message, op, [f"{note} buffer{'s' * (count > 1)}"])


def _is_for_queuing(take: TakeOp) -> bool:
    users = [use.operation for use in take.tensor.uses]
    if any(isinstance(user, EnQueOp) for user in users):
        return True
    is_freed = any(isinstance(user, FreeTensorOp) for user in users)
    return isinstance(take, AllocTensorOp) and not is_freed


def _induction_variable(loop: scf.ForOp, numbering: KernelNumbering) -> Index:
    return numbering.tracer.trace(loop.body.block.args[0])
