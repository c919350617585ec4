"""Tiling `ascend.gather`: a thread to a row where the chip has SIMT, and otherwise through UB."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import ClassVar

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr, i64
from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Carried, Emitter
from ascend_dialect.core.index import (
    Index,
    at_most,
    ceil_div,
    less,
    maximum,
    minimum,
    product,
    round_up,
    upper_bound,
)
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.simt import block_split
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.attributes import element_of, shape_of
from ascend_dialect.ops.instructions.fields import U32
from ascend_dialect.ops.instructions.scalar import GetValueOp, ThreadCopyOp
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.gather import GatherOp
from ascend_dialect.ops.shapes import Requirement, Shape
from ascend_dialect.ops.structure.launch import BlockIdxOp, ThreadIdxOp, ThreadNumOp
from ascend_dialect.passes.tiling.mover import largest_tile
from ascend_dialect.passes.tiling.plan import GridPlan, Sizes, Variant, shared_tile
from ascend_dialect.passes.tiling.staging import Span, Staging, flip, room_for, stage_bytes

_INDEX_TILE = 1024
_TABLE_TILE = 1024


def plan_gather(op: GatherOp, shapes: Sequence[Shape]) -> GatherPlan:
    return (SimtGatherPlan if chip_of(op).family.has_simt else GatherPlan)(op, shapes)


class GatherPlan(GridPlan[GatherOp]):
    def describe(self, shapes: Sequence[Shape]) -> None:
        """The axes before the indexed one are a batch of tables, and those after it a row."""
        table, axis = shapes[0], self.op.axis
        tables, rows, width = product(table[:axis]), product(shapes[1]), product(table[axis + 1 :])
        self.batch = [] if tables == 1 else ["tables"]
        outer = [tables] * len(self.batch)
        self.name_axes(
            [(*outer, table[axis], width), (rows,), (*outer, rows, width)],
            [*self.batch, "table_rows", "width"],
            ["rows"],
            [*self.batch, "rows", "width"],
        )

    def variants(self, sizes: Sizes) -> list[Variant]:
        tables, rows = sizes.get("tables", 1), sizes["rows"]
        tile: dict[str, Index] = {}
        if self.batch:
            # One copy takes a row from each of many tables, so rows are shared out first.
            others = minimum(rows, self.cores)
            tile["tables"] = shared_tile(tables, _TABLE_TILE, 1, self.cores, others)
            tables = ceil_div(tables, tile["tables"])
        tile["rows"] = shared_tile(rows, _INDEX_TILE, 1, self.cores, tables)
        return [Variant(tile, clauses={"dimension": IntegerAttr(1, i64)} if self.batch else {})]


class SimtGatherPlan(GatherPlan):
    """The vendor's kernel. It has two scalars in place of the workspace and the tiling data, and
    two more for a batch of tables."""

    KIND: ClassVar = KernelKind.SIMT

    @property
    def scalars(self) -> dict[str, Index]:
        sizes = self.sizes
        scalars = {"in_width": sizes["width"], "index_total_length": sizes["rows"]}
        return scalars | {name: sizes[name] for name in ("tables", "table_rows") if self.batch}

    @property
    def _threads(self) -> Index:
        return self.sizes.get("tables", 1) * self.sizes["rows"]

    def requirements(self) -> list[Requirement]:
        family, width, rows = self.chip.family, self.sizes["width"], self._threads
        limit = family.max_blocks * family.max_threads
        too_many = (
            f"a SIMT gather of {{}} rows is over the limit of {family.max_blocks} blocks of "
            f"{family.max_threads} threads, {limit} rows"
        )
        too_wide = f"a SIMT gather takes rows of up to {U32} elements, not {{}}"
        too_long = f"a SIMT gather along this axis takes sizes of up to {U32}, not {{}}"
        return [
            Requirement(at_most(rows, limit), too_many, (rows,)),
            Requirement(at_most(width, U32), too_wide, (width,)),
            *(
                Requirement(at_most(x, U32), too_long, (x,))
                for x in self.scalars.values()
                if self.batch
            ),
        ]

    def launch_values(self) -> dict[str, Index]:
        blocks, threads = block_split(self._threads, self.chip)
        return {"blocks": blocks, "threads": threads, "key": 0, "workspace": 0, **self.scalars}

    def emit_thread(self, emit: Emitter, arguments: Sequence[SSAValue]) -> None:
        table, index, result, *scalars = arguments
        width, rows, *batch = (
            size if isinstance(size, int) else emit.trace(scalar)
            for size, scalar in zip(self.scalars.values(), scalars)
        )
        queries = (BlockIdxOp(), "block"), (ThreadNumOp(), "threads"), (ThreadIdxOp(), "thread")
        block, threads, thread = (emit.trace(emit.value(*query)) for query in queries)
        row = emit.name(block * threads + thread, "row")
        tables, table_rows = batch or (1, 0)
        with emit.when(emit.name(less(row, tables * rows), "has_row")):
            number, position = (
                (row // maximum(rows, 1), row % maximum(rows, 1)) if batch else (0, row)
            )
            source = number * table_rows + _read_index(emit, index, position)
            emit.instruction(
                ThreadCopyOp, (result, row * width), (table, source * width), count=width
            )


def _read_index(emit: Emitter, buffer: SSAValue, position: Index) -> Index:
    value = emit.instruction(GetValueOp, (buffer, position)).results[0]
    if element_of(buffer).is_unsigned:
        value = emit.value(arith.ExtUIOp(value, i64))
    return emit.trace(emit.value(arith.IndexCastOp(value, IndexType()), "source_row"))


def expand(staging: Staging, op: GatherOp) -> None:
    ranks = [len(shape_of(operand)) for operand in op.inputs]
    if op.axis > 1 or ranks != [op.axis + 2, 1]:
        message = "in a kernel, ascend.gather takes rows of a matrix or of a batch, by a vector"
        raise CompileError(message, op)
    (_expand_batch if op.axis else _expand_rows)(staging, op, _Indices(staging, op.inputs[1]))


class _Indices:
    """The indices of a tile, on their way through UB."""

    def __init__(self, staging: Staging, index: SSAValue) -> None:
        self.staging, self.index, element = staging, index, element_of(index)
        self.room = room_for(staging.shape(index)[0], _INDEX_TILE, element.c0)
        self.buffer = staging.alloc("index_ub", element, [self.room])
        self.slot = staging.counter("index_slot")

    def batches(self, *carry: Carried) -> Iterator[tuple[Span, SSAValue]]:
        """A loop that yields which indices are in UB, and where."""
        staging, index, slot = self.staging, self.index, self.slot
        (count,) = staging.shape(index)
        for batch in staging.pieces(count, self.room, "index_piece", slot, *carry):
            yield batch, staging.load(self.buffer, slot.value, staging.part(index, batch))
            flip(slot)


def _expand_batch(staging: Staging, op: GatherOp, index: _Indices) -> None:
    """For each index, one strided copy takes that row of every table."""
    emit, table, element = staging.emit, op.inputs[0], element_of(op.output)
    tables, _, width = staging.shape(op.output)
    tile = largest_tile(staging.chip, element, tables, width, transposes=False)
    rows_ub, slot = staging.alloc("rows_ub", element, tile), staging.counter("rows_slot")
    for (first, count), indices in index.batches(slot):
        for row in emit.range(0, count, 1, "row", [slot]):
            source = _read_index(emit, indices, row)
            for some in staging.pieces(tables, tile[0], "table_piece", slot):
                for columns in staging.pieces(width, tile[1], "column_piece", slot):
                    staged = staging.load(
                        rows_ub, slot.value, staging.part(table, some, source, columns)
                    )
                    staging.store(staging.part(op.output, some, first + row, columns), staged)
                    flip(slot)


def _expand_rows(staging: Staging, op: GatherOp, index: _Indices) -> None:
    emit, table, element = staging.emit, op.inputs[0], element_of(op.output)
    count, width = staging.shape(op.output)
    # Each row starts on a block of UB. One that is wider than the tile goes in chunks.
    room = stage_bytes(staging.chip) // element.size
    pitch = emit.name(round_up(maximum(minimum(width, room), 1), element.c0), "pitch")
    group = emit.name(maximum(minimum(room // pitch, upper_bound(count)), 1), "group")
    is_static = isinstance(group, int) and isinstance(pitch, int)
    shape = (upper_bound(group), upper_bound(pitch)) if is_static else (room,)
    rows_ub, slot = staging.alloc("rows_ub", element, shape), staging.counter("rows_slot")
    for batch, indices in index.batches(slot):
        for first, rows in staging.pieces(batch[1], group, "row_piece", slot):
            for columns in staging.pieces(width, room, "column_piece", slot):
                staged = emit.reinterpret(emit.slot(rows_ub, slot.value), (group, pitch))
                for row in emit.range(0, rows, 1, "row"):
                    source = staging.part(table, _read_index(emit, indices, first + row), columns)
                    staging.copy(staging.part(staged, row, (0, columns[1])), source)
                staging.store(staging.part(op.output, (batch[0] + first, rows), columns), staged)
                flip(slot)
