"""Tiling `ascend.convert_layout` and `ascend.zero_padding`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.builder.runs import line_axis, runs
from ascend_dialect.core.elements import FRACTAL_BYTES, Element
from ascend_dialect.core.index import Index, ceil_div, product
from ascend_dialect.core.layout import DN, ND
from ascend_dialect.errors import CompileError
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.ops.structure.tiles import ZeroOp, ZeroPaddingOp
from ascend_dialect.passes.tiling.mover import largest_tile, move_matrix, tile_unit
from ascend_dialect.passes.tiling.plan import (
    GridPlan,
    Sizes,
    Variant,
    grid_position,
    leading_axes,
    shared_tile,
)
from ascend_dialect.passes.tiling.staging import Span, Staging, stage_bytes


def matrix_tile(
    plan: GridPlan[Any],
    element: Element,
    sizes: Sizes,
    axes: Sequence[str],
    transposes: bool,
    batch: Index = 1,
) -> dict[str, Index]:
    """A tile for `move_matrix`. The source's lines run along the second of `axes`."""
    lines, length = (sizes[axis] for axis in axes)
    most, width = largest_tile(plan.chip, element, lines, length, transposes)
    others = batch * ceil_div(length, width)
    return dict(
        zip(axes, (shared_tile(lines, most, tile_unit(element), plan.cores, others), width))
    )


class ConvertLayoutPlan(GridPlan[ConvertLayoutOp]):
    def describe(self, shapes: Sequence[Shape]) -> None:
        is_unpadded = self.layouts[1].padded_shape(shapes[1]) == tuple(shapes[1])
        self.is_copy = self.layouts[0] == self.layouts[1] and is_unpadded
        if self.is_copy:
            return self.flatten(shapes, 1, "length")
        self.batch = leading_axes(shapes[0])
        self.name_axes(shapes, *[[*self.batch, "rows", "columns"]] * 2)

    @property
    def spares_padding(self) -> bool:
        return not self.is_copy

    def variants(self, sizes: Sizes) -> list[Variant]:
        element = element_of(self.op.output)
        if self.is_copy:
            most, unit = (size // element.size for size in (stage_bytes(self.chip), FRACTAL_BYTES))
            return [Variant({"length": shared_tile(sizes["length"], most, unit, self.cores)})]
        source, result = (layout.order.is_row_major for layout in self.layouts)
        axes = ("rows", "columns") if source else ("columns", "rows")
        batch = product(sizes[axis] for axis in self.batch)
        return [
            Variant(matrix_tile(self, element, sizes, axes, source != result, batch), self.batch)
        ]


def expand_conversion(staging: Staging, op: ConvertLayoutOp) -> None:
    if len(shape_of(op.output)) < 2:
        raise CompileError("in a kernel, ascend.convert_layout works on matrices", op)
    slot = staging.counter("ub_slot")
    for source, result in staging.matrices(op.operands, slot):
        move_matrix(staging, result, source, slot)


class ZeroPaddingPlan(GridPlan[ZeroPaddingOp]):
    """A task is one matrix."""

    def describe(self, shapes: Sequence[Shape]) -> None:
        *batch, rows, columns = shapes[0]
        self.name_axes([(product(batch), rows, columns)], ["matrices", "rows", "columns"])

    def variants(self, sizes: Sizes) -> list[Variant]:
        return [Variant({}, each=["matrices"])]

    def emit_tasks(
        self, emit: Emitter, variant: Variant, sizes: Sizes, buffers: Sequence[SSAValue]
    ) -> None:
        share_zero_padding(emit, buffers[0])


def share_zero_padding(emit: Emitter, buffer: SSAValue) -> None:
    """The cores take the matrices of `buffer` in turn."""
    *batch, rows, columns = emit.view(buffer).shape
    matrix_bytes = layout_of(buffer).capacity((rows, columns)) * element_of(buffer).size
    block, blocks = grid_position(emit)
    for task in emit.range(block, emit.name(product(batch), "matrices"), blocks, "task"):
        matrix = emit.reinterpret(buffer, (rows, columns), at=task * matrix_bytes, name="matrix")
        emit.insert(ZeroPaddingOp(matrix))


def expand_zero_padding(staging: Staging, op: ZeroPaddingOp) -> None:
    emit, element, layout = staging.emit, element_of(op.buffer), layout_of(op.buffer)
    *_, rows, columns = shape = staging.shape(op.buffer)
    padded = emit.reinterpret(op.buffer, layout.padded_shape(shape))
    for (matrix,) in staging.matrices([padded]):
        all_rows, all_columns = staging.shape(matrix)
        along = line_axis(emit.view(matrix))
        side = 4 * tile_unit(element)
        zeros = staging.alloc("zeros", element, (side, side), ND if along else DN, copies=1)
        with emit.at(staging.top):
            emit.insert(ZeroOp(zeros))
        _fill(staging, matrix, zeros, (rows, all_rows - rows), (0, all_columns))
        _fill(staging, matrix, zeros, (0, rows), (columns, all_columns - columns))


def _fill(staging: Staging, matrix: SSAValue, zeros: SSAValue, *spans: Span) -> None:
    if any(size == 0 for _, size in spans):
        return
    emit, region = staging.emit, staging.part(matrix, *spans)
    view, side = emit.view(region), staging.shape(zeros)[0]
    along = line_axis(view)
    lines = view.axes[along]
    breaking = [] if lines.breaks_only_at(element_of(matrix).c0) else [lines]
    for start, size in runs(emit, breaking, (0, lines.size)):
        for offset, length in staging.pieces(size, side, "piece"):
            for across in staging.pieces(view.shape[1 - along], side, "line_piece"):
                part = staging.part(
                    region, *(across, (start + offset, length))[:: 1 if along else -1]
                )
                source = staging.corner(zeros, *staging.shape(part))
                staging.copy(part, source, in_runs=bool(breaking))
