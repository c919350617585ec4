"""How each `ascend` op is emitted: as a call of an object that was prepared for it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from xdsl.dialects import scf
from xdsl.dialects.builtin import MemRefType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ascend_dialect.hardware.abi import TilingScalar
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.interface.contract import IN_ORDER, KERNEL, KernelKind, kind_of
from ascend_dialect.interface.kernel_defaults import declared_struct
from ascend_dialect.limits import MAX_ELEMENTS
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.names import value_name
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.structure import launch as launch_ops
from ascend_dialect.ops.structure.buffers import AllocOp, SliceOp, SlotOp, StridedOp, ViewOp
from ascend_dialect.ops.structure.debug import PrintOp
from ascend_dialect.ops.structure.host import UploadOp
from ascend_dialect.ops.structure.queues import QueueAccess, QueueOp
from ascend_dialect.ops.structure.tiles import CopyOp, ZeroOp, ZeroPaddingOp
from ascend_dialect.runtime.codegen.compiler import Compiler
from ascend_dialect.runtime.codegen.source import Trap, tuple_of
from ascend_dialect.runtime.interpreter.memory import Buffer
from ascend_dialect.runtime.interpreter.ops import tiles
from ascend_dialect.runtime.interpreter.ops.buffers import (
    Allocation,
    PreparedSlice,
    PreparedStrided,
    PreparedView,
)
from ascend_dialect.runtime.interpreter.ops.copy_loops import CopyLoop, inputs_of_copy_loop
from ascend_dialect.runtime.interpreter.ops.prints import run_print
from ascend_dialect.runtime.interpreter.ops.queues import PreparedQueue
from ascend_dialect.runtime.interpreter.prepared import HardwareOp, PreparedOp

_GRID_QUERIES: dict[type[Operation], str] = {
    launch_ops.BlockIdxOp: "core.place.block",
    launch_ops.BlockNumOp: "core.grid.blocks",
    launch_ops.ThreadIdxOp: "core.place.part",
    launch_ops.ThreadNumOp: "core.grid.threads",
}


def runs_in_order(function: FuncOp) -> bool:
    """Whether each op is finished before the next begins, so that no flags are needed."""
    if KERNEL not in function.attributes or IN_ORDER in function.attributes:
        return True
    return kind_of(function) is KernelKind.SIMT


def _read_tiling(field: TilingScalar, tiling: Buffer) -> int:
    start, element = tiling.start + field.offset, field.element
    if field.offset + element.size > tiling.size:
        raise Trap(
            "bounds", f"tiling field '{field.path}' lies beyond the {tiling.size} bytes given"
        )
    data = tiling.memories[0].data[start : start + element.size].tobytes()
    value = int.from_bytes(data, "little", signed=not element.is_unsigned)
    if not 0 <= value <= MAX_ELEMENTS:
        raise Trap("bounds", f"tiling field '{field.path}' is {value}, outside 0 to 2^40")
    return value


def _upload(data: bytes, buffer: Buffer) -> None:
    if buffer.root.is_read_only:
        raise Trap("bounds", f"this writes {buffer.root.name}, which is an input")
    memory = buffer.memories[0]
    memory.data[buffer.start : buffer.start + len(data)] = memoryview(data)
    memory.define(buffer.start, len(data))


class AscendOps:
    """The compiler's plug-in for one host function or kernel."""

    def __init__(
        self, function: FuncOp, chip: Chip, check: bool, record: bool, launch: Callable[..., None]
    ) -> None:
        """`launch(op, core, indices, buffers, sizes)` runs an `ascend.launch`."""
        self._function, self._chip, self._check, self._launch = function, chip, check, launch
        self._record, self._is_in_order = record, runs_in_order(function)
        self._allocations: dict[object, Allocation] = {}
        self._queues: dict[object, PreparedQueue] = {}

    def __call__(self, compiler: Compiler, op: Operation) -> bool:
        if isinstance(op, scf.ForOp):
            return self._copy_loop(compiler, op)
        families = self._grid, self._buffers, self._hardware, self._work, self._queue
        return op.dialect_name() == "ascend" and any(emit(compiler, op) for emit in families)

    def _copy_loop(self, compiler: Compiler, op: scf.ForOp) -> bool:
        """It is learnt from the log, and neither records its instructions nor counts them."""
        if not self._check or self._record or compiler.counts_steps:
            return False
        if (values := inputs_of_copy_loop(op)) is None:
            return False
        source, loop = compiler.source, CopyLoop()
        inputs = tuple_of(source.names(values))
        replay = source.call(loop.replay, compiler.core, compiler.indices, inputs)
        with source.suite(f"if not {replay}"):
            compiler.loop(op, (op.lb, op.ub, op.step))
            source.line(source.call(loop.learn, compiler.core, inputs))
        return True

    def _grid(self, compiler: Compiler, op: Operation) -> bool:
        source = compiler.source
        match op:
            case launch_ops.GridQuery():
                source.define(op, _GRID_QUERIES[type(op)])
            case launch_ops.TilingKeyIsOp():
                source.define(op, f"1 if core.grid.key == {int(op.key.value.data)} else 0")
            case launch_ops.GetTilingDataOp() if isinstance(op.tiling.type, MemRefType):
                fields = {field.path: field for field in declared_struct(self._function).scalars()}
                read = partial(_read_tiling, fields[op.field.data])
                source.define(op, source.call(read, source.name(op.tiling)))
            case launch_ops.LaunchOp():
                lists = (tuple_of(source.names(values)) for values in (op.buffers, op.sizes))
                compiler.prepared(op, partial(self._launch, op), *lists)
            case launch_ops.OnVectorCoresOp():
                cube, compiler.core = compiler.core, source.fresh("core")
                with source.suite(f"for {compiler.core} in {cube}.partners"):
                    source.line(f"{source.name(op.body.block.args[0])} = {compiler.core}.half")
                    compiler.block(op.body.block)
                compiler.core = cube
            case _:
                return False
        return True

    def _buffers(self, compiler: Compiler, op: Operation) -> bool:
        names = compiler.source.names
        match op:
            case AllocOp():
                name = value_name(op.result, f"a buffer in {op.space.name}")
                new = Allocation(op, name, op.result.type, op.copy_count, op.address, self._chip)
                # The cube and the vector cores' code may be compiled apart, but share buffers.
                allocation = self._allocations.setdefault(op.result, new)
                compiler.prepared(op, allocation.slot, "0")
            case SlotOp():
                compiler.prepared(op, self._allocations[op.buffers[0]].slot, *names(op.integers))
            case ViewOp():
                where = names([op.buffers[0], op.byte_offset])
                compiler.prepared(op, PreparedView(op), *where, tuple_of(names(op.shape)))
            case StridedOp():
                where = names([op.buffers[0], op.offset])
                axes = (tuple_of(names(each)) for each in (op.shape, op.strides))
                compiler.prepared(op, PreparedStrided(op), *where, *axes)
            case SliceOp():
                subscripts = [
                    tuple_of(names(s)) if isinstance(s, tuple) else names([s])[0]
                    for s in op.subscripts
                ]
                compiler.prepared(op, PreparedSlice(op), *names(op.buffers), *subscripts)
            case _:
                return False
        return True

    def _work(self, compiler: Compiler, op: Operation) -> bool:
        names, setting = compiler.source.names, (self._chip, self._is_in_order)
        match op:
            case Operator() if op.result is None:
                compiler.prepared(op, tiles.PreparedOperator(op, *setting), *names(op.operands))
            case CopyOp():
                compiler.prepared(op, tiles.PreparedCopy(op, *setting), *names(op.operands))
            case ZeroOp() | ZeroPaddingOp():
                compiler.prepared(op, tiles.PreparedZero(op, *setting), *names(op.operands))
            case UploadOp():
                compiler.source.line(
                    compiler.source.call(partial(_upload, op.data), *names(op.operands))
                )
            case PrintOp():
                compiler.prepared(op, partial(run_print, op), *names(op.operands))
            case launch_ops.HostCheck():
                operands = names([*op.buffers, *op.integers])
                compiler.prepared(op, tiles.PreparedIndexCheck(op, *setting), *operands)
            case _:
                return False
        return True

    def _hardware(self, compiler: Compiler, op: Operation) -> bool:
        if not isinstance(op, HardwareOp):
            return False
        prepared = PreparedOp(
            op, self._chip, check=self._check, record=self._record, in_order=self._is_in_order
        )
        if not prepared.does_nothing:
            buffers = op.buffers if isinstance(op, Instruction) else ()
            lists = buffers, prepared.offsets, prepared.fields.values()
            arguments = (tuple_of(compiler.source.names(values)) for values in lists)
            compiler.prepared(op, prepared.run, *arguments)
        return True

    def _queue(self, compiler: Compiler, op: Operation) -> bool:
        source = compiler.source
        if isinstance(op, QueueOp):
            self._queues.setdefault(op, PreparedQueue(op, self._chip))
            source.define(op, "None")
        elif isinstance(op, QueueAccess):
            run = getattr(self._queues[op.queue], op.name.removeprefix("ascend."))
            tensor = source.names(op.operands[1:])
            compiler.prepared(op, run, source.bind(op), *tensor)
        return isinstance(op, QueueOp | QueueAccess)
