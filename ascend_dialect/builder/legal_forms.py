"""Instructions on types that the hardware lacks, rewritten to move the same bits as other types.

InitConstValue, and Duplicate on A2, fill only with 16 or 32 bits. Fixpipe splits only f32 channels.
"""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager
from typing import TypeGuard

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, i8
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.core.elements import F32, I16, I32, Element
from ascend_dialect.core.index import Index, maximum
from ascend_dialect.core.layout import ND
from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.ops.attributes import element_of, static_bytes
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.dma import InitConstOp
from ascend_dialect.ops.instructions.fixpipe import FixpipeOp
from ascend_dialect.ops.instructions.moves import DuplicateOp
from ascend_dialect.ops.instructions.scalar import SetValueOp
from ascend_dialect.ops.instructions.sync import PipeBarrierOp
from ascend_dialect.ops.module_attrs import chip_of


def legalise_types(function: FuncOp) -> None:
    """An instruction that has no legal equivalent is left for the verifier to refuse."""
    for op in list(function.walk()):
        if _is_narrow_or_wide_fill(op):
            rewrite = _fill
        elif isinstance(op, FixpipeOp) and "channel_split" in op.modes and op.elements[0] == I32:
            rewrite = _split_channels
        else:
            continue
        emit = Emitter.inside(function)
        emit.move_before(op)
        if rewrite(emit, op):
            Rewriter.erase_op(op)


def _is_narrow_or_wide_fill(op: Operation) -> TypeGuard[Instruction]:
    if isinstance(op, DuplicateOp):
        is_lacking = op.is_count_form and not chip_of(op).family.duplicates_any_width
        return is_lacking and op.elements[0].size in (1, 8)
    return isinstance(op, InitConstOp) and op.elements[0].size in (1, 8)


@contextmanager
def drained(emit: Emitter) -> Generator[None]:
    """What is emitted inside runs alone, whatever flags the code around it has."""
    emit.insert(PipeBarrierOp(Pipe.ALL))
    yield
    emit.insert(PipeBarrierOp(Pipe.ALL))


def _retyped(emit: Emitter, op: Instruction, number: int, to: Element) -> tuple[SSAValue, Index]:
    """One of its operands, as a flat buffer of another type and an offset."""
    buffer, offset = op.buffers[number], emit.trace(op.offsets[number])
    size, byte_count = element_of(buffer).size, static_bytes(buffer)
    reach: Index = 0 if byte_count is None else byte_count
    for access in op.accesses(emit.fields(op), chip_of(op)) if byte_count is None else ():
        if access.stream.buffer == number:
            reach = maximum(reach, (offset + access.end) * size * access.is_nonempty)
    return emit.reinterpret(buffer, [reach // to.size], ND, to), offset * size // to.size


def _split_channels(emit: Emitter, op: Instruction) -> bool:
    """Without a conversion or ReLU, Fixpipe only moves its 32 bits."""
    if set(op.modes) - {"nz", "channel_split", "saturate"}:
        return False
    operands = [_retyped(emit, op, number, F32) for number in range(2)]
    emit.instruction(FixpipeOp, *operands, modes=("nz", "channel_split"), **op.fields)
    return True


def _fill(emit: Emitter, op: Instruction) -> bool:
    bits, is_narrow = op.fields["bits"], op.elements[0].size == 1
    if is_narrow:
        wide, pattern = I16, _low_byte(emit, bits) * 0x101
    elif isinstance(bits, int) and (bits >> 32) % (1 << 32) == bits % (1 << 32):
        wide, pattern = I32, bits % (1 << 32)
    else:
        if isinstance(op, DuplicateOp):
            _store_each(emit, op, 0)
        return isinstance(op, DuplicateOp)
    to = _retyped(emit, op, 0, wide)
    if isinstance(op, InitConstOp):
        emit.instruction(InitConstOp, to, modes=(), **{**op.fields, "bits": pattern})
        return True
    count = emit.trace(op.fields["count"])
    emit.instruction(DuplicateOp, to, count=count // 2 if is_narrow else count * 2, bits=pattern)
    if is_narrow and count % 2 != 0:
        with emit.when(count % 2):
            _store_each(emit, op, count - 1)
    return True


def _low_byte(emit: Emitter, bits: int | SSAValue) -> Index:
    if not isinstance(bits, int) and bits.type == i8:
        bits = emit.value(arith.IndexCastOp(bits, IndexType()))
    return emit.trace(bits) % 0x100


def _store_each(emit: Emitter, op: Instruction, first: Index) -> None:
    """The elements of a Duplicate from `first` on, by the scalar unit."""
    offset = emit.trace(op.offsets[0])
    with drained(emit):
        for position in emit.range(first, emit.trace(op.fields["count"]), 1, "position"):
            at = op.buffers[0], offset + position
            emit.instruction(SetValueOp, at, value=op.fields["bits"])
