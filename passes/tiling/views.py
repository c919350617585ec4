"""Tiling the copies that views come to: between strided buffers, and `ascend.concat`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.builder.tracer import SizeTracer
from ascend_dialect.core.axes import StridedAxis, axes_of, merged
from ascend_dialect.core.index import Index, ceil_div, maximum, minimum, product, upper_bound
from ascend_dialect.core.layout import ND
from ascend_dialect.core.strides import as_matrix, strides_of
from ascend_dialect.errors import CompileError
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp
from ascend_dialect.ops.operators.views import ConcatOp
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.passes.tiling.layouts import ConvertLayoutPlan, matrix_tile
from ascend_dialect.passes.tiling.mover import largest_tile
from ascend_dialect.passes.tiling.plan import (
    GridPlan,
    Sizes,
    Variant,
    grid_position,
    leading_axes,
    strided_view,
)
from ascend_dialect.passes.tiling.staging import Staging, flip


def plan_conversion(op: ConvertLayoutOp, shapes: Sequence[Shape]) -> GridPlan[ConvertLayoutOp]:
    is_plain = all(layout_of(operand) == ND for operand in op.operands)
    is_strided = any(strided_view(operand) is not None for operand in op.operands)
    return (StridedCopyPlan if is_plain and is_strided else ConvertLayoutPlan)(op, shapes)


class StridedCopyPlan(GridPlan[ConvertLayoutOp]):
    """Any slice or permutation, as a batch of matrices for the mover.

    The columns are the axis along which the source's elements are adjacent. The rows are that
    along which the destination's are, if it is another one, and otherwise the longest.
    """

    def describe(self, shapes: Sequence[Shape]) -> None:
        views = [SizeTracer().view(operand) for operand in self.op.operands]
        axes = merged(axes_of(shapes[1], *map(strides_of, views)))
        source, result = ([x for x in axes if x.strides[side] == 1] for side in range(2))
        # Where one side has no lines, each element is one.
        columns = source[-1] if source and result else StridedAxis[Index](1, (1, 1))
        others = [axis for axis in axes if axis is not columns]
        self.transposes = columns.strides[1] != 1
        longest = max(reversed(others), key=lambda axis: upper_bound(axis.count), default=None)
        rows = result[-1] if self.transposes else longest or StridedAxis[Index](1, (0, 0))
        self._order = [*(axis for axis in others if axis is not rows), rows, columns]
        self.batch = leading_axes(self._order)
        shape = tuple(axis.count for axis in self._order)
        self.name_axes([shape] * 2, *[[*self.batch, "rows", "columns"]] * 2)

    def strides(self, operand: int) -> Sequence[Index] | None:
        return [axis.strides[operand] for axis in self._order]

    def variants(self, sizes: Sizes) -> list[Variant]:
        element, batch = element_of(self.op.output), product(sizes[axis] for axis in self.batch)
        tile = matrix_tile(self, element, sizes, ("rows", "columns"), self.transposes, batch)
        return [Variant(tile, self.batch)]


class ConcatPlan(GridPlan[ConcatOp]):
    """Each operand is a matrix whose rows are joined. A task takes one tile of the result, from
    whichever operands that meets."""

    def describe(self, shapes: Sequence[Shape]) -> None:
        axis = self.op.axis
        matrices = [(product(shape[:axis]), product(shape[axis:])) for shape in shapes]
        self.widths = [f"width{number}" for number in range(len(self.op.inputs))]
        self.name_axes(matrices, *(["rows", name] for name in (*self.widths, "columns")))

    def strides(self, operand: int) -> Sequence[Index] | None:
        if (view := strided_view(self.op.operands[operand])) is None:
            return None
        if (matrix := as_matrix(view, self.op.axis)) is None:
            raise CompileError("ascend.concat needs operands with evenly spaced rows", self.op)
        return strides_of(matrix)

    def variants(self, sizes: Sizes) -> list[Variant]:
        element = element_of(self.op.output)
        return [Variant(matrix_tile(self, element, sizes, ("rows", "columns"), False))]

    def emit_tasks(
        self, emit: Emitter, variant: Variant, sizes: Sizes, buffers: Sequence[SSAValue]
    ) -> None:
        *parts, result, _ = buffers
        widths = [sizes[name] for name in self.widths]
        block, blocks = grid_position(emit)
        tasks = emit.name(self.tasks(variant, sizes), "tasks")
        for task in emit.range(block, tasks, blocks, "task"):
            rows, columns = self.windows(emit, variant, sizes, task).values()
            assert isinstance(columns, tuple)
            is_whole = ceil_div(sizes["columns"], variant.tile["columns"]) == 1
            tiles: list[SSAValue] = []
            for part, width, offset in zip(parts, widths, accumulate(widths, initial=0)):
                start = minimum(maximum(columns[0] - offset, 0), width)
                size = maximum(minimum(sum(columns) - offset, width) - start, 0)
                span = (0, width) if is_whole else (start, minimum(size, columns[1]))
                tiles.append(emit.slice(part, rows, span, name=f"{part.name_hint}_tile"))
            tile = emit.slice(result, rows, columns, name=f"{result.name_hint}_tile")
            emit.insert(ConcatOp.on(tiles, [tile], {"dimension": IntegerAttr(1, i64)}))


def expand_concat(staging: Staging, op: ConcatOp) -> None:
    if (len(shape_of(op.output)), op.axis) != (2, 1):
        raise CompileError("in a kernel, ascend.concat joins the rows of matrices", op)
    element, height = element_of(op.output), staging.shape(op.output)[0]
    widths = [staging.shape(part)[1] for part in op.inputs]
    tile = largest_tile(staging.chip, element, height, reduce(maximum, widths), transposes=False)
    buffer, slot = staging.alloc("tile_ub", element, tile), staging.counter("ub_slot")
    for part, width, offset in zip(op.inputs, widths, accumulate(widths, initial=0)):
        for rows in staging.pieces(height, tile[0], "row_piece", slot):
            for start, size in staging.pieces(width, tile[1], "column_piece", slot):
                staged = staging.load(buffer, slot.value, staging.part(part, rows, (start, size)))
                staging.store(staging.part(op.output, rows, (offset + start, size)), staged)
                flip(slot)
