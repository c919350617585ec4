"""Running hardware instructions from their descriptions, and checking each against its buffers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

from ascend_dialect.core.index import known
from ascend_dialect.errors import FaultKind, KernelError
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.ops.instructions.atomics import atomic_kind
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.compound_steps import CompoundStep
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.fields import FieldKind
from ascend_dialect.ops.instructions.steps import Access, AccessKind, Product, Scalar, Step
from ascend_dialect.runtime.interpreter.checks.events import Action, Event, Indices, Touch
from ascend_dialect.runtime.interpreter.checks.overlap import OverlapRules
from ascend_dialect.runtime.interpreter.checks.reports import fault, spell_bytes
from ascend_dialect.runtime.interpreter.checks.skipped import skipped
from ascend_dialect.runtime.interpreter.footprints import Footprint
from ascend_dialect.runtime.interpreter.machine import PIPE_NUMBERS, Core
from ascend_dialect.runtime.interpreter.memory import Buffer, Memory
from ascend_dialect.runtime.interpreter.ops.compound import prepare_compound
from ascend_dialect.runtime.interpreter.ops.mmad import PreparedMmad
from ascend_dialect.runtime.interpreter.ops.steps import PreparedStep, in_turn, prepare
from ascend_dialect.runtime.interpreter.ops.unit_flags import record_result

_REMEMBERED_SIZES = 4096
BYTES_PER_STEP = 1 << 12
"""An op costs one more step of the budget for each so many bytes that it touches."""


class InstructionAction(Action):
    """An instruction at particular values of its fields."""

    def __init__(self, op: Instruction, values: dict[str, int], chip: Chip, pipe: Pipe) -> None:
        self.op, self.pipe, self.values, self._elements = op, pipe, values, op.elements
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
            for number in range(len(self._elements))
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
                self.mmad = PreparedMmad(step, self._elements)
            elif isinstance(step, CompoundStep):
                self.steps += prepare_compound(step, self._elements)
            elif not isinstance(step.target, Scalar):
                self.steps += prepare(step, self._elements)
        if isinstance(op, MmadOp):
            self.is_ordered |= not op.needs_barrier(values, chip)

    def _touch(self, access: Access, writes: bool) -> Touch:
        stream, size = access.stream, access.stream.element_among(self._elements).size
        counts, strides = list(map(known, access.counts)), [known(s) * size for s in stream.strides]
        footprint = Footprint(known(stream.offset) * size, counts, strides, size)
        special = self._atomic_kind if access.kind is AccessKind.ATOMIC else ""
        return Touch(stream.buffer, footprint, writes, special)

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
        return [prepared for step in steps for prepared in prepare(step, self._elements)]

    def element_size(self, buffer: int) -> int:
        return self._elements[buffer].size

    def sources(self, event: Event, buffer: int, byte: int) -> Sequence[tuple[int, int]] | None:
        if self.mmad is not None:
            return self.mmad.sources_of(event, byte)
        for step in reversed(self.steps):
            if (sources := step.sources_of(byte)) is not None:
                return None if step.undefines else sources
        return ()


class PreparedInstruction:
    """One instruction. What follows from its fields is worked out once for each value."""

    def __init__(self, op: Instruction, chip: Chip, is_in_order: bool) -> None:
        self._op, self._chip = op, chip
        self._pipe = Pipe.S if is_in_order else op.pipe(chip)
        self._pipe_number = PIPE_NUMBERS[self._pipe]
        reserved = chip.family.reserved_ub_bytes if op.uses_reserved_ub else 0
        self._scratch_start = chip.capacity(Space.UB) - reserved if reserved else None
        self._sizes = [element.size for element in op.elements]
        self._actions: dict[tuple[int, ...], InstructionAction] = {}
        kinds = list(enumerate(field.kind is FieldKind.INTEGER for field in op.FIELDS))
        self._integers = [position for position, is_integer in kinds if is_integer]
        self._registers = {op.FIELDS[n].name: n for n, is_integer in kinds if not is_integer}

    def __call__(
        self,
        core: Core,
        indices: Indices,
        buffers: Sequence[Buffer],
        offsets: Sequence[int],
        fields: tuple[Any, ...],
    ) -> Any:
        """`fields` are in the op's order. An element is given as its bits or a NumPy scalar."""
        registers = None
        if self._registers:
            registers = {name: fields[position] for name, position in self._registers.items()}
            fields = tuple(fields[position] for position in self._integers)
        try:
            action = self._actions.get(fields) or self._action(core, indices, fields)
            memories, starts, event = self._begin(action, core, indices, buffers, offsets)
        except KernelError as error:
            if self._op.results:
                raise
            return self._skip(error, core, buffers)
        for step in action.steps_at(memories, starts):
            step.run(memories, starts, registers or action.values)
        if action.mmad is not None:
            action.mmad.run(memories, starts, event)

    def _skip(self, error: KernelError, core: Core, buffers: Sequence[Buffer]) -> None:
        """If the run goes on, it does so without this execution."""
        op = self._op
        core.run.faults.report(error, op)
        written = op.written_buffers
        unwritten = [buffer for buffer, value in zip(buffers, op.buffers) if value in written]
        core.run.log.append(skipped(op, core.place, unwritten))

    def _action(self, core: Core, indices: Indices, fields: tuple[int, ...]) -> InstructionAction:
        op = self._op
        values = {op.FIELDS[position].name: x for position, x in zip(self._integers, fields)}
        for requirement in op.requirements(values, self._chip):
            if not requirement.condition:
                raise self._fault("bounds", requirement.describe(), core, indices)
        if len(self._actions) >= _REMEMBERED_SIZES:
            self._actions.clear()
        action = self._actions[fields] = InstructionAction(op, values, self._chip, self._pipe)
        return action

    def _begin(
        self,
        action: InstructionAction,
        core: Core,
        indices: Indices,
        buffers: Sequence[Buffer],
        offsets: Sequence[int],
    ) -> tuple[list[Memory], list[int], Event | None]:
        """Make every check, and give the memory and the address of each buffer."""
        half, run, sizes = core.half, core.run, self._sizes
        memories = [buffer.memories[half] for buffer in buffers]
        starts = [0] * len(buffers)
        for number, end, alignment in action.extents:
            buffer, offset = buffers[number], offsets[number] * sizes[number]
            start = starts[number] = buffer.start + offset
            if offset < 0 or offset + end > buffer.size or start % alignment:
                error = self._misplaced(action, number, buffer, offset, core, indices)
                excuses = run.excuses_overrun if offset >= 0 and start % alignment == 0 else None
                if excuses is None or not excuses(self._op, buffer, start + end, error):
                    raise error
        for number in action.written:
            if buffers[number].root.is_read_only:
                message = f"this writes {buffers[number].root.name}, which is an input"
                raise self._fault("bounds", message, core, indices)
        if action.cost and run.max_steps is not None:
            run.spend(action.cost)
        if not run.check or not action.touches:
            return memories, starts, None
        if self._scratch_start is not None:
            self._check_scratch(action, core, indices, memories, starts)
        if action.rivals or action.overlap.writes_twice:
            self._check_overlap(action, core, indices, buffers, starts)
        if action.unit_flag is not None and (action.unit_flag or core.fractals):
            event = record_result(core, action, action.unit_flag, indices, buffers, starts)
            return memories, starts, event
        return memories, starts, core.record(action, self._pipe_number, indices, buffers, starts)

    def _fault(
        self, kind: FaultKind, message: str, core: Core, indices: Indices, *notes: str
    ) -> KernelError:
        message = f"{core.place.speller.op_name(self._op)}: {message}"
        return fault(kind, message, self._op, core.place, indices, *notes)

    def _role(self, core: Core, buffer: int) -> str:
        return core.place.speller.operand_name(self._op, self._op.roles[buffer])

    def _misplaced(
        self,
        action: InstructionAction,
        number: int,
        buffer: Buffer,
        offset: int,
        core: Core,
        indices: Indices,
    ) -> KernelError:
        role, name = self._role(core, number), buffer.root.name
        end, alignment = next(extent[1:] for extent in action.extents if extent[0] == number)
        if offset < 0 or offset + end > buffer.size:
            span = f"bytes {offset} to {offset + end} of {name}"
            message = f"{role} reaches {span}, which has {buffer.size}"
            return self._fault("bounds", message, core, indices)
        space = buffer.memories[0].space.name
        message = (
            f"{role} starts at byte {buffer.start + offset} of {space}, in {name}, "
            f"which is not a multiple of {alignment}"
        )
        return self._fault("alignment", message, core, indices)

    def _check_scratch(
        self,
        action: InstructionAction,
        core: Core,
        indices: Indices,
        memories: Sequence[Memory],
        starts: Sequence[int],
    ) -> None:
        """The verifier has seen to this in IR, but a simulator's buffers come at run time."""
        start, marks = self._scratch_start, memories[0].undefined
        assert start is not None
        is_reached = any(starts[number] + end > start for number, end, _ in action.extents)
        if is_reached or (marks is not None and not marks[start:].all()):
            message = f"this has UB from byte {start} on as its scratch, but the kernel uses that"
            raise self._fault("bounds", message, core, indices)

    def _check_overlap(
        self,
        action: InstructionAction,
        core: Core,
        indices: Indices,
        buffers: Sequence[Buffer],
        starts: Sequence[int],
    ) -> None:
        rules, memories = action.overlap, [buffer.memories[core.half] for buffer in buffers]
        rivals = [(x, y) for x, y in action.rivals if memories[x.buffer] is memories[y.buffer]]
        if rules.writes_twice:
            reread = [y.buffer for x, y in rivals if starts[x.buffer] == starts[y.buffer]]
            if not reread or not all(map(rules.accumulates, reread)):
                note = "fix: make the destination's strides at least as long as its pieces"
                raise self._fault("race", "this writes some bytes twice", core, indices, note)
        for x, y in rivals:
            if (shared := rules.forbidden(x, y, starts)) is None:
                continue
            roles = " and ".join(self._role(core, n) for n in sorted((x.buffer, y.buffer)))
            span = spell_bytes(buffers[y.buffer], shared.first, shared.end)
            exception = ", or make them the very same" if self._op.may_work_in_place() else ""
            notes = (
                f"both touch {span}",
                f"fix: keep the source and the destination apart{exception}",
            )
            raise self._fault("race", f"{roles} overlap", core, indices, *notes)
