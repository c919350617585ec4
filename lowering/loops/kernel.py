"""A kernel becomes a function for one block, and a function that runs that over the grid.

Flags and barriers are dropped, because program order is a legal schedule.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import MemRefType, StringAttr, i1, i8
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.attributes import static_bytes
from ascend_dialect.chips import Space
from ascend_dialect.elements import Element
from ascend_dialect.errors import CompileError, Location
from ascend_dialect.index import Index, all_of, any_of, at_most, equal, negate, round_up
from ascend_dialect.ir.emitter import named
from ascend_dialect.kernels import Contract, KernelKind, kind_of
from ascend_dialect.limits import MAX_ELEMENTS
from ascend_dialect.lowering.loops import elementwise
from ascend_dialect.lowering.loops.builder import (
    ALIGNMENT,
    INDEX,
    Builder,
    Pointer,
    Shared,
    bits_of,
    clamp,
)
from ascend_dialect.lowering.loops.function import MAX_BYTES, Buffer, FunctionLowering
from ascend_dialect.lowering.loops.mmad import Mmad
from ascend_dialect.lowering.loops.nests import Loop, emit_nest, unchanged
from ascend_dialect.ops import launch
from ascend_dialect.ops.buffers import AllocOp, SlotOp
from ascend_dialect.ops.cube import MmadOp
from ascend_dialect.ops.instruction import Instruction, Step, Values
from ascend_dialect.ops.sync import SYNC_OPS
from ascend_dialect.ops.vector import GetValueOp, SetValueOp

GRID_ARGUMENTS = ("blocks", "threads", "key")
"""What a lowered kernel takes after the arguments of its contract."""

Operand = Callable[[int, Element], Pointer]
"""An instruction's buffer, by its number, at its offset and as elements of some type."""


