"""Tiling `ascend.dequant`."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ascend_dialect.core.elements import F32, I32
from ascend_dialect.core.index import Index, ceil_div, known, round_up
from ascend_dialect.hardware.functions import MUL
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.instructions.moves import BroadcastOp
from ascend_dialect.ops.instructions.vector import VectorCastOp, vector_op
from ascend_dialect.ops.operators.matmul import DequantOp
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.passes.tiling.plan import GridPlan, Sizes, Variant, leading_axes
from ascend_dialect.passes.tiling.staging import Staging, flip, room_for

SUB_TILE = (32, 256)
"""What a vector core scales at a time, as in CATLASS."""
_BROADCAST_ROWS = 8


class DequantPlan(GridPlan[DequantOp]):
    def describe(self, shapes: Sequence[Shape]) -> None:
        self.batch = leading_axes(shapes[0])
        matrix = [*self.batch, "m", "n"]
        self.name_axes(shapes, matrix, ["n"], ["m"], matrix)

    def variants(self, sizes: Sizes) -> list[Variant]:
        return [Variant(dict(zip("mn", SUB_TILE)), each=self.batch)]


def expand(staging: Staging, op: DequantOp) -> None:
    slot = staging.counter("ub_slot")
    *_, m, n = staging.shape(op.output)
    scaler = _Scaler(staging, op, m, n)
    for acc, scale, per_token, d in staging.matrices(op.operands, slot):
        for rows in staging.pieces(m, scaler.rows, "row_piece", slot):
            for columns in staging.pieces(n, scaler.pitch, "column_piece", slot):
                scaled = scaler.scale(
                    staging.part(acc, rows, columns),
                    staging.part(scale, columns),
                    staging.part(per_token, rows),
                    slot.value,
                )
                staging.store(staging.part(d, rows, columns), scaled)
                flip(slot)


class _Scaler:
    """The buffers and the arithmetic for one sub-tile."""

    def __init__(self, staging: Staging, op: DequantOp, m: Index, n: Index) -> None:
        self.staging, narrow, alloc = staging, element_of(op.output), staging.alloc
        self.lanes = staging.chip.family.vector_bytes_per_cycle // F32.size
        self.rows = rows = room_for(m, SUB_TILE[0], narrow.c0)
        self.pitch = pitch = room_for(n, SUB_TILE[1], self.lanes)
        self.acc, self.d = alloc("acc_ub", I32, (rows, pitch)), alloc("d_ub", narrow, (rows, pitch))
        self.scales, self.tokens = (
            alloc("scale_ub", narrow, [pitch]),
            alloc("token_ub", narrow, [rows]),
        )
        self.wide = alloc("wide", F32, (rows, pitch), copies=1)
        self.wide_scales = alloc("wide_scale", F32, [pitch], copies=1)
        self.wide_tokens = alloc("wide_token", F32, [rows], copies=1)
        self.token_blocks = alloc("token_blocks", F32, (rows, F32.c0), copies=1)

    def scale(self, acc: SSAValue, scale: SSAValue, per_token: SSAValue, slot: Index) -> SSAValue:
        staging, instruction = self.staging, self.staging.emit.instruction
        m, n = staging.shape(acc)
        acc = staging.load(self.acc, slot, acc)
        scale = staging.load(self.scales, slot, scale)
        per_token = staging.load(self.tokens, slot, per_token)
        instruction(VectorCastOp, self.wide, acc, count=m * self.pitch)
        instruction(VectorCastOp, self.wide_scales, scale, count=n)
        instruction(VectorCastOp, self.wide_tokens, per_token, count=m)
        repeat = ceil_div(m, _BROADCAST_ROWS)
        instruction(BroadcastOp, self.token_blocks, self.wide_tokens, repeat=repeat)
        stride = known(self.pitch // F32.c0)
        rows = {"count": self.lanes, "repeat": m, "dst_stride": stride, "lhs_stride": stride}
        for start in staging.emit.range(0, round_up(n, self.lanes), self.lanes, "lane0"):
            strip = self.wide, start
            instruction(vector_op(MUL), strip, strip, (self.wide_scales, start), modes=(), **rows)
            blocks = self.token_blocks
            instruction(
                vector_op(MUL), strip, strip, blocks, modes=["broadcast"], rhs_stride=1, **rows
            )
        d = staging.emit.slot(self.d, slot)
        instruction(VectorCastOp, d, self.wide, count=m * self.pitch)
        return d
