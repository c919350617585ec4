"""A matmul across the cores: CATLASS's block scheduler, and an epilogue on the vector cores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.core.index import Index, at_most, ceil_div, known
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.operators.matmul import BlockMmadOp, MatmulClauses
from ascend_dialect.ops.operators.regions import Computation
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.passes.tiling.matmul_tiles import SMALL_M, MatmulProblem, checked_schedule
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

_SUB_TILE = {"m": 32, "n": MATRIX_COLUMNS}
"""What a vector core takes of a tile at a time, as in CATLASS."""


class MatmulPlan(GridPlan[BlockMmadOp]):
    def describe(self, shapes: Sequence[Shape]) -> None:
        matrices = shapes[0], shapes[1], shapes[-1]
        a, b, c = map(leading_axes, matrices)
        names = [*c, "m", "n"]
        self.name_axes(matrices, [*a, "m", "k"], [*b, "k", "n"], names)
        self.sizes = {name: self.sizes[name] for name in (*names, "k")}
        others = (operand_axes(x, dict(enumerate(names))) for x in self.op.epilogue_alignments)
        self.axes = [*self.axes[:2], *others, names]
        self._schedules: dict[tuple[int, ...], MatmulClauses] = {}

    @property
    def kind(self) -> KernelKind:
        return KernelKind.CUBE if self.op.epilogue is None else KernelKind.MIX

    def variants(self, sizes: Sizes) -> list[Variant]:
        problem = MatmulProblem.of(self.op, [self.shape(operand, sizes) for operand in (0, 1)])
        written = self.op.schedule
        if isinstance(sizes["m"], int) or written.l1 or written.l0:
            return [self._variant(problem)]
        small = self._variant(replace(problem, m=SMALL_M))
        return [self._variant(problem), replace(small, condition=at_most(sizes["m"], SMALL_M))]

    def _variant(self, problem: MatmulProblem) -> Variant:
        # The host and the kernel ask about the same sizes, and the search is slow.
        key = problem.batch, problem.m, problem.n, problem.k, problem.is_exact
        if key not in self._schedules:
            self._schedules[key] = checked_schedule(self.op, problem)
        schedule = self._schedules[key]
        assert schedule.l1 is not None
        m, n, _ = schedule.l1
        return Variant(
            {"m": m, "n": n},
            each=[axis for axis in self.sizes if axis == "batch"],
            swizzle=schedule.swizzle,
            clauses=schedule.properties(),
            workspace_bytes=0 if self.op.epilogue is None else self._ring(m, n).byte_count,
        )

    def _ring(self, m: Index, n: Index) -> RingLayout:
        return RingLayout(self.op.accumulator, (known(m), known(n)), self.cores)

    def emit_tasks(
        self, emit: Emitter, variant: Variant, sizes: Sizes, buffers: Sequence[SSAValue]
    ) -> None:
        if (epilogue := self.op.epilogue) is None:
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
                    self._emit_epilogue(emit, epilogue, half, [product, *others])

    def _emit_epilogue(
        self, emit: Emitter, epilogue: Computation, half: Index, tiles: Sequence[SSAValue]
    ) -> None:
        """The vector cores take the sub-tiles in turn. The product is the first of `tiles`."""
        axes = [["m", "n"], *([x for x in names if x != "batch"] for names in self.axes[2:])]
        sizes = dict(zip("mn", emit.view(tiles[-1]).shape))
        counts = [ceil_div(sizes[axis], side) for axis, side in _SUB_TILE.items()]
        turn = self.chip.family.vector_cores_per_core
        for sub_tile in emit.range(half, counts[0] * counts[1], turn, "sub_tile"):
            spans: dict[AxisName, Window] = {
                axis: (at * side, edge_size(sizes[axis], at * side, side))
                for at, (axis, side) in zip(unravel(sub_tile, counts), _SUB_TILE.items())
            }
            *inputs, output = (
                emit.slice(tile, *(spans.get(axis, (0, 1)) for axis in names))
                for tile, names in zip(tiles, axes)
            )
            emit.insert(map_on_tiles(epilogue, axes[:-1], inputs, [output]))
