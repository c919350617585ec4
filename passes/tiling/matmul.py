"""A matmul across the cores: CATLASS's block scheduler, and an epilogue on the vector cores."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.core.index import Index, ceil_div, known, maximum, minimum
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.attributes import element_of, shape_of
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.matmul import BlockMmadOp, part_depth
from ascend_dialect.ops.operators.regions import Computation
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.passes.tiling.matmul_tiles import on_cube
from ascend_dialect.passes.tiling.matmul_variants import Schedules
from ascend_dialect.passes.tiling.plan import (
    AxisName,
    GridPlan,
    Sizes,
    Variant,
    Window,
    edge_size,
    grid_position,
    leading_axes,
    unravel,
)
from ascend_dialect.passes.tiling.ring import Ring, RingLayout
from ascend_dialect.passes.tiling.rows.grid import map_on_tiles, operand_axes
from ascend_dialect.passes.tiling.rows.pieces import MATRIX_COLUMNS

_SUB_TILE_ELEMENTS = 32 * MATRIX_COLUMNS
"""The most that a vector core takes of a tile at a time, as in CATLASS."""


class MatmulPlan(GridPlan[BlockMmadOp]):
    def describe(self, shapes: Sequence[Shape]) -> None:
        op = self.op
        self.is_mix = on_cube(op, self.chip) is None
        self.parts = [] if op.partial is None else ["part"]
        self.batch = leading_axes(shapes[-1][len(self.parts) :])
        names = [*self.batch, "m", "n"]
        a, b = map(self._named_sizes, op.factors, shapes, ("mk", "kn"))
        matrices = tuple(a.values()), tuple(b.values()), shapes[-1]
        self.name_axes(matrices, [*a], [*b], [*self.parts, *names])
        self.sizes = {name: self.sizes[name] for name in (*self.parts, *names, "k")}
        others = (operand_axes(x, dict(enumerate(names))) for x in op.epilogue_alignments)
        self.axes = [*self.axes[:2], *others, self.axes[-1]]
        self._schedules = Schedules(op)

    def _named_sizes(self, factor: SSAValue, shape: Shape, matrix: str) -> dict[str, Index]:
        """Without the axes of the batch along which it is repeated."""
        axes = zip([*self.batch, *matrix][-len(shape) :], shape, shape_of(factor))
        return {name: size for name, size, static in axes if static != 1 or name not in self.batch}

    @property
    def kind(self) -> KernelKind:
        return KernelKind.MIX if self.is_mix else KernelKind.CUBE

    def variants(self, sizes: Sizes) -> list[Variant]:
        batch, m, n, k = (sizes[axis] for axis in self.batch), sizes["m"], sizes["n"], sizes["k"]
        schedules = self._schedules.by_key([(*batch, m, k), (k, n)])
        return [self._variant(condition, schedule) for condition, schedule in schedules]

    def _variant(self, condition: Index, schedule: MatmulClauses) -> Variant:
        assert schedule.l1 is not None
        m, n, _ = schedule.l1
        return Variant(
            {"m": m, "n": n},
            each=[*self.parts, *self.batch],
            swizzle=schedule.swizzle,
            clauses=schedule.properties(),
            condition=condition,
            workspace_bytes=self._ring(m, n).byte_count if self.is_mix else 0,
        )

    def _ring(self, m: Index, n: Index) -> RingLayout:
        return RingLayout(self.op.accumulator, (known(m), known(n)), self.cores)

    def emit_tasks(
        self, emit: Emitter, variant: Variant, sizes: Sizes, buffers: Sequence[SSAValue]
    ) -> None:
        if (epilogue := self.op.epilogue) is None or not self.is_mix:
            return super().emit_tasks(emit, variant, sizes, buffers)
        ring = Ring(emit, self._ring(variant.tile["m"], variant.tile["n"]), buffers[-1], "products")
        block, blocks = grid_position(emit)
        with ring.opened():
            tasks = emit.name(self.tasks(variant, sizes), "tasks")
            for task in emit.range(block, tasks, blocks, "task", [ring.counter]):
                a, b, *others = self.tiles(emit, variant, sizes, buffers, task)
                product = ring.tile(block, *emit.view(others[-1]).shape, name="acc")
                with ring.filling():
                    emit.insert(BlockMmadOp.on([a, b], [product], variant.clauses))
                with ring.emptying() as half:
                    self._emit_epilogue(emit, epilogue, variant, half, [product, *others])

    def emit_tile(self, emit: Emitter, variant: Variant, tiles: Sequence[SSAValue]) -> None:
        *inputs, output = tiles
        epilogue = self.op.epilogue
        regions = [] if epilogue is None else [epilogue.region.clone()]
        emit.insert(BlockMmadOp.on(inputs, [output], variant.clauses, regions))

    def windows(
        self, emit: Emitter, variant: Variant, sizes: Sizes, task: Index
    ) -> dict[str, Window]:
        """Parts are outermost, so the tasks that run together read the same part of K."""
        windows = super().windows(emit, variant, sizes, task)
        if isinstance(part := windows.get("part", ()), tuple):
            return windows
        k, count, unit = sizes["k"], self.op.schedule.splits, self.op.tile_unit
        depth = emit.name(part_depth(k, count, element_of(self.op.inputs[0])), "part_depth")
        # An empty part starts inside K too, and still on a fractal.
        start = unit * minimum(part * (depth // unit), k // unit)
        size = depth if k == count * depth else maximum(minimum(depth, k - part * depth), 0)
        return windows | {"k": (emit.name(start, "k0"), emit.name(size, "tile_k"))}

    def _sub_tile(self, variant: Variant) -> dict[str, int]:
        """A narrow tile goes in taller pieces, but every vector core has a share of a short one."""
        m, n = (known(variant.tile[axis]) for axis in "mn")
        columns, share = min(n, MATRIX_COLUMNS), ceil_div(m, self.chip.family.vector_cores_per_core)
        return {"m": ceil_div(share, ceil_div(share, _SUB_TILE_ELEMENTS // columns)), "n": columns}

    def _emit_epilogue(
        self,
        emit: Emitter,
        epilogue: Computation,
        variant: Variant,
        half: Index,
        tiles: Sequence[SSAValue],
    ) -> None:
        """The vector cores take the sub-tiles in turn. The product is the first of `tiles`."""
        axes = [["m", "n"], *([x for x in names if x not in self.batch] for names in self.axes[2:])]
        sizes, sides = dict(zip("mn", emit.view(tiles[-1]).shape)), self._sub_tile(variant)
        counts = [ceil_div(sizes[axis], side) for axis, side in sides.items()]
        turn = self.chip.family.vector_cores_per_core
        for sub_tile in emit.range(half, counts[0] * counts[1], turn, "sub_tile"):
            spans: dict[AxisName, Window] = {
                axis: (at * side, edge_size(sizes[axis], at * side, side))
                for at, (axis, side) in zip(unravel(sub_tile, counts), sides.items())
            }
            *inputs, output = (
                emit.slice(tile, *(spans.get(axis, (0, 1)) for axis in names))
                for tile, names in zip(tiles, axes)
            )
            emit.insert(map_on_tiles(epilogue, axes[:-1], inputs, [output]))
