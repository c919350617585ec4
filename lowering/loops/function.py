"""What lowering a host and a kernel have in common: every buffer becomes a checked range of bytes.

An argument becomes a `memref<?xi8>`, and a view becomes arithmetic on its offset. For example,

    %t = ascend.view %workspace at 4096 sizes [%m] : memref<?x768xf16>

leaves only a check that the bytes fit. Its users get `ByteRange(%workspace, 4096, 1536 * m)`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import FunctionType, MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.builder.emitter import named
from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import Index, all_of, at_most
from ascend_dialect.errors import CompileError, Location
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.functions import argument_names
from ascend_dialect.interface.loops_stage import BYTES
from ascend_dialect.lowering.loops.builder import Builder, LoweringContext, Pointer, clamp
from ascend_dialect.ops.attributes import element_of, layout_of, static_bytes
from ascend_dialect.ops.structure.buffers import ViewOp

MAX_BYTES = 1 << 48
"""More than any buffer has, and little enough that sums of addresses do not overflow."""
_KEPT_DIALECTS = ("arith", "math", "scf", "func", "cf")


@dataclass(frozen=True)
class ByteRange:
    """`size` bytes from byte `start` of an argument, or of an on-chip memory."""

    memory: SSAValue | Space
    start: Index
    size: Index
    name: str


class FunctionLowering:
    """Lowers one function in place.

    New ops are inserted before each old one. The old ones are erased only at the end, because an
    instruction's description reads the original types of its operands.
    """

    def __init__(self, function: func.FuncOp, shared: LoweringContext) -> None:
        self.function, self.shared, self.body = function, shared, function.body.blocks[0]
        self.old_arguments = self.body.args
        self.emit = Builder(InsertPoint(self.body, self.body.first_op), function.location, shared)
        self.emit.source = Location.of(function)
        self.buffers: dict[SSAValue, ByteRange] = {}
        self.replacements: dict[SSAValue, SSAValue] = {}

    def run(self) -> None:
        ops = [op for op in self.function.walk() if op is not self.function]
        for op in ops:
            if op.dialect_name() != "ascend":
                _require_plain(op)
        self.enter()
        lowered = [op for op in ops if op.dialect_name() == "ascend"]
        for op in lowered:
            self.emit.move_before(op)
            self.emit.source = Location.of(op)
            self.lower(op)
        for old, new in self.replacements.items():
            old.replace_all_uses_with(named(new, new.name_hint or old.name_hint))
        for op in reversed(lowered):
            op.detach()
            op.erase()
        for argument in self.old_arguments:
            self.body.erase_arg(argument)
        self.leave()
        _erase_idle(self.function)
        outputs = self.function.function_type.outputs.data
        self.function.function_type = FunctionType.from_lists(self.body.arg_types, outputs)

    def enter(self) -> None:
        """Append the lowered arguments, and check that each buffer is as large as its type."""
        emit = self.emit
        for name, old in zip(argument_names(self.function), self.old_arguments):
            is_buffer = isinstance(old.type, MemRefType)
            new = self.body.insert_arg(BYTES if is_buffer else old.type, len(self.body.args))
            if not is_buffer:
                self.replacements[old] = named(new, name)
                continue
            dim = emit.value(memref.DimOp(named(new, name), emit.index(0)), f"{name}_bytes")
            size = emit.trace(dim)
            if (least := static_bytes(old)) is not None:
                message = f"{name} has {{}} bytes, but its type needs {least}"
                emit.require(at_most(least, size) if least else 1, message, size)
            self.buffers[old] = ByteRange(
                new, 0, clamp(size, 0, MAX_BYTES) if least is None else least, name
            )

    def leave(self) -> None:
        """Called once the old ops are gone."""

    def lower(self, op: Operation) -> None:
        """Emit the replacement for one `ascend` op. Subclasses add their own ops."""
        if not isinstance(op, ViewOp):
            note = "run ascend-lower{to=instructions} first"
            raise CompileError(f"cannot convert '{op.name}' to loops", op, [note])
        emit, parent = self.emit, self.buffers[op.buffers[0]]
        shape = [emit.trace(size) for size in op.shape]
        name = op.result.name_hint or parent.name
        size = element_of(op.result).bytes_for(layout_of(op.result).capacity(shape))
        start = emit.trace(op.byte_offset)
        first, count = clamp(start, 0, MAX_BYTES), clamp(size, 0, MAX_BYTES)
        fits = all_of(
            *(at_most(0, x) for x in (start, size, *shape)), at_most(first + count, parent.size)
        )
        message = f"a view of {{}} bytes from byte {{}} does not lie in the {{}} of {parent.name}"
        emit.require(fits, message, size, start, parent.size)
        self.buffers[op.result] = ByteRange(parent.memory, parent.start + first, count, name)

    def locate(self, buffer: ByteRange) -> tuple[SSAValue, Index]:
        """The `memref` of bytes that holds `buffer`, and its start in that."""
        assert not isinstance(buffer.memory, Space)
        return buffer.memory, buffer.start

    def array(self, value: SSAValue, element: Element) -> Pointer:
        """All of a buffer, as elements of any type."""
        buffer = self.buffers[value]
        memory, start = self.locate(buffer)
        return self.emit.array(memory, start, buffer.size // element.size, element, buffer.name)


def _erase_idle(function: func.FuncOp) -> None:
    """Drop unused arithmetic and views, and the loops and branches that then do nothing."""
    for op in list(function.walk(reverse=True, region_first=True)):
        is_empty = all(len(block.ops) == 1 for region in op.regions for block in region.blocks)
        is_control = isinstance(op, scf.ForOp | scf.IfOp) and is_empty
        is_pure = op.dialect_name() in ("arith", "math", "vector", "memref") and op.results
        is_pure = is_pure and not isinstance(op, memref.AtomicRMWOp)
        if (is_control or is_pure) and not any(result.uses for result in op.results):
            Rewriter.erase_op(op)


def _require_plain(op: Operation) -> None:
    """An op of another dialect is kept as it is, so it must be legal at the loops stage."""
    values: Sequence[SSAValue] = (*op.operands, *op.results)
    if op.dialect_name() not in _KEPT_DIALECTS:
        raise CompileError(f"cannot convert '{op.name}' to loops", op)
    if any(isinstance(value.type, MemRefType) for value in values):
        note = "a buffer must be an argument, an ascend.alloc, or a slot or view of one"
        raise CompileError(f"'{op.name}' cannot take or give a buffer", op, [note])
