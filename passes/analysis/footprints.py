"""The bytes that instructions touch, for the passes that place buffers and order pipes."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.axes import StridedAxis, coalesced
from ascend_dialect.core.index import Index, lower_bound
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.interface.contract import KERNEL, kernels_of
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.interface.roles import storage_of
from ascend_dialect.interface.stages import LOWERED
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.scalar import CACHE_LINE_BYTES, CleanCacheOp, SetValueOp
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.ops.structure.queues import QueueOp
from ascend_dialect.ops.structure.tiles import TileOp
from ascend_dialect.passes.preconditions import pass_for_operators


@dataclass(frozen=True)
class SymbolicAccess:
    """Strided bytes from `start` to `end` of copy number `slot` of `root`."""

    root: SSAValue
    slot: Index
    start: Index
    end: Index
    axes: tuple[tuple[Index, Index], ...]
    """Each is a count and a stride in bytes. The last runs over one element's bytes."""
    writes: bool
    is_certain: bool = True

    @property
    def solid_bytes(self) -> Index:
        """How many bytes from `start` on are certain to be accessed, with no gap."""
        axes = coalesced(StridedAxis(count, (stride,)) for count, stride in self.axes)
        run = next((axis for axis in axes if axis.strides == (1,)), None)
        is_nonempty = all(lower_bound(axis.count) >= 1 for axis in axes if axis is not run)
        return (1 if run is None else run.count) if is_nonempty and self.is_certain else 0


def symbolic_accesses(op: Instruction, tracer: Tracer, chip: Chip) -> list[SymbolicAccess]:
    """What `op` reads and writes, as expressions in the kernel's values."""
    places = [tracer.place(buffer) for buffer in op.buffers]
    offsets, elements = op.offsets, op.elements
    if isinstance(op, CleanCacheOp) or (isinstance(op, SetValueOp) and op.is_cached):
        # Its whole line is written back, wherever in that line the element is.
        at = places[0].byte_offset + tracer.trace(offsets[0]) * elements[0].size
        start, end = at + elements[0].size - CACHE_LINE_BYTES, at + CACHE_LINE_BYTES
        return [
            SymbolicAccess(storage_of(places[0].root), 0, start, end, ((end - start, 1),), True)
        ]
    found: list[SymbolicAccess] = []
    for access in op.accesses(tracer.fields(op), chip):
        if access.is_nonempty == 0:
            continue
        stream = access.stream
        place, size = places[stream.buffer], stream.element_among(elements).size
        offset = tracer.trace(offsets[stream.buffer])
        base = place.byte_offset + offset * elements[stream.buffer].size
        axes = (*zip(access.counts, (stride * size for stride in stream.strides)), (size, 1))
        start, end = base + stream.offset * size, base + access.end * size
        root = storage_of(place.root)
        for writes, happens in ((False, access.reads), (True, access.writes)):
            if happens:
                found.append(
                    SymbolicAccess(root, place.slot, start, end, axes, writes, access.is_certain)
                )
    return found


def instruction_kernels(module: ModuleOp, pass_name: str) -> list[FuncOp]:
    """The kernels that are not yet loops. It is an error if any is not yet instructions."""
    for function in functions_of(module).values():
        if LOWERED not in function.attributes:
            for op in function.walk():
                if missing := _pass_that_removes(op, function):
                    message = f"{pass_name} works on instructions; run {missing} first"
                    raise CompileError(message, op)
    return [kernel for kernel in kernels_of(module) if LOWERED not in kernel.attributes]


def _pass_that_removes(op: Operation, function: FuncOp) -> str | None:
    is_kernel = KERNEL in function.attributes
    if isinstance(op, QueueOp):
        return "ascend-lower-queues"
    if isinstance(op, Operator):
        is_tiled = is_kernel and isinstance(op, ConfusionTransposeOp) and op.is_in_ub
        return "convert-ascend-to-instructions" if is_tiled else pass_for_operators(function)
    if isinstance(op, TileOp) and is_kernel:
        return "convert-ascend-to-instructions"
    return None
