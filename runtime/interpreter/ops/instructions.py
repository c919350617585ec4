"""Running hardware instructions from their descriptions, and checking each against its buffers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ascend_dialect.core.index import known
from ascend_dialect.errors import FaultKind, KernelError
from ascend_dialect.hardware.chips import Chip, Pipe
from ascend_dialect.ops.attributes import scalar_type
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.scalar import GetValueOp, ScalarInstruction
from ascend_dialect.runtime.codegen.arithmetic import lane_dtype
from ascend_dialect.runtime.interpreter.checks.events import Action, Event, Indices, Touch
from ascend_dialect.runtime.interpreter.checks.reports import fault, spell_bytes
from ascend_dialect.runtime.interpreter.checks.undefined import Read, undefined_error
from ascend_dialect.runtime.interpreter.footprints import Footprint, overlap_of
from ascend_dialect.runtime.interpreter.machine import PIPE_NUMBERS, Core
from ascend_dialect.runtime.interpreter.memory import Buffer, Memory
from ascend_dialect.runtime.interpreter.ops.mmad import PreparedMmad
from ascend_dialect.runtime.interpreter.ops.steps import PreparedStep

_REMEMBERED_SIZES = 4096
BYTES_PER_STEP = 1 << 12
"""An op costs one more step of the budget for each so many bytes that it touches."""


class _InstructionAction(Action):
    """An instruction at particular values of its fields."""

    def __init__(self, op: Instruction, values: dict[str, int], chip: Chip, pipe: Pipe) -> None:
        self.op, self.pipe, self._elements = op, pipe, op.elements
        self.touches = [
            Touch(stream.buffer, footprint, access.writes)
            for access in sorted(op.accesses(values, chip), key=lambda access: not access.writes)
            if access.is_nonempty
            for stream, size in [(access.stream, self._elements[access.stream.buffer].size)]
            for footprint in [
                Footprint(
                    known(stream.offset) * size,
                    [known(count) for count in access.counts],
                    [known(stride) * size for stride in stream.strides],
                    size,
                )
            ]
        ]
        self.extents = [
            (number, max(ends), op.alignment(number, chip))
            for number in range(len(self._elements))
            if (ends := [t.footprint.end for t in self.touches if t.buffer == number])
        ]
        """For each buffer that is touched: its number, its last byte's end, and its alignment."""
        self.cost = sum(touch.footprint.byte_count for touch in self.touches) // BYTES_PER_STEP
        self.writes = any(touch.writes for touch in self.touches)
        spaces = op.spaces
        self.rivals = [
            (x, y)
            for x, y in combinations(self.touches, 2)
            if x.buffer != y.buffer and spaces[x.buffer] is spaces[y.buffer]
            if x.writes or y.writes
        ]
        """A source and a destination that might overlap."""
        self.is_checked_alone = False
        self.is_ordered = pipe is Pipe.S
        self.mmad: PreparedMmad | None = None
        if isinstance(op, MmadOp) and self.touches:
            self.mmad = PreparedMmad(op, values, chip)
            self.is_ordered |= not op.needs_barrier(values, chip)
        self.steps = [
            PreparedStep(step, self._elements, op.modes)
            for step in op.steps(values, chip)
            if min(map(known, step.counts)) > 0
        ]

    def element_size(self, buffer: int) -> int:
        return self._elements[buffer].size

    def sources(self, event: Event, buffer: int, byte: int) -> Sequence[tuple[int, int]] | None:
        if self.mmad is not None:
            return self.mmad.sources_of(event, byte)
        for step in reversed(self.steps):
            if (sources := step.sources_of(byte)) is not None:
                return None if step.function == "undefine" else sources
        return ()


