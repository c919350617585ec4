"""One instruction: checks of its fields and addresses, and then the loops of its steps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from xdsl.dialects.builtin import i1
from xdsl.rewriter import InsertPoint

from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import Index, all_of, any_of, at_most, less, negate, upper_bound
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.loops_stage import INDEX, LARGE_BYTES
from ascend_dialect.lowering.loops import elementwise
from ascend_dialect.lowering.loops.builder import Pointer, bits_of, clamp
from ascend_dialect.lowering.loops.function import MAX_BYTES, FunctionLowering
from ascend_dialect.lowering.loops.lookahead import Lookahead
from ascend_dialect.lowering.loops.mmad import Mmad
from ascend_dialect.lowering.loops.nests import Loop, emit_nest, unchanged
from ascend_dialect.lowering.loops.sweeps import Sweep, sweep_of
from ascend_dialect.ops.instructions.base import Instruction, Values
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.scalar import GetValueOp, SetValueOp
from ascend_dialect.ops.instructions.steps import Access, Step


def lower_instruction(
    op: Instruction,
    function: FunctionLowering,
    lookahead: Lookahead,
    scratch: Callable[[str, int, Element], Pointer],
) -> None:
    emit, chip = function.emit, function.shared.chip
    sweep = sweep_of(op, emit, chip)
    lowering = _InstructionLowering(op, function, sweep)
    lookahead.note(op)
    is_foreseen = (lowering.streams or isinstance(op, MmadOp)) and lookahead.foresee(sweep.top)
    runs = all_of(*(less(0, count) for count in sweep.counts))
    with emit.at(InsertPoint.before(sweep.top)), emit.when(runs):
        fields: Values = {} if isinstance(op, SetValueOp) else lowering.checked_fields()
        for access in op.accesses(fields, chip):
            lowering.check(access)
        match op:
            case MmadOp():
                Mmad(emit, op, fields, lowering.operand, scratch).lower(is_foreseen)
            case GetValueOp():
                value = emit.load_scalar(lowering.operand(0, op.elements[0]))
                function.replacements[op.result] = value
            case SetValueOp():
                lowering.set_value()
            case _:
                for step in op.steps(fields, chip):
                    lowering.step(sweep.step(step))


class _InstructionLowering:
    def __init__(self, op: Instruction, function: FunctionLowering, sweep: Sweep) -> None:
        self.op, self.function, self.sweep, self.emit = op, function, sweep, function.emit
        self.buffers = [function.buffers[buffer] for buffer in op.buffers]
        self.elements = op.elements
        self.offsets = [clamp(offset, -MAX_BYTES, MAX_BYTES) for offset in sweep.offsets]
        is_copy_out = op.spaces in ((Space.GM, Space.UB), (Space.GM, Space.GM))
        self.streams = is_copy_out and upper_bound(self.buffers[0].size) >= LARGE_BYTES
        self._checked: set[tuple[int, Index]] = set()

    def operand(self, number: int, element: Element) -> Pointer:
        """A buffer from the instruction's offset on, as elements of some type."""
        offset = self.offsets[number] * self.elements[number].size // element.size
        return self.function.array(self.op.buffers[number], element) + offset

    def checked_fields(self) -> Values:
        op, emit, chip = self.op, self.emit, self.function.shared.chip
        fields = emit.fields(op)
        for requirement in op.requirements(fields, chip):
            emit.require(requirement.condition, requirement.message, *requirement.values)
        return {f.name: clamp(fields[f.name], *op.field_range(f, chip)) for f in op.FIELDS}

    def check(self, access: Access) -> None:
        """Check that the elements lie in their buffer."""
        is_nonempty = access.is_nonempty
        counts = (*self.sweep.counts, *access.counts)
        access = replace(access, stream=self.sweep.stream(access.stream), counts=counts)
        number, ends = access.stream.buffer, (access.stream.offset, access.end)
        buffer, size = self.buffers[number], self.elements[number].size
        first, end = (self.offsets[number] + x for x in ends)
        fits = all_of(at_most(0, first), at_most(end, buffer.size // size))
        condition = any_of(negate(is_nonempty), fits)
        if condition == 1 or (number, condition) in self._checked:
            return
        self._checked.add((number, condition))
        name, verb = self.op.name.removeprefix("ascend."), "writes" if access.writes else "reads"
        message = f"{name} {verb} bytes {{}} to {{}} of {buffer.name}, which has {{}}"
        shown = ((self.sweep.offsets[number] + x) * size for x in ends)
        self.emit.require(condition, message, *shown, buffer.size)

    def step(self, step: Step) -> None:
        if step.function == "undefine" or any(upper_bound(n) <= 0 for n in step.counts):
            return
        streams = (step.target, *step.sources)
        elements = [self.elements[stream.buffer] for stream in streams]
        match step.function:
            case "copy":
                function, elements = unchanged, list(map(bits_of, elements))
            case "fill":
                elements = [bits_of(elements[0])]
                function = elementwise.filling(step.bits, elements[0])
            case "convert":
                function = elementwise.conversion(elements[1], elements[0], self.op.modes)
            case name:
                function = elementwise.arithmetic(name, elements[0])
        pointers = [self.operand(s.buffer, e) + s.offset for s, e in zip(streams, elements)]
        loops = list(map(Loop, step.counts, zip(*(stream.strides for stream in streams))))
        emit_nest(self.emit, loops, pointers, function, self.streams)

    def set_value(self) -> None:
        emit, value, element = self.emit, self.op.fields["value"], self.elements[0]
        if isinstance(value, int) or value.type in (INDEX, i1):
            value, element = emit.low_bits(emit.trace(value), element), bits_of(element)
        emit.store_scalar(self.operand(0, element), value)
