"""Tiling `ascend.add`."""

from __future__ import annotations

from collections.abc import Sequence

from ascend_dialect.core.elements import BF16, F32, FRACTAL_BYTES, Element
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.hardware.functions import ADD
from ascend_dialect.ops.attributes import element_of, shape_of
from ascend_dialect.ops.instructions.vector import VectorCastOp, vector_op
from ascend_dialect.ops.operators.rows import AddOp
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.passes.tiling.plan import GridPlan, Sizes, Variant, shared_tile
from ascend_dialect.passes.tiling.staging import Staging, flip, room_for, stage_bytes


def _tile_length(chip: Chip, element: Element) -> int:
    return stage_bytes(chip) // 2 // element.size


class AddPlan(GridPlan[AddOp]):
    def describe(self, shapes: Sequence[Shape]) -> None:
        self.flatten(shapes, "length")

    def variants(self, sizes: Sizes) -> list[Variant]:
        element = element_of(self.op.output)
        most, unit = _tile_length(self.chip, element), FRACTAL_BYTES // element.size
        return [Variant({"length": shared_tile(sizes["length"], most, unit, self.cores)})]


def expand(staging: Staging, op: AddOp) -> None:
    emit, element = staging.emit, element_of(op.output)
    if not shape_of(op.output) or emit.view(op.output).axes[-1].block:
        raise CompileError("in a kernel, ascend.add works on ND tiles with at least one axis", op)
    length, slot = staging.shape(op.output)[-1], staging.counter("ub_slot")
    room = room_for(length, _tile_length(staging.chip, element), element.c0)
    x_ub, y_ub, z_ub = (staging.alloc(f"{name}_ub", element, [room]) for name in "xyz")
    # The vector unit has no bf16 arithmetic.
    wide = [staging.alloc(f"{name}_f32", F32, [room], copies=1) for name in "xy" if element == BF16]
    for x, y, z in staging.matrices(op.operands, slot, kept=1):
        for span in staging.pieces(length, room, "piece", slot):
            lhs = staging.load(x_ub, slot.value, staging.part(x, span))
            rhs = staging.load(y_ub, slot.value, staging.part(y, span))
            total, count = emit.slot(z_ub, slot.value), span[1]
            if wide:
                emit.instruction(VectorCastOp, wide[0], lhs, count=count)
                emit.instruction(VectorCastOp, wide[1], rhs, count=count)
                emit.instruction(vector_op(ADD), wide[0], *wide, count=count)
                emit.instruction(VectorCastOp, total, wide[0], count=count)
            else:
                emit.instruction(vector_op(ADD), total, lhs, rhs, count=count)
            staging.store(staging.part(z, span), total)
            flip(slot)