class PreparedInstruction:
    """One instruction of the IR. What follows from its fields is worked out once for each value."""

    def __init__(self, op: Instruction, chip: Chip, is_in_order: bool) -> None:
        self._op, self._chip = op, chip
        self._pipe = Pipe.S if is_in_order else op.pipe(chip)
        self._pipe_number = PIPE_NUMBERS[self._pipe]
        self._sizes = [element.size for element in op.elements]
        self._actions: dict[tuple[int, ...], _InstructionAction] = {}

    def __call__(
        self,
        core: Core,
        indices: Indices,
        buffers: Sequence[Buffer],
        offsets: Sequence[int],
        fields: tuple[int, ...],
    ) -> None:
        action = self._actions.get(fields) or self._action(core, indices, fields)
        memories, starts, event = self._begin(action, core, indices, buffers, offsets)
        for step in action.steps:
            step.run(memories, starts)
        if action.mmad is not None:
            action.mmad.run(memories, starts, event)

    def _action(self, core: Core, indices: Indices, fields: tuple[int, ...]) -> _InstructionAction:
        op = self._op
        values = {field.name: value for field, value in zip(op.FIELDS, fields)}
        for requirement in op.requirements(values, self._chip):
            if not requirement.condition:
                raise self._fault("bounds", requirement.describe(), core, indices)
        if len(self._actions) >= _REMEMBERED_SIZES:
            self._actions.clear()
        action = self._actions[fields] = _InstructionAction(op, values, self._chip, self._pipe)
        return action

    def _begin(
        self,
        action: _InstructionAction,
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
                raise self._misplaced(action, number, buffer, offset, core, indices)
        if action.writes and buffers[0].root.is_read_only:
            message = f"this writes {buffers[0].root.name}, which is an input"
            raise self._fault("bounds", message, core, indices)
        if action.cost and run.max_steps is not None:
            run.spend(action.cost)
        if not run.check or not action.touches:
            return memories, starts, None
        if not action.is_checked_alone:
            self._check_alone(action, core, indices)
        for x, y in action.rivals:
            if memories[x.buffer] is memories[y.buffer]:
                self._check_apart(x, y, buffers, starts, core, indices)
        return memories, starts, core.record(action, self._pipe_number, indices, buffers, starts)

    def _fault(
        self, kind: FaultKind, message: str, core: Core, indices: Indices, *notes: str
    ) -> KernelError:
        return fault(kind, f"{self._op.name}: {message}", self._op, core.place, indices, *notes)

    def _misplaced(
        self,
        action: _InstructionAction,
        number: int,
        buffer: Buffer,
        offset: int,
        core: Core,
        indices: Indices,
    ) -> KernelError:
        role, name = self._op.BUFFERS[number], buffer.root.name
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

    def _check_alone(self, action: _InstructionAction, core: Core, indices: Indices) -> None:
        written = [touch.footprint for touch in action.touches if touch.writes]
        if any(footprint.repeats_a_byte() for footprint in written) or any(
            overlap_of(x, 0, y, 0) for x, y in combinations(written, 2)
        ):
            note = "fix: make the destination's strides at least as long as its pieces"
            raise self._fault("race", "this writes some bytes twice", core, indices, note)
        action.is_checked_alone = True

    def _check_apart(
        self,
        x: Touch,
        y: Touch,
        buffers: Sequence[Buffer],
        starts: Sequence[int],
        core: Core,
        indices: Indices,
    ) -> None:
        x_start, y_start = starts[x.buffer], starts[y.buffer]
        is_in_place = x_start + x.footprint.offset == y_start + y.footprint.offset
        if is_in_place and x.footprint.is_same(y.footprint) and self._op.may_work_in_place():
            return
        if shared := overlap_of(x.footprint, x_start, y.footprint, y_start):
            roles = " and ".join(self._op.BUFFERS[n] for n in sorted((x.buffer, y.buffer)))
            span = spell_bytes(buffers[y.buffer], shared.first, shared.end)
            exception = ", or make them the very same" if self._op.may_work_in_place() else ""
            notes = (
                f"both touch {span}",
                f"fix: keep the source and the destination apart{exception}",
            )
            raise self._fault("race", f"{roles} overlap", core, indices, *notes)


class PreparedScalar(PreparedInstruction):
    """GetValue or SetValue."""

    def __init__(self, op: ScalarInstruction, chip: Chip) -> None:
        super().__init__(op, chip, is_in_order=True)
        self._only = _InstructionAction(op, {}, chip, Pipe.S)
        self._dtype = lane_dtype(scalar_type(op.elements[0]), op)
        self._size = self._dtype.itemsize
        self.run = self._get if isinstance(op, GetValueOp) else self._set

    def _get(self, core: Core, indices: Indices, buffer: Buffer, offset: int) -> Any:
        (memory,), (start,), event = self._begin(self._only, core, indices, (buffer,), (offset,))
        if event is not None and memory.undefined is not None:
            byte = memory.undefined[start : start + self._size].tobytes().find(1)
            if byte >= 0:
                # A scalar may become an address or a condition, so it counts as a result.
                log, read = core.run.log, Read(event, 0, start + byte)
                raise undefined_error(log, memory, read.address, "a scalar", self._op, last=read)
        value = np.ndarray((), self._dtype, memory.data, start)
        return value.item() if self._dtype.kind == "i" else value[()]

    def _set(self, core: Core, indices: Indices, buffer: Buffer, offset: int, value: Any) -> None:
        (memory,), (start,), _ = self._begin(self._only, core, indices, (buffer,), (offset,))
        size = self._size
        if isinstance(value, int):
            value = np.dtype(f"u{size}").type(value % (1 << 8 * size))
        np.ndarray((), value.dtype, memory.data, start)[...] = value
        if memory.undefined is not None:
            memory.undefined[start : start + size] = 0
