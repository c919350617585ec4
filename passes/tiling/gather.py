"""Tiling `ascend.gather`: a thread to a row where the chip has SIMT, and otherwise through UB."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, i64
from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.core.index import (
    Index,
    at_most,
    less,
    maximum,
    minimum,
    round_up,
    upper_bound,
)
from ascend_dialect.hardware.simt import block_split
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.instructions.fields import U32
from ascend_dialect.ops.instructions.scalar import GetValueOp, ThreadCopyOp
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.gather import GatherOp
from ascend_dialect.ops.shapes import Requirement, Shape
from ascend_dialect.ops.structure.launch import BlockIdxOp, ThreadIdxOp, ThreadNumOp
from ascend_dialect.passes.tiling.plan import GridPlan, Sizes, Variant, shared_tile
from ascend_dialect.passes.tiling.staging import Staging, flip, room_for, stage_bytes

_INDEX_TILE = 1024


def plan_gather(op: GatherOp, shapes: Sequence[Shape]) -> GatherPlan:
    return (SimtGatherPlan if chip_of(op).family.has_simt else GatherPlan)(op, shapes)


class GatherPlan(GridPlan[GatherOp]):
    def describe(self, shapes: Sequence[Shape]) -> None:
        self.name_axes(shapes, ["table_rows", "width"], ["rows"], ["rows", "width"])

    def variants(self, sizes: Sizes) -> list[Variant]:
        return [Variant({"rows": shared_tile(sizes["rows"], _INDEX_TILE, 1, self.cores)})]


class SimtGatherPlan(GatherPlan):
    """The vendor's kernel. It has two scalars in place of the workspace and the tiling data."""

    KIND: ClassVar = KernelKind.SIMT

    @property
    def scalars(self) -> dict[str, Index]:
        return {"in_width": self.sizes["width"], "index_total_length": self.sizes["rows"]}

    def requirements(self) -> list[Requirement]:
        family, (width, rows) = self.chip.family, self.scalars.values()
        limit = family.max_blocks * family.max_threads
        too_many = (
            f"a SIMT gather of {{}} rows is over the limit of {family.max_blocks} blocks of "
            f"{family.max_threads} threads, {limit} rows"
        )
        too_wide = f"a SIMT gather takes rows of up to {U32} elements, not {{}}"
        return [
            Requirement(at_most(rows, limit), too_many, (rows,)),
            Requirement(at_most(width, U32), too_wide, (width,)),
        ]

    def launch_values(self) -> dict[str, Index]:
        blocks, threads = block_split(self.sizes["rows"], self.chip)
        return {"blocks": blocks, "threads": threads, "key": 0, "workspace": 0, **self.scalars}

    def emit_thread(self, emit: Emitter, arguments: Sequence[SSAValue]) -> None:
        table, index, result, *scalars = arguments
        width, rows = (
            size if isinstance(size, int) else emit.trace(scalar)
            for size, scalar in zip(self.scalars.values(), scalars)
        )
        queries = (BlockIdxOp(), "block"), (ThreadNumOp(), "threads"), (ThreadIdxOp(), "thread")
        block, threads, thread = (emit.trace(emit.value(*query)) for query in queries)
        row = emit.name(block * threads + thread, "row")
        with emit.when(emit.name(less(row, rows), "has_row")):
            source = _read_index(emit, index, row)
            emit.instruction(
                ThreadCopyOp, (result, row * width), (table, source * width), count=width
            )


def _read_index(emit: Emitter, buffer: SSAValue, position: Index) -> Index:
    value = emit.instruction(GetValueOp, (buffer, position)).results[0]
    if element_of(buffer).is_unsigned:
        value = emit.value(arith.ExtUIOp(value, i64))
    return emit.trace(emit.value(arith.IndexCastOp(value, IndexType()), "source_row"))


def expand(staging: Staging, op: GatherOp) -> None:
    emit, (table, index), element = staging.emit, op.inputs, element_of(op.output)
    count, width = staging.shape(op.output)
    # Each row starts on a block of UB. One that is wider than the tile goes in chunks.
    room = stage_bytes(staging.chip) // element.size
    pitch = emit.name(round_up(maximum(minimum(width, room), 1), element.c0), "pitch")
    group = emit.name(maximum(minimum(room // pitch, upper_bound(count)), 1), "group")
    is_static = isinstance(group, int) and isinstance(pitch, int)
    shape = (upper_bound(group), upper_bound(pitch)) if is_static else (room,)
    index_room = room_for(count, _INDEX_TILE, element_of(index).c0)
    index_ub = staging.alloc("index_ub", element_of(index), [index_room])
    rows_ub = staging.alloc("rows_ub", element, shape)
    index_slot, slot = staging.counter("index_slot"), staging.counter("rows_slot")
    for batch in staging.pieces(count, index_room, "index_piece", index_slot, slot):
        indices = staging.load(index_ub, index_slot.value, staging.part(index, batch))
        for first, rows in staging.pieces(batch[1], group, "row_piece", slot):
            for columns in staging.pieces(width, room, "column_piece", slot):
                staged = emit.reinterpret(emit.slot(rows_ub, slot.value), (group, pitch))
                for row in emit.range(0, rows, 1, "row"):
                    source = staging.part(table, _read_index(emit, indices, first + row), columns)
                    staging.copy(staging.part(staged, row, (0, columns[1])), source)
                staging.store(staging.part(op.output, (batch[0] + first, rows), columns), staged)
                flip(slot)
        flip(index_slot)
