"""From queues to buffers and flags. `ops/structure/queue_protocol.py` says what a queue means.

Where `misuse.py` shows that a queue's slots only ever go round in order, its state is just two
counters: `tail`, the slot of the next AllocTensor, and `head`, that of the next DeQue. They are
put in SSA form, through the iter_args of loops and the results of `scf.if`.

    %q = ascend.queue VECIN buffers 2     %q = ascend.alloc copies 2
                                          set_flag V_MTE2, 0 and 1
    scf.for ... {                         scf.for ... iter_args(%q_tail = 0, %q_head = 0) {
      %a = ascend.alloc_tensor %q           wait_flag V_MTE2, %q_tail;  %a = slot %q[%q_tail]
      ascend.enque %q, %a                   set_flag  MTE2_V, %q_tail
      %b = ascend.deque %q                  wait_flag MTE2_V, %q_head;  %b = slot %q[%q_head]
      ascend.free_tensor %q, %b             set_flag  V_MTE2, %q_head
                                            yield (%q_tail + 1) % 2, (%q_head + 1) % 2
    }                                     }
                                          wait_flag V_MTE2, 0 and 1

Any other queue, such as one with a tensor that is held while others come and go, has one counter:
the number of its `state`. Each op looks up its slot and the next state in its table of moves.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator

from ascend_dialect.builder.emitter import Emitter, named
from ascend_dialect.builder.iter_args import rebuild_for
from ascend_dialect.builder.walks import ancestors
from ascend_dialect.core.index import (
    Index,
    equal,
    lower_bound,
    maximum,
    minimum,
    upper_bound,
    variable,
)
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import CoreKind, Pipe
from ascend_dialect.interface.contract import core_of, kernels_of
from ascend_dialect.ops.instructions.sync import FlagOp, SetFlagOp, WaitFlagOp
from ascend_dialect.ops.names import value_name
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.ops.structure.queue_protocol import (
    backward_event,
    event_of,
    slot_after,
)
from ascend_dialect.ops.structure.queues import (
    AllocTensorOp,
    GiveOp,
    QueueAccess,
    QueueOp,
    TakeOp,
)
from ascend_dialect.passes.analysis.numbering import KernelNumbering
from ascend_dialect.passes.queues.misuse import Automaton, State, check_queue

Counter = tuple[QueueOp, Literal["tail", "head", "state"]]


@dataclass(frozen=True)
class LowerQueuesPass(ModulePass):
    """Turn each queue into an `ascend.alloc` with two flags for each buffer, one each way.

    EnQue sets the forward flag and DeQue waits for it. FreeTensor sets the backward flag, and the
    next AllocTensor of that buffer waits for it. Misuse on any path is an error.
    """

    name = "ascend-lower-queues"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in kernels_of(op):
            if queues := [queue for queue in kernel.walk() if isinstance(queue, QueueOp)]:
                numbering = KernelNumbering(kernel)
                for queue in queues:
                    if core_of(queue) is not queue.position.core:
                        where = "inside" if queue.position.core is CoreKind.VECTOR else "outside"
                        message = f"this queue must be declared {where} ascend.on_vector_cores"
                        raise CompileError(message, queue)
                automata = {queue: check_queue(queue, numbering) for queue in queues}
                lowering = _Lowering(kernel, _first_ids(queues, numbering), automata)
                lowering.lower(kernel.body.block)


def _pipe_pairs(queue: QueueOp) -> set[frozenset[Pipe]]:
    """The pipes between which the queue has flags, in either direction."""
    users = (use.operation for use in queue.result.uses)
    events = (event_of(op) for op in users if isinstance(op, QueueAccess))
    return {frozenset(event) for event in (backward_event(queue), *events)}


def _first_ids(queues: Sequence[QueueOp], numbering: KernelNumbering) -> dict[QueueOp, int]:
    """The event id of each queue's slot 0; its other slots follow on.

    They avoid the kernel's own flags, and the queues in scope that use the same event.
    """
    available = numbering.chip.family.event_ids
    written: dict[frozenset[Pipe], set[int]] = defaultdict(set)
    for op in numbering.start:
        if isinstance(op, FlagOp):
            x = numbering.tracer.trace(op.id)
            ids = range(max(lower_bound(x), 0), min(upper_bound(x) + 1, available))
            written[frozenset(op.pipes)].update(ids)
    first: dict[QueueOp, int] = {}
    for queue in queues:
        position, count = queue.position, queue.buffer_count
        taken = {id for pipes in _pipe_pairs(queue) for id in written[pipes]}
        rivals = [
            other
            for other in first
            if _pipe_pairs(other) & _pipe_pairs(queue)
            and other.parent is not None
            and other.parent.is_ancestor(queue)
        ]
        for other in rivals:
            taken.update(range(first[other], first[other] + other.buffer_count))
        options = (n for n in range(available - count + 1) if taken.isdisjoint(range(n, n + count)))
        if (base := next(options, None)) is None:
            event = f"{position.producer.name}_{position.consumer.name}"
            message = (
                f"{value_name(queue.result, 'a queue')} needs {count} {event} ids in a row, "
                f"but {len(taken)} of the chip's {available} are taken"
            )
            notes = [
                f"{value_name(other.result, 'a queue')} takes {other.buffer_count}"
                for other in rivals
            ]
            raise CompileError(message, queue, notes)
        first[queue] = base
    return first


class _Lowering:
    """Rewrites a kernel in program order, keeping the current value of each counter."""

    def __init__(
        self, kernel: FuncOp, first_ids: dict[QueueOp, int], automata: Mapping[QueueOp, Automaton]
    ) -> None:
        self._irregular = {queue: x for queue, x in automata.items() if not x.is_round_robin}
        self._emit, self._first_ids = Emitter.inside(kernel), first_ids
        self._buffers: dict[QueueOp, SSAValue] = {}
        self._current: dict[Counter, Index] = {}
        self._slots: dict[TakeOp, Index] = {}
        self._tensors: dict[TakeOp, SSAValue] = {}
        self._changed_in: dict[Operation, dict[Counter, None]] = defaultdict(dict)
        """The counters that change within each loop or `scf.if`, which must yield them."""
        for access in kernel.walk():
            if isinstance(access, QueueAccess) and (counter := self._counter_of(access)):
                for op in ancestors(access):
                    if not op.is_ancestor(access.queue):
                        self._changed_in[op][counter] = None

    def _counter_of(self, op: QueueAccess) -> Counter | None:
        """The one that `op` changes."""
        if op.queue.buffer_count == 1:
            return None
        if op.queue in self._irregular:
            return op.queue, "state"
        if isinstance(op, TakeOp):
            return op.queue, "tail" if isinstance(op, AllocTensorOp) else "head"
        return None

    def _advance(self, op: QueueAccess) -> Index:
        """Move the op's counter on. Returns the slot that it takes, if it takes one."""
        if (counter := self._counter_of(op)) is None:
            return 0
        slot = now = self._current.get(counter, 0)
        following = slot_after(op.queue, now)
        if (automaton := self._irregular.get(op.queue)) is not None:
            numbers = automaton.numbers
            moves = {numbers[state]: after for state, after in automaton.moves[op].items()}
            following = _look_up(now, {key: numbers[after] for key, after in moves.items()})
            slot = _look_up(now, {key: _slot_taken(op, after) for key, after in moves.items()})
        self._current[counter] = self._emit.name(following, f"{_counter_name(counter)}_next")
        return slot

    def lower(self, block: Block) -> None:
        ops = list(block.ops)
        for op in ops:
            self._emit.move_before(op)
            match op:
                case QueueOp():
                    self._open(op)
                case TakeOp():
                    self._take(op)
                case GiveOp():
                    self._flag(SetFlagOp, op.queue, event_of(op), self._slots[op.taken_by])
                    self._advance(op)
                    Rewriter.erase_op(op)
                case scf.ForOp() if self._changed_in[op]:
                    self._loop(op, list(self._changed_in[op]))
                case scf.IfOp() if self._changed_in[op]:
                    self._branch(op, list(self._changed_in[op]))
                case _:
                    for inner in (inner for region in op.regions for inner in region.blocks):
                        self.lower(inner)
        for op in reversed(ops):
            if isinstance(op, TakeOp):
                Rewriter.replace_op(op, [], [self._tensors[op]])
        for queue in (op for op in ops if isinstance(op, QueueOp)):
            self._emit.point, self._emit.location = _end_of(block), queue.location
            for slot in range(queue.buffer_count):
                self._flag(WaitFlagOp, queue, backward_event(queue), slot)
            Rewriter.erase_op(queue)

    def _flag(
        self, kind: type[FlagOp], queue: QueueOp, event: tuple[Pipe, Pipe], slot: Index
    ) -> None:
        event_id = self._emit.name(self._first_ids[queue] + slot, f"{_stem(queue)}_id")
        self._emit.insert(kind(event, self._emit.mixed(event_id)))

    def _open(self, queue: QueueOp) -> None:
        """Allocate the buffers, and prime their backward flags: every slot starts free."""
        alloc = AllocOp(queue.result.type.tensor, queue.buffer_count)
        self._buffers[queue] = self._emit.value(alloc, _stem(queue))
        for slot in range(queue.buffer_count):
            self._flag(SetFlagOp, queue, backward_event(queue), slot)

    def _take(self, op: TakeOp) -> None:
        queue = op.queue
        slot = self._slots[op] = self._advance(op)
        self._flag(WaitFlagOp, queue, event_of(op), slot)
        self._tensors[op] = tensor = self._emit.slot(self._buffers[queue], slot)
        if queue.buffer_count > 1:
            named(tensor, op.tensor.name_hint)

    def _values(self, counters: Sequence[Counter]) -> list[SSAValue]:
        return [self._emit.index(self._current.get(counter, 0)) for counter in counters]

    def _rebind(self, counters: Sequence[Counter], values: Sequence[SSAValue]) -> None:
        """Take the counters' current values from the last of `values`."""
        for counter, value in zip(counters, values[-len(counters) :]):
            automaton = self._irregular.get(counter[0])
            count = counter[0].buffer_count if automaton is None else len(automaton.numbers)
            self._current[counter] = variable(value, 0, count - 1)
            self._emit.remember(named(value, _counter_name(counter)), self._current[counter])

    def _lower_and_yield(self, block: Block, counters: Sequence[Counter]) -> None:
        self.lower(block)
        if not isinstance(end := block.last_op, scf.YieldOp):
            block.add_op(end := scf.YieldOp())
        self._emit.point = InsertPoint.before(end)
        end.operands = [*end.operands, *self._values(counters)]

    def _loop(self, old: scf.ForOp, counters: Sequence[Counter]) -> None:
        new = rebuild_for(old, added=self._values(counters))
        body = new.body.block
        for _ in counters:
            body.insert_arg(IndexType(), len(body.args))
        self._rebind(counters, body.args)
        self._lower_and_yield(body, counters)
        self._rebind(counters, new.results)

    def _branch(self, old: scf.IfOp, counters: Sequence[Counter]) -> None:
        types = [*old.result_types, *(IndexType() for _ in counters)]
        then, otherwise = map(old.detach_region, (old.true_region, old.false_region))
        new = scf.IfOp(old.cond, types, then, otherwise)
        self._replace(old, new)
        before = self._current
        for region in new.regions:
            if not region.blocks:
                region.add_block(Block())
            self._current = dict(before)
            self._lower_and_yield(region.block, counters)
        self._rebind(counters, new.results)

    def _replace(self, old: Operation, new: Operation) -> None:
        new.attributes.update(old.attributes)
        self._emit.insert(new)
        for before, after in zip(old.results, new.results):
            before.replace_all_uses_with(named(after, before.name_hint))
        Rewriter.erase_op(old)


def _slot_taken(op: QueueAccess, after: State) -> int:
    return (after.slot_of(op) or 0) if isinstance(op, TakeOp) else 0


def _look_up(key: Index, table: Mapping[int, int]) -> Index:
    """`key` is always in the table, so one value can stand for all keys that are not tested."""
    default = next(iter(table.values()), 0)
    entry = default + sum(equal(key, each) * (value - default) for each, value in table.items())
    return minimum(maximum(entry, min(table.values(), default=0)), max(table.values(), default=0))


def _stem(queue: QueueOp) -> str:
    return queue.result.name_hint or "queue"


def _counter_name(counter: Counter) -> str:
    return f"{_stem(counter[0])}_{counter[1]}"


def _end_of(block: Block) -> InsertPoint:
    last = block.last_op
    is_closed = last is not None and last.has_trait(IsTerminator)
    return InsertPoint(block, last if is_closed else None)
