"""Tiling `ascend.nonzero`. Where a coordinate goes depends on all before it, so one core scans."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, IntegerType
from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Carried, Emitter
from ascend_dialect.core.elements import ELEMENTS, Element
from ascend_dialect.core.index import Index, at_most, product
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.abi import SHAPE_OUT_FLAG_BITS, SHAPE_OUT_WORDS, shape_out_header
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.instructions.fields import U32
from ascend_dialect.ops.instructions.scalar import GetValueOp, SetValueOp
from ascend_dialect.ops.operators.nonzero import NonzeroOp
from ascend_dialect.ops.shapes import Requirement, Shape
from ascend_dialect.ops.structure.buffers import SliceOp
from ascend_dialect.passes.tiling.plan import GridPlan, unravel
from ascend_dialect.passes.tiling.staging import Staging, flip, room_for, stage_bytes


class NonzeroPlan(GridPlan[NonzeroOp]):
    def describe(self, shapes: Sequence[Shape]) -> None:
        axes = tuple(f"dim{axis}" for axis in range(len(shapes[0])))
        self.name_axes(shapes, axes, [axes, len(axes)], [SHAPE_OUT_WORDS])

    def requirements(self) -> list[Requirement]:
        message = "ui32 cannot hold the coordinates along an axis of {}"
        sizes = self.sizes.values() if element_of(self.op.output).size == 4 else ()
        return [Requirement(at_most(size, U32 + 1), message, (size,)) for size in sizes]


def expand(staging: Staging, op: NonzeroOp) -> None:
    emit, (source,), (result, shape_out) = staging.emit, op.inputs, op.outputs
    if isinstance(source.owner, SliceOp):
        raise CompileError("ascend.nonzero works on a whole buffer, not on a slice", op)
    shape, coordinate = staging.shape(source), element_of(result)
    rank, length, element = len(shape), product(shape), element_of(source)
    bits = ELEMENTS[f"i{8 * element.size}"]
    most = stage_bytes(staging.chip) // (8 * max(rank, 1))
    room = room_for(length, most, bits.c0)
    values_ub = staging.alloc("values_ub", bits, [room])
    found_ub = staging.alloc("found_ub", coordinate, [room * max(rank, 1)])
    values = emit.reinterpret(source, [length], element=bits)
    coordinates = emit.reinterpret(result, [product(staging.shape(result))])
    slot, total = staging.counter("ub_slot"), Carried("total")
    for start, count in staging.pieces(length, room, "piece", slot, total):
        staged = staging.load(values_ub, slot.value, staging.part(values, (start, count)))
        pending, found = emit.slot(found_ub, slot.value), Carried("found")
        for position in emit.range(0, count, 1, "position", [found]):
            is_found = _is_nonzero(emit, staged, position, element)
            with emit.when(is_found):
                for axis, x in enumerate(unravel(start + position, shape)):
                    emit.instruction(SetValueOp, (pending, found.value * rank + axis), value=x)
            found.value += is_found
        if rank:
            staging.store(
                staging.part(coordinates, (total.value * rank, found.value * rank)), pending
            )
        total.value += found.value
        flip(slot)
    flag_bit = SHAPE_OUT_FLAG_BITS[0] if op.flag_bit is None else op.flag_bit.value.data
    words = [shape_out_header(2, coordinate, flag_bit), total.value, rank]
    words_ub = staging.alloc("shape_ub", element_of(shape_out), [len(words)], copies=1)
    for position, word in enumerate(words):
        emit.instruction(SetValueOp, (words_ub, position), value=word)
    staging.copy(staging.corner(shape_out, len(words)), words_ub)


def _is_nonzero(emit: Emitter, buffer: SSAValue, position: Index, element: Element) -> Index:
    """A float is zero if all its bits but the sign are."""
    width = 8 * element.size
    value = emit.instruction(GetValueOp, (buffer, position)).results[0]

    def constant(number: int) -> SSAValue:
        return emit.value(arith.ConstantOp(IntegerAttr(number, IntegerType(width))))

    if element.is_float:
        value = emit.value(arith.AndIOp(value, constant((1 << width - 1) - 1)), "magnitude")
    return emit.trace(emit.value(arith.CmpiOp(value, constant(0), "ne"), "is_nonzero"))