class KernelLowering(FunctionLowering):
    def __init__(self, function: func.FuncOp, shared: Shared) -> None:
        self.kind, self.contract = kind_of(function), Contract.recorded(function)
        self.thread_loop = _loop_over_threads(function) if self.kind is KernelKind.SIMT else None
        super().__init__(function, shared)
        self.grid: dict[str, SSAValue] = {}
        self.memories: dict[Space | str, SSAValue] = {}
        self.extents: dict[Space | str, int] = {}
        self.vector_cores: set[Block] = set()

    def enter(self) -> None:
        super().enter()
        for name in ("block", *GRID_ARGUMENTS):
            self.grid[name] = named(self.body.insert_arg(INDEX, len(self.body.args)), name)
        if self.thread_loop is not None:
            self.thread_loop.operands[1] = self.grid["threads"]
        for op in self.function.walk():
            if isinstance(op, AllocOp):
                if op.address is None:
                    note = "run ascend-plan-memory first"
                    raise CompileError("this buffer has no address yet", op, [note])
                end = round_up(op.address + op.copy_bytes * op.copy_count, ALIGNMENT)
                self.extents[op.space] = max(self.extents.get(op.space, 0), end)

    def leave(self) -> None:
        """Give each memory its size, which for scratch is only known now."""
        for key, memory in self.memories.items():
            cores = self.shared.chip.family.vector_cores_per_core
            copies = cores if key is Space.UB and self.kind is KernelKind.MIX else 1
            Rewriter.replace_value_with_new_type(
                memory, MemRefType(i8, [self.extents[key] * copies])
            )

    def lower(self, op: Operation) -> None:
        emit = self.emit
        match op:
            case Instruction():
                self._lower_instruction(op)
            case AllocOp():
                name, size = op.result.name_hint or op.space.name, static_bytes(op.result) or 0
                self.buffers[op.result] = Buffer(op.space, op.address or 0, size, name)
            case SlotOp():
                first, alloc = self.buffers[op.buffers[0]], op.buffers[0].owner
                assert isinstance(alloc, AllocOp)
                start = (
                    first.start + emit.trace(op.integers[0]) % alloc.copy_count * alloc.copy_bytes
                )
                self.buffers[op.result] = Buffer(first.memory, start, first.size, first.name)
            case launch.ThreadIdxOp():
                assert self.thread_loop is not None
                self.replacements[op.result] = self.thread_loop.body.block.args[0]
            case launch.BlockIdxOp() | launch.BlockNumOp() | launch.ThreadNumOp():
                self.replacements[op.result] = self.grid[_QUERIES[op.name]]
            case launch.TilingKeyIsOp():
                is_chosen = equal(emit.trace(self.grid["key"]), op.key.value.data)
                self.replacements[op.result] = emit.condition(is_chosen)
            case launch.GetTilingDataOp():
                self._lower_tiling_read(op)
            case launch.OnVectorCoresOp():
                self._lower_vector_cores(op)
            case _ if not isinstance(op, SYNC_OPS):
                super().lower(op)
            case _:
                pass

    def _memory(self, key: Space | str) -> SSAValue:
        if key not in self.memories:
            self.memories[key] = self.emit.alloca(0, key if isinstance(key, str) else key.value)
        return self.memories[key]

    def _scratch(self, name: str, byte_count: int, element: Element) -> Pointer:
        self.extents[name] = max(self.extents.get(name, 0), byte_count)
        return self.emit.array(self._memory(name), 0, byte_count // element.size, element, name)

    def locate(self, buffer: Buffer) -> tuple[SSAValue, Index]:
        if not isinstance(buffer.memory, Space):
            return super().locate(buffer)
        block: Block | None = self.emit.point.block
        while block is not None and block not in self.vector_cores:
            block = block.parent_block()
        core = (
            0 if block is None or buffer.memory is not Space.UB else self.emit.trace(block.args[0])
        )
        return self._memory(buffer.memory), buffer.start + core * self.extents[buffer.memory]

    def _lower_vector_cores(self, op: launch.OnVectorCoresOp) -> None:
        emit, body = self.emit, op.body.detach_block(0)
        body.add_op(scf.YieldOp())
        cores = emit.index(self.shared.chip.family.vector_cores_per_core)
        emit.insert(scf.ForOp(emit.index(0), cores, emit.index(1), [], body))
        self.vector_cores.add(body)

    def _lower_tiling_read(self, op: launch.GetTilingDataOp) -> None:
        emit, name, tiling = self.emit, op.field.data, self.buffers[op.tiling]
        field = next(s for s in self.contract.tiling_data.scalars() if s.path == name)
        needed = self.contract.tiling_data.size
        message = f"the tiling data has {{}} bytes, but {needed} are needed"
        emit.require(at_most(needed, tiling.size), message, tiling.size)
        at = emit.array(self.locate(tiling)[0], field.offset, 1, field.element, "field")
        value = emit.as_index(emit.load_scalar(at), field.element, name)
        shown = "{u}" if field.element.is_unsigned else "{}"
        message = f"tiling field '{name}' is {shown}, which is outside 0 to 2^40"
        emit.require_within(value, 0, MAX_ELEMENTS, message)
        self.replacements[op.result] = emit.index(value)

    def _lower_instruction(self, op: Instruction) -> None:
        emit, chip = self.emit, self.shared.chip
        fields = {} if isinstance(op, SetValueOp) else self._checked_fields(op)
        offsets = self._checked_offsets(op, fields)

        def operand(number: int, element: Element) -> Pointer:
            offset = offsets[number] * op.elements[number].size // element.size
            return self.array(op.buffers[number], element) + offset

        match op:
            case MmadOp():
                Mmad(emit, op, fields, operand, self._scratch).lower()
            case GetValueOp():
                self.replacements[op.result] = emit.load_scalar(operand(0, op.elements[0]))
            case SetValueOp():
                self._lower_set_value(op, partial(operand, 0))
            case _:
                for step in op.steps(fields, chip):
                    self._lower_step(op, step, operand)

    def _checked_fields(self, op: Instruction) -> Values:
        emit, chip = self.emit, self.shared.chip
        fields = emit.fields(op)
        for requirement in op.requirements(fields, chip):
            emit.require(requirement.condition, requirement.message, *requirement.values)
        return {f.name: clamp(fields[f.name], *op.field_range(f, chip)) for f in op.FIELDS}

    def _checked_offsets(self, op: Instruction, fields: Values) -> list[Index]:
        """Check that all that `op` reads and writes lies in its buffers."""
        emit, exact = self.emit, [self.emit.trace(offset) for offset in op.offsets]
        offsets = [clamp(offset, -MAX_BYTES, MAX_BYTES) for offset in exact]
        checked: set[tuple[int, Index]] = set()
        for access in op.accesses(fields, self.shared.chip):
            number = access.stream.buffer
            buffer, size = self.buffers[op.buffers[number]], op.elements[number].size
            first, end = offsets[number] + access.stream.offset, offsets[number] + access.end
            fits = all_of(at_most(0, first), at_most(end, buffer.size // size))
            if (
                fits == 1
                or (number, condition := any_of(negate(access.is_nonempty), fits)) in checked
            ):
                continue
            checked.add((number, condition))
            name, verb = op.name.removeprefix("ascend."), "writes" if access.writes else "reads"
            message = f"{name} {verb} bytes {{}} to {{}} of {buffer.name}, which has {{}}"
            shown = (exact[number] + x for x in (access.stream.offset, access.end))
            emit.require(condition, message, *(x * size for x in shown), buffer.size)
        return offsets

    def _lower_step(self, op: Instruction, step: Step, operand: Operand) -> None:
        streams = (step.target, *step.sources)
        elements = [op.elements[stream.buffer] for stream in streams]
        match step.function:
            case "undefine":
                return
            case "copy":
                function, elements = unchanged, list(map(bits_of, elements))
            case "fill":
                function, elements = (
                    elementwise.filling(step.bits, elements[0]),
                    [bits_of(elements[0])],
                )
            case "convert":
                function = elementwise.conversion(elements[1], elements[0], op.modes)
            case name:
                function = elementwise.arithmetic(name, elements[0])
        pointers = [operand(s.buffer, e) + s.offset for s, e in zip(streams, elements)]
        strides = zip(*(stream.strides for stream in streams))
        emit_nest(self.emit, list(map(Loop, step.counts, strides)), pointers, function)

    def _lower_set_value(self, op: SetValueOp, target: Callable[[Element], Pointer]) -> None:
        emit, value, element = self.emit, op.fields["value"], op.elements[0]
        if isinstance(value, int) or value.type in (INDEX, i1):
            emit.store_scalar(target(bits_of(element)), emit.low_bits(emit.trace(value), element))
        else:
            emit.store_scalar(target(element), value)


_QUERIES = {
    launch.BlockIdxOp.name: "block",
    launch.BlockNumOp.name: "blocks",
    launch.ThreadNumOp.name: "threads",
}


def _loop_over_threads(kernel: func.FuncOp) -> scf.ForOp:
    """Put the body of a SIMT kernel in a loop, whose end is filled in later."""
    outer, inner = kernel.body.block, Block(arg_types=[INDEX])
    named(inner.args[0], "thread")
    *ops, last = outer.ops
    for op in ops:
        op.detach()
    inner.add_ops([*ops, scf.YieldOp()])
    zero, one = (arith.ConstantOp.from_int_and_width(number, INDEX) for number in (0, 1))
    loop = scf.ForOp(zero, one, one, [], inner)
    outer.insert_ops_before([zero, one, loop], last)
    return loop


def lower_kernel(kernel: func.FuncOp, block_name: str, shared: Shared) -> list[func.FuncOp]:
    """`kernel` becomes the function for one block. A new one takes its name and attributes."""
    lowering = KernelLowering(kernel, shared)
    lowering.run()
    block = lowering.grid["block"]
    passed = [value for value in kernel.args if value is not block]
    grid = func.FuncOp(kernel.sym_name.data, ([value.type for value in passed], []))
    grid.location, grid.sym_visibility = kernel.location, kernel.sym_visibility
    Rewriter.insert_op(grid, InsertPoint.before(kernel))
    emit = Builder(InsertPoint.at_end(grid.body.block), kernel.location, shared)
    emit.source = Location.of(kernel)
    *arguments, blocks, threads, key = (
        named(v, old.name_hint) for v, old in zip(grid.args, passed)
    )
    _check_launch(emit, grid.sym_name.data, lowering.contract, grid.args)
    body = Block(arg_types=[INDEX])
    emit.insert(scf.ParallelOp([emit.index(0)], [blocks], [emit.index(1)], Region(body)))
    with emit.at(InsertPoint.at_end(body)):
        operands = [*arguments, named(body.args[0], "block"), blocks, threads, key]
        emit.insert(func.CallOp(block_name, operands, []))
        emit.insert(scf.ReduceOp())
    emit.insert(func.ReturnOp())
    grid.attributes, kernel.attributes = kernel.attributes, {}
    kernel.sym_name, kernel.sym_visibility = StringAttr(block_name), StringAttr("private")
    kernel.arg_attrs = None
    return [grid, kernel]


def _check_launch(emit: Builder, name: str, contract: Contract, args: Sequence[SSAValue]) -> None:
    """The checks within a block rely on these bounds."""
    family = emit.shared.chip.family
    *own, blocks, threads, key = args
    limits = [
        (blocks, family.max_blocks, f"@{name} cannot run {{}} blocks"),
        (threads, family.max_threads, f"@{name} cannot run {{}} threads in a block"),
        *(
            (value, MAX_ELEMENTS, f"@{name} cannot take {argument.name} = {{}}")
            for value, argument in zip(own, contract.arguments)
            if value.type == INDEX
        ),
    ]
    for value, most, problem in limits:
        emit.require_within(emit.trace(value), 0, most, f"{problem}; the limit is {most}", "input")
    chosen = emit.trace(key)
    message = f"@{name} has no tiling key {{}}; its keys are {', '.join(map(str, contract.keys))}"
    is_known = any_of(*(equal(chosen, known) for known in contract.keys))
    emit.require(is_known, message, chosen, kind="input")
