"""A kernel becomes a function for one block, and a function that runs that over the grid.

In outline, `@add(%x, %y)` becomes:

    func @add(%x, %y, %blocks, %threads, %key)     checks the launch, then
        scf.parallel %block = 0 to %blocks:        calls the block's function

In the block's function, each on-chip memory is one `memref.alloca` of bytes, and a buffer is a
range of it at its planned address. SIMT threads and the vector cores of a mix kernel become loops.
Flags and barriers are dropped, because program order is a legal schedule.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import MemRefType, StringAttr, i8
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.builder.emitter import named
from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import Index, any_of, at_most, equal, round_up
from ascend_dialect.errors import CompileError, Location
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.contract import Contract, KernelKind, kind_of
from ascend_dialect.interface.loops_stage import CACHE_LINE, INDEX
from ascend_dialect.limits import MAX_ELEMENTS
from ascend_dialect.lowering.loops.builder import Builder, LoweringContext, Pointer
from ascend_dialect.lowering.loops.cross_core import require_program_order
from ascend_dialect.lowering.loops.forwarding import plan_forwarding
from ascend_dialect.lowering.loops.function import ByteRange, FunctionLowering
from ascend_dialect.lowering.loops.instructions import lower_instruction
from ascend_dialect.lowering.loops.lookahead import Lookahead
from ascend_dialect.lowering.loops.plan import Plan
from ascend_dialect.ops.attributes import static_bytes
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.sync import SYNC_OPS
from ascend_dialect.ops.structure import launch
from ascend_dialect.ops.structure.buffers import AllocOp, SlotOp

GRID_ARGUMENTS = ("blocks", "threads", "key")
"""What a lowered kernel takes after the arguments of its contract."""


class KernelLowering(FunctionLowering):
    """Rewrites a kernel, in place, into the function for one block."""

    def __init__(self, function: func.FuncOp, shared: LoweringContext) -> None:
        require_program_order(function)
        self.kind, self.contract = kind_of(function), Contract.recorded(function)
        if self.kind is KernelKind.SIMT:
            _loop_over_threads(function)
        super().__init__(function, shared)
        self.grid: dict[str, SSAValue] = {}
        self.memories: dict[Space | str, SSAValue] = {}
        self.extents: dict[Space | str, int] = {}
        self.vector_cores: set[Block] = set()
        self.lookahead, self.plan = Lookahead(self), Plan()

    def enter(self) -> None:
        super().enter()
        for name in ("block", *GRID_ARGUMENTS):
            self.grid[name] = named(self.body.insert_arg(INDEX, len(self.body.args)), name)
        for op in self.function.walk():
            if isinstance(op, AllocOp):
                if op.address is None:
                    note = "run ascend-plan-memory first"
                    raise CompileError("this buffer has no address yet", op, [note])
                end = round_up(op.address + op.copy_bytes * op.copy_count, CACHE_LINE)
                self.extents[op.space] = max(self.extents.get(op.space, 0), end)
        self.plan = plan_forwarding(self.function, self.shared)

    def leave(self) -> None:
        """Size each memory's `alloca`. The scratch that instructions need is known only now."""
        for key, memory in self.memories.items():
            cores = self.shared.chip.family.vector_cores_per_core
            copies = (
                cores
                if isinstance(key, Space) and key.is_vector and self.kind is KernelKind.MIX
                else 1
            )
            Rewriter.replace_value_with_new_type(
                memory, MemRefType(i8, [self.extents[key] * copies])
            )

    def lower(self, op: Operation) -> None:
        emit = self.emit
        match op:
            case Instruction():
                lower_instruction(op, self, self.plan, self.lookahead, self._scratch)
            case AllocOp():
                name, size = op.result.name_hint or op.space.name, static_bytes(op.result) or 0
                self.buffers[op.result] = ByteRange(op.space, op.address or 0, size, name)
            case SlotOp():
                first, alloc = self.buffers[op.buffers[0]], op.buffers[0].owner
                assert isinstance(alloc, AllocOp)
                start = (
                    first.start + emit.trace(op.integers[0]) % alloc.copy_count * alloc.copy_bytes
                )
                self.buffers[op.result] = ByteRange(first.memory, start, first.size, first.name)
            case launch.BlockIdxOp():
                self.replacements[op.result] = self.grid["block"]
            case launch.BlockNumOp():
                self.replacements[op.result] = self.grid["blocks"]
            case launch.ThreadNumOp():
                # The launch has checked this limit. The `min` only gives range analysis a bound.
                most = emit.index(self.shared.chip.family.max_threads)
                self.replacements[op.result] = emit.value(arith.MinSIOp(self.grid["threads"], most))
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

    def locate(self, buffer: ByteRange) -> tuple[SSAValue, Index]:
        """In a mix kernel, each vector core has its own copy of UB, one after the other."""
        if not isinstance(buffer.memory, Space):
            return super().locate(buffer)
        block: Block | None = self.emit.point.block
        while block is not None and block not in self.vector_cores:
            block = block.parent_block()
        core = 0 if block is None or not buffer.memory.is_vector else self.emit.trace(block.args[0])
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


def _loop_over_threads(kernel: func.FuncOp) -> None:
    """Put the body of a SIMT kernel in a loop over its threads, and hoist the grid queries."""
    outer, inner = kernel.body.block, Block(arg_types=[INDEX])
    *ops, last = outer.ops
    for op in ops:
        op.detach()
    inner.add_ops([*ops, scf.YieldOp()])
    zero, one = (arith.ConstantOp.from_int_and_width(number, INDEX) for number in (0, 1))
    threads = launch.ThreadNumOp()
    loop = scf.ForOp(zero, threads, one, [], inner)
    outer.insert_ops_before([zero, one, threads, loop], last)
    for op in list(loop.walk()):
        if isinstance(op, launch.ThreadIdxOp):
            Rewriter.replace_op(op, [], [named(inner.args[0], "thread")])
        elif isinstance(op, launch.GridQuery):
            op.detach()
            outer.insert_op_before(op, loop)


def lower_kernel(
    kernel: func.FuncOp, block_name: str, shared: LoweringContext
) -> list[func.FuncOp]:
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
    lowering.contract.attach(grid)
    return [grid, kernel]


def _check_launch(emit: Builder, name: str, contract: Contract, args: Sequence[SSAValue]) -> None:
    """Check the launch's arguments. The block's own checks assume that they are in range."""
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
