"""One instruction: checks of its fields and addresses, and then the loops of its steps."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from xdsl.rewriter import InsertPoint

from ascend_dialect.core.elements import I8, Element
from ascend_dialect.core.index import Index, all_of, any_of, at_most, less, negate, upper_bound
from ascend_dialect.core.packing import spread_type
from ascend_dialect.hardware.chips import Space
from ascend_dialect.hardware.functions import COPY, UNDEFINE
from ascend_dialect.interface.loops_stage import LARGE_BYTES
from ascend_dialect.lowering.loops import elementwise
from ascend_dialect.lowering.loops.atomics import emit_atomic
from ascend_dialect.lowering.loops.builder import Pointer, Scratch, clamp
from ascend_dialect.lowering.loops.compound import check_compound, lower_compound
from ascend_dialect.lowering.loops.function import MAX_BYTES, FunctionLowering
from ascend_dialect.lowering.loops.fused import emit_deferred, emit_fused, fractals_of
from ascend_dialect.lowering.loops.lookahead import Lookahead
from ascend_dialect.lowering.loops.masks import enabled_parts, enabled_windows
from ascend_dialect.lowering.loops.mmad import Operands, lower_product
from ascend_dialect.lowering.loops.nests import emit_nest, loops_of, unchanged
from ascend_dialect.lowering.loops.packed import emit_pack, emit_spread
from ascend_dialect.lowering.loops.plan import Plan
from ascend_dialect.lowering.loops.reductions import emit_reduction
from ascend_dialect.lowering.loops.sweeps import Sweep, sweep_of
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.compound_steps import CompoundStep
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.fields import Values
from ascend_dialect.ops.instructions.steps import Access, AccessKind, Product, Scalar, Step


def lower_instruction(
    op: Instruction,
    function: FunctionLowering,
    plan: Plan,
    lookahead: Lookahead,
    scratch: Scratch,
) -> None:
    emit, chip = function.emit, function.shared.chip
    loop = plan.loops.get(op)
    loop = loop if loop is not None and loop.is_worthwhile else None
    stage = plan.dropped.get(op) if loop is None else loop.stage
    sweep = sweep_of(op, emit, chip) if stage is None else stage.sweep.for_emitter(emit)
    lowering = _InstructionLowering(op, function, sweep)
    lookahead.note(op)
    is_foreseen = (lowering.streams or isinstance(op, MmadOp)) and lookahead.foresee(sweep.top)
    runs = all_of(*(less(0, count) for count in sweep.counts))
    with emit.at(InsertPoint.before(sweep.top)), emit.when(runs):
        fields = lowering.checked_fields()
        steps = op.steps(fields, chip)
        for step in steps:
            lowering.check_step(step)
        if stage is not None and op in plan.deferred:
            emit_deferred(function, stage, plan.deferred[op], scratch)
        if loop is not None:
            emit_fused(function, loop, lowering.streams)
        for step in steps if stage is None else ():
            if isinstance(step, Product):
                element = op.elements[step.a.buffer]
                forwarded = {
                    number: fractals_of(function, packing, scratch)
                    for number, packing in plan.packings.get(op, {}).items()
                    if packing.nodes
                }
                operands = Operands(lowering.operand, scratch, forwarded)
                lower_product(emit, step, element, operands, is_foreseen)
            elif isinstance(step, CompoundStep):
                results = lower_compound(step, lowering, scratch)
                function.replacements.update(zip(op.results, results))
            elif step.is_atomic:
                lowering.atomic(sweep.step(step), scratch)
            elif step.reduction is not None:
                emit_reduction(emit, sweep.step(step), lowering.pointers(step), scratch)
            elif step.function is not UNDEFINE:
                for part in enabled_parts(emit, step):
                    lowering.step(sweep.step(part), scratch)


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
        return {name: clamp(x, *op.field_range(op.field(name), chip)) for name, x in fields.items()}

    def check_step(self, step: Step | Product | CompoundStep) -> None:
        if isinstance(step, CompoundStep):
            return check_compound(step, self)
        parts: Iterable[Step | Product] = [step]
        if isinstance(step, Step) and step.bits is not None:
            parts = map(step.within, enabled_windows(self.emit, step))
        for part in parts:
            for access in part.accesses():
                self.check(access)

    def check(self, access: Access) -> None:
        """Check that the elements lie in their buffer."""
        is_nonempty = access.is_nonempty
        counts = (*self.sweep.counts, *access.counts)
        access = replace(access, stream=self.sweep.stream(access.stream), counts=counts)
        number, ends = access.stream.buffer, (access.stream.offset, access.end)
        buffer, size = self.buffers[number], access.stream.element_among(self.elements).size
        parts = self.elements[number].size // size
        first, end = (self.offsets[number] * parts + x for x in ends)
        fits = all_of(at_most(0, first), at_most(end, buffer.size // size))
        condition = any_of(negate(is_nonempty), fits)
        if condition == 1 or (number, condition) in self._checked:
            return
        self._checked.add((number, condition))
        name, verb = self.op.name.removeprefix("ascend."), "writes" if access.writes else "reads"
        message = f"{name} {verb} bytes {{}} to {{}} of {buffer.name}, which has {{}}"
        shown = ((self.sweep.offsets[number] * parts + x) * size for x in ends)
        self.emit.require(condition, message, *shown, buffer.size)

    def pointers(self, step: Step, as_bits: bool = False) -> list[Pointer]:
        """To the first element of each of its streams."""
        elements = (stream.element_among(self.elements) for stream in step.streams)
        return [
            self.operand(stream.buffer, element.bits if as_bits else element) + stream.offset
            for stream, element in zip(step.streams, elements)
        ]

    def step(self, step: Step, scratch: Scratch) -> None:
        """One that has no mask and no reduction."""
        emit, is_move = self.emit, step.function is COPY
        if any(upper_bound(count) <= 0 for count in step.counts):
            return
        if isinstance(step.target, Scalar):
            self.function.replacements[self.op.results[0]] = emit.load_scalar(*self.pointers(step))
            return
        pointers = self.pointers(step, as_bits=is_move)
        with ExitStack() as stack:
            for number, stream in enumerate(step.streams):
                if stream.width is not None:
                    pointers[number] = stack.enter_context(self._spread(step, number, scratch))
            self._compute(step, pointers)

    @contextmanager
    def _spread(self, step: Step, number: int, scratch: Scratch) -> Generator[Pointer]:
        """A packed stream as a byte for each value. The target is packed again afterwards."""
        stream = step.streams[number]
        assert stream.width is not None
        held, per_byte = Access(stream, step.counts, AccessKind.READ).in_bytes(), 8 // stream.width
        room = upper_bound(self.buffers[stream.buffer].size)
        count = clamp((held.end - held.stream.offset) * held.is_nonempty, 0, room)
        name, size = f"spread{number}", max(upper_bound(count), 1) * per_byte
        at = self.offsets[stream.buffer] * self.elements[stream.buffer].size + held.stream.offset
        packed = self.function.array(self.op.buffers[stream.buffer], I8) + at
        wide = scratch(name, size, spread_type(stream.width))
        emit_spread(self.emit, wide, packed, count, stream.width)
        yield scratch(name, size, I8) + stream.offset % per_byte
        if number == 0:
            emit_pack(self.emit, packed, wide, count, stream.width)

    def _compute(self, step: Step, pointers: Sequence[Pointer]) -> None:
        emit, is_move = self.emit, step.function is COPY
        arguments = self._arguments(step, pointers)
        if is_move and (value := arguments[0][1]) is not None and set(step.counts) == {1}:
            return emit.store_scalar(pointers[0], value)
        body = elementwise.applying(step.function, arguments, pointers[0].element)
        is_copy = is_move and len(pointers) == 2
        emit_nest(emit, loops_of(step), pointers, unchanged if is_copy else body, self.streams)

    def atomic(self, step: Step, scratch: Scratch) -> None:
        if all(upper_bound(count) > 0 for count in step.counts):
            pointers = self.pointers(step)
            emit_atomic(self.emit, step, pointers, self._arguments(step, pointers), scratch)

    def _arguments(self, step: Step, pointers: Sequence[Pointer]) -> list[elementwise.Argument]:
        return elementwise.arguments_of(self.emit, self.op, step, (x.element for x in pointers[1:]))

    def register(self, scalar: Scalar, as_bits: bool) -> elementwise.Argument:
        return elementwise.register(self.emit, self.op, scalar, as_bits)
