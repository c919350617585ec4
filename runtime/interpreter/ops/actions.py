"""What an instruction touches and does, once the values of its fields are known."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

from ascend_dialect.core.index import known
from ascend_dialect.hardware.chips import Chip, Pipe
from ascend_dialect.ops.instructions.atomics import atomic_kind
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.compound_steps import CompoundStep
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.steps import Access, AccessKind, Product, Scalar, Step
from ascend_dialect.runtime.interpreter.checks.events import Action, Event, Touch
from ascend_dialect.runtime.interpreter.checks.overlap import OverlapRules
from ascend_dialect.runtime.interpreter.footprints import Footprint
from ascend_dialect.runtime.interpreter.memory import Memory
from ascend_dialect.runtime.interpreter.ops.compound import prepare_compound
from ascend_dialect.runtime.interpreter.ops.mmad import PreparedMmad
from ascend_dialect.runtime.interpreter.ops.step_base import PreparedStep, in_turn
from ascend_dialect.runtime.interpreter.ops.steps import prepare

BYTES_PER_STEP = 1 << 12
"""An op costs one more step of the budget for each so many bytes that it touches."""


class InstructionAction(Action):
    """An instruction at particular values of its fields."""

    def __init__(self, op: Instruction, values: dict[str, int], chip: Chip, pipe: Pipe) -> None:
        self.op, self.pipe, self.values, self.elements = op, pipe, values, op.elements
        self._atomic_kind = atomic_kind(op)
        accesses = [x for x in op.accesses(values, chip) if x.is_nonempty and x.is_certain]
        self.touches = [
            *(self._touch(access, writes=True) for access in accesses if access.writes),
            *(
                self._touch(access, writes=False)
                for access in accesses
                if access.reads and access.kind is not AccessKind.ATOMIC
            ),
        ]
        self.extents = [
            (number, max(ends), op.alignment(number, chip))
            for number in range(len(self.elements))
            if (ends := [t.footprint.end for t in self.touches if t.buffer == number])
        ]
        """For each buffer that is touched: its number, its last byte's end, and its alignment."""
        self.cost = sum(touch.footprint.byte_count for touch in self.touches) // BYTES_PER_STEP
        self.written = sorted({touch.buffer for touch in self.touches if touch.writes})
        spaces = op.spaces
        self.rivals = [
            (x, y)
            for x, y in combinations(self.touches, 2)
            if x.buffer != y.buffer and spaces[x.buffer] is spaces[y.buffer]
            if x.writes or y.writes
        ]
        """The pairs of a destination and a source that might overlap."""
        steps = op.steps(values, chip) if self.touches else ()
        self.overlap = OverlapRules(op, values, steps, self.touches)
        self._described = steps
        rereads = (n for n in range(1, len(spaces)) if self.overlap.accumulates(n))
        self._reread = next(rereads, None) if values.get("dst_stride") else None
        """A source that every repeat reads, and that one of them may write."""
        self.unit_flag = values.get("unit_flag")
        self.is_ordered = pipe is Pipe.S
        self.mmad: PreparedMmad | None = None
        self.steps: list[PreparedStep] = []
        for step in steps:
            if isinstance(step, Product):
                self.mmad = PreparedMmad(step, self.elements)
            elif isinstance(step, CompoundStep):
                self.steps += prepare_compound(step, self.elements)
            elif not isinstance(step.target, Scalar):
                self.steps += prepare(step, self.elements)
        if isinstance(op, MmadOp):
            self.is_ordered |= not op.needs_barrier(values, chip)

    def _touch(self, access: Access, writes: bool) -> Touch:
        stream, size = access.stream, access.stream.element_among(self.elements).size
        counts, strides = list(map(known, access.counts)), [known(s) * size for s in stream.strides]
        footprint = Footprint(known(stream.offset) * size, counts, strides, size)
        special = self._atomic_kind if access.kind is AccessKind.ATOMIC else ""
        return Touch(stream.buffer, footprint, writes, special)

    @property
    def only_copy(self) -> Step | None:
        """Its step, if all that it does is copy whole elements from one buffer to another."""
        if len(self._described) != 1 or self.unit_flag is not None or len(self.touches) != 2:
            return None
        step = self._described[0]
        if not isinstance(step, Step) or len(step.streams) != 2:
            return None
        target, source = step.streams
        is_plain = step == Step(step.counts, target, (source,))
        return step if is_plain and target.width is source.width is None else None

    def steps_at(self, memories: Sequence[Memory], starts: Sequence[int]) -> list[PreparedStep]:
        source = self._reread
        if source is None or memories[0] is not memories[source] or not self.touches:
            return self.steps
        ends = {number: starts[number] + end for number, end, _ in self.extents}
        is_apart = ends[0] <= starts[source] or ends[source] <= starts[0]
        return self.steps if is_apart else self._repeat_by_repeat

    @cached_property
    def _repeat_by_repeat(self) -> list[PreparedStep]:
        steps = (x for step in self._described if isinstance(step, Step) for x in in_turn(step))
        return [prepared for step in steps for prepared in prepare(step, self.elements)]

    def element_size(self, buffer: int) -> int:
        return self.elements[buffer].size

    def sources(self, event: Event, buffer: int, byte: int) -> Sequence[tuple[int, int]] | None:
        if self.mmad is not None:
            return self.mmad.sources_of(event, byte)
        for step in reversed(self.steps):
            if (sources := step.sources_of(byte)) is not None:
                return None if step.undefines else sources
        return ()
