"""The sum of a split matmul's parts: a map that has each part as an operand."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Block, Region, SSAValue

from ascend_dialect.builder.emitter import Emitter, named
from ascend_dialect.core.index import ceil_div, known, product
from ascend_dialect.errors import CompileError
from ascend_dialect.ops.operators.epilogues import SumPartsOp
from ascend_dialect.ops.operators.regions import Computation
from ascend_dialect.ops.operators.scalars import Scalar
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.passes.tiling.plan import GridPlan, Sizes, Variant, leading_axes, shared_tile
from ascend_dialect.passes.tiling.rows.grid import map_on_tiles, operand_axes
from ascend_dialect.passes.tiling.rows.pieces import MATRIX_COLUMNS
from ascend_dialect.passes.tiling.staging import Staging

_MOST_ROWS = 32


class SumPartsPlan(GridPlan[SumPartsOp]):
    def describe(self, shapes: Sequence[Shape]) -> None:
        self.batch, self.count = leading_axes(shapes[-1]), known(shapes[0][0])
        names = [*self.batch, "m", "n"]
        self.name_axes([shapes[0], shapes[-1]], [self.count, *names], names)
        others = (operand_axes(x, dict(enumerate(names))) for x in self.op.epilogue_alignments)
        self.axes = [self.axes[0], *others, names]

    def variants(self, sizes: Sizes) -> list[Variant]:
        others = product(sizes[axis] for axis in self.batch) * ceil_div(sizes["n"], MATRIX_COLUMNS)
        rows = shared_tile(sizes["m"], _MOST_ROWS, 1, self.cores, others)
        return [Variant({"m": rows, "n": MATRIX_COLUMNS}, each=self.batch)]

    def emit_tile(self, emit: Emitter, variant: Variant, tiles: Sequence[SSAValue]) -> None:
        stack, *others, output = tiles
        matrix = [(0, size) for size in emit.view(output).shape]
        parts = [emit.slice(stack, number, *matrix, name="part") for number in range(self.count)]
        axes = [*[self.axes[-1]] * self.count, *self.axes[1:-1]]
        summed = _after_summing(self.op.epilogue, self.count)
        emit.insert(map_on_tiles(summed, axes, [*parts, *others], [output]))


def _after_summing(epilogue: Computation, count: int) -> Computation:
    """`epilogue`, with `count` arguments to add up in place of its first."""
    total, *others = epilogue.region.block.args
    block = Block(arg_types=[*[total.type] * count, *(x.type for x in others)])
    first, *rest = (Scalar(named(argument, "part"), block) for argument in block.args[:count])
    values: dict[SSAValue, SSAValue] = dict(zip(others, block.args[count:]))
    values[total] = sum(rest, first).value
    block.add_ops([op.clone(values) for op in epilogue.region.ops])
    return Computation(Region(block))


def expand(staging: Staging, op: SumPartsOp) -> None:
    raise CompileError("in a kernel, partial products are added by an ascend.map", op)
