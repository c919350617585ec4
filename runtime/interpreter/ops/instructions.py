"""Running hardware instructions from their descriptions, and checking each against its buffers."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from ascend_dialect.errors import FaultKind, KernelError
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import FieldKind
from ascend_dialect.runtime.interpreter.checks.events import Event, Indices
from ascend_dialect.runtime.interpreter.checks.reports import fault, spell_bytes
from ascend_dialect.runtime.interpreter.checks.shadow import Access
from ascend_dialect.runtime.interpreter.checks.skipped import skipped
from ascend_dialect.runtime.interpreter.machine import PIPE_NUMBERS, Core
from ascend_dialect.runtime.interpreter.memory import Buffer, Memory
from ascend_dialect.runtime.interpreter.ops.actions import InstructionAction
from ascend_dialect.runtime.interpreter.ops.mmad import PlacedMmad
from ascend_dialect.runtime.interpreter.ops.step_base import BoundStep
from ascend_dialect.runtime.interpreter.ops.unit_flags import record_result

_REMEMBERED_SIZES = 4096


class Placed:
    """An action on particular bytes, which has passed the checks that depend on nothing else."""

    __slots__ = (
        "accesses",
        "action",
        "buffers",
        "is_reusable",
        "memories",
        "mmad",
        "starts",
        "steps",
    )

    def __init__(
        self,
        action: InstructionAction,
        buffers: Sequence[Buffer],
        memories: Sequence[Memory],
        starts: Sequence[int],
    ) -> None:
        self.action, self.buffers, self.memories, self.starts = action, buffers, memories, starts
        self.is_reusable = False
        self.accesses: Sequence[Access] | None = None
        self.steps: Sequence[BoundStep] = ()
        self.mmad: PlacedMmad | None = None


class PreparedInstruction:
    """One instruction. What follows from its fields is worked out once for each value.

    On chip, where a loop comes back to the same few addresses, so is what follows from those.
    """

    def __init__(self, op: Instruction, chip: Chip, is_in_order: bool) -> None:
        self._op, self._chip = op, chip
        self._pipe = Pipe.S if is_in_order else op.pipe(chip)
        self._pipe_number = PIPE_NUMBERS[self._pipe]
        reserved = chip.family.reserved_ub_bytes if op.uses_reserved_ub else 0
        self._scratch_start = chip.capacity(Space.UB) - reserved if reserved else None
        self._sizes = [element.size for element in op.elements]
        self._is_on_chip = Space.GM not in op.spaces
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
        key = self, buffers, offsets, fields
        try:
            if not self._is_on_chip or (placed := core.remembered.get(key)) is None:
                action = self._actions.get(fields) or self._action(core, indices, fields)
                placed = self._place(action, core, indices, buffers, offsets)
                self._bind(placed, core, key)
            event = self._begin(placed, core, indices)
        except KernelError as error:
            if self._op.results:
                raise
            return self._skip(error, core, buffers)
        for step in placed.steps:
            step(registers or placed.action.values)
        if placed.mmad is not None:
            placed.mmad.run(event)

    def _bind(self, placed: Placed, core: Core, key: Hashable) -> None:
        action, memories, starts = placed.action, placed.memories, placed.starts
        placed.steps = [step.bind(memories, starts) for step in action.steps_at(memories, starts)]
        if action.mmad is not None:
            placed.mmad = PlacedMmad(action.mmad, memories, starts)
        if placed.is_reusable:
            placed.accesses = core.accesses(action, placed.buffers, starts)
            core.remember(key, placed)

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

    def _place(
        self,
        action: InstructionAction,
        core: Core,
        indices: Indices,
        buffers: Sequence[Buffer],
        offsets: Sequence[int],
    ) -> Placed:
        """Check bounds, alignment and overlap."""
        half, run, sizes = core.half, core.run, self._sizes
        memories = [buffer.memories[half] for buffer in buffers]
        starts = [0] * len(buffers)
        placed = Placed(action, buffers, memories, starts)
        placed.is_reusable = self._is_on_chip
        for number, end, alignment in action.extents:
            buffer, offset = buffers[number], offsets[number] * sizes[number]
            start = starts[number] = buffer.start + offset
            if offset < 0 or offset + end > buffer.size or start % alignment:
                error = self._misplaced(action, number, buffer, offset, core, indices)
                excuses = run.excuses_overrun if offset >= 0 and start % alignment == 0 else None
                if excuses is None or not excuses(self._op, buffer, start + end, error):
                    raise error
                placed.is_reusable = False
        for number in action.written:
            if buffers[number].root.is_read_only:
                message = f"this writes {buffers[number].root.name}, which is an input"
                raise self._fault("bounds", message, core, indices)
        if run.check and (action.rivals or action.overlap.writes_twice):
            self._check_overlap(action, core, indices, buffers, starts)
        return placed

    def _begin(self, placed: Placed, core: Core, indices: Indices) -> Event | None:
        """Make the checks that depend on what has run before."""
        action, run, buffers, starts = placed.action, core.run, placed.buffers, placed.starts
        if run.max_steps is not None:
            run.spend(action.cost)
        if not run.check or not action.touches:
            return None
        if self._scratch_start is not None:
            self._check_scratch(action, core, indices, placed.memories, starts)
        if action.unit_flag is not None and (action.unit_flag or core.fractals):
            return record_result(core, action, action.unit_flag, indices, buffers, starts)
        return core.record(action, self._pipe_number, indices, buffers, starts, placed.accesses)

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
