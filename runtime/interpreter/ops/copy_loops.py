"""A loop of copies between two on-chip memories, run as one strided copy.

    scf.for %strip = %c0 to %c8 step %c1 {
      ...arithmetic...
      ascend.load_data %a_l0[%to], %a_l1[%from] repeat = 8, src_stride = 8
    }

What such a loop does follows from the values that it takes from outside. It first runs as written.
When it meets the same values again, all its bytes are tested for races at once, and then moved at
once. The log and shadow memory end up just as the loop would leave them, and if the test finds
anything, the loop runs as written and reports it.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType, IntegerType, MemRefType
from xdsl.ir import SSAValue

from ascend_dialect.hardware.chips import Space
from ascend_dialect.limits import MAX_CHECKED_OPS
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.steps import Step, Stream
from ascend_dialect.ops.structure.buffers import SlotOp
from ascend_dialect.runtime.interpreter.checks.events import Event, Indices
from ascend_dialect.runtime.interpreter.checks.shadow import Access
from ascend_dialect.runtime.interpreter.footprints import Footprint
from ascend_dialect.runtime.interpreter.machine import PIPE_NUMBERS, Core
from ascend_dialect.runtime.interpreter.ops.actions import InstructionAction
from ascend_dialect.runtime.interpreter.ops.step_base import BoundStep
from ascend_dialect.runtime.interpreter.ops.steps import prepare


def inputs_of_copy_loop(loop: scf.ForOp) -> list[SSAValue] | None:
    """The values that it takes from outside, or None if it is another kind of loop."""
    body = loop.body.block
    work = [
        op
        for op in body.ops
        if op.dialect_name() != "arith" and not isinstance(op, SlotOp | scf.YieldOp)
    ]
    if loop.results or len(work) != 1 or not isinstance(work[0], Instruction):
        return None
    if Space.GM in (spaces := work[0].spaces) or not len(spaces) == len(set(spaces)) == 2:
        return None
    used = dict.fromkeys(value for op in (loop, *body.ops) for value in op.operands)
    inputs = [value for value in used if not body.is_ancestor(value.owner)]
    are_keys = all(isinstance(x.type, IndexType | IntegerType | MemRefType) for x in inputs)
    return inputs if are_keys else None


class CopyLoop:
    """Its code is `if not replay(...):` around the loop itself, and then `learn(...)`."""

    def __init__(self) -> None:
        self._first_event = 0

    def replay(self, core: Core, indices: Indices, inputs: Hashable) -> bool:
        series: _Series | None = core.remembered.get((self, inputs))
        self._first_event = len(core.run.log)
        return series is not None and series.run(core, indices)

    def learn(self, core: Core, inputs: Hashable) -> None:
        if (self, inputs) not in core.remembered:
            core.remember((self, inputs), _Series(core.run.log[self._first_event :]))


class _Whole(NamedTuple):
    steps: Sequence[BoundStep]
    accesses: Sequence[tuple[Access, Sequence[Access]]]
    """For the write and the read: that of the whole loop, and that of each iteration."""


class _Series:
    """The executions of one run of the loop."""

    def __init__(self, events: Sequence[Event]) -> None:
        self._events = events

    def run(self, core: Core, indices: Indices) -> bool:
        whole, events, log = self._whole, self._events, core.run.log
        if whole is None or core.on_chip.aliases is not None or len(log) > MAX_CHECKED_OPS:
            return False
        action, place = events[0].action, core.place
        pipe = PIPE_NUMBERS[action.pipe]
        lane, clock = core.lane(action, pipe), core.clocks[pipe]
        for access, _ in whole.accesses:
            if access.shadow.rival(access, lane, clock, place.block_start, place.serial):
                return False
        for access, parts in whole.accesses:
            access.shadow.note_series(access, parts, lane, len(log) + 1)
        log += [
            Event(action, place, (*indices, x.indices[-1]), x.buffers, x.starts) for x in events
        ]
        for step in whole.steps:
            step({})
        return True

    @cached_property
    def _whole(self) -> _Whole | None:
        """None unless they are one copy at even distances, which writes no byte twice."""
        events = self._events
        if len(events) < 2 or not isinstance(action := events[0].action, InstructionAction):
            return None
        first, count = events[0], len(events)
        distances = [y - x for x, y in zip(first.starts, events[1].starts)]
        is_even = all(
            (event.action, event.buffers) == (action, first.buffers)
            and list(event.starts) == [x + n * d for x, d in zip(first.starts, distances)]
            for n, event in enumerate(events)
        )
        if not is_even or min(distances) < 0 or (copy := action.only_copy) is None:
            return None
        memories = [first.memory(number) for number in range(len(first.buffers))]
        accesses: list[tuple[Access, Sequence[Access]]] = []
        for number, part, writes, _ in action.touches:
            counts, strides = (count, *part.counts), (distances[number], *part.strides)
            footprint, shadow = (
                Footprint(part.offset, counts, strides, part.run),
                memories[number].shadow,
            )
            if shadow is None or (writes and footprint.repeats_a_byte()):
                return None
            parts = [shadow.access(part, event.starts[number], writes) for event in events]
            accesses.append((shadow.access(footprint, first.starts[number], writes), parts))
        steps = prepare(_repeated(copy, count, distances, action), action.elements)
        return _Whole([step.bind(memories, first.starts) for step in steps], accesses)


def _repeated(copy: Step, count: int, distances: Sequence[int], action: InstructionAction) -> Step:
    def spread(stream: Stream) -> Stream:
        stride = distances[stream.buffer] // stream.element_among(action.elements).size
        return replace(stream, strides=(stride, *stream.strides))

    target, source = map(spread, copy.streams)
    return Step((count, *copy.counts), target, (source,))
