"""A matmul across the cores: CATLASS's block scheduler, and its dequantising epilogue."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from ascend_dialect.builder.emitter import Carried, Emitter, named
from ascend_dialect.core.elements import I32
from ascend_dialect.core.index import Index, at_most, ceil_div, known
from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.instructions.sync import CrossCoreSetOp, CrossCoreWaitOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp, DequantOp
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.ops.structure.launch import OnVectorCoresOp
from ascend_dialect.passes.tiling.dequant import SUB_TILE
from ascend_dialect.passes.tiling.matmul_tiles import SMALL_M, MatmulProblem, checked_schedule
from ascend_dialect.passes.tiling.plan import (
    GridPlan,
    Sizes,
    Variant,
    edge_size,
    grid_position,
    leading_axes,
    unravel,
)

_STAGES = 2
"""Tiles of each cube core that may wait in the workspace for its vector cores."""


class MatmulPlan(GridPlan[BlockMmadOp]):
    def describe(self, shapes: Sequence[Shape]) -> None:
        a, b, c = (leading_axes(shape) for shape in (shapes[0], shapes[1], shapes[-1]))
        scales = (["n"], ["m"]) if self.op.scales else ()
        self.name_axes(shapes, [*a, "m", "k"], [*b, "k", "n"], *scales, [*c, "m", "n"])
        self.sizes = {n: self.sizes[n] for n in (*c, "m", "n", "k")}

    @property
    def kind(self) -> KernelKind:
        return KernelKind.MIX if self.op.scales else KernelKind.CUBE

    def variants(self, sizes: Sizes) -> list[Variant]:
        problem = MatmulProblem.of(self.op, [self.shape(operand, sizes) for operand in (0, 1)])
        written = self.op.schedule
        if isinstance(sizes["m"], int) or written.l1 or written.l0:
            return [self._variant(problem)]
        small = self._variant(replace(problem, m=SMALL_M))
        return [self._variant(problem), replace(small, condition=at_most(sizes["m"], SMALL_M))]

    def _variant(self, problem: MatmulProblem) -> Variant:
        schedule = checked_schedule(self.op, problem)
        assert schedule.l1 is not None
        m, n, _ = schedule.l1
        return Variant(
            {"m": m, "n": n},
            each=[axis for axis in self.sizes if axis == "batch"],
            swizzle=schedule.swizzle,
            clauses=schedule.properties(),
            workspace_bytes=_STAGES * self.cores * m * n * I32.size if self.op.scales else 0,
        )

    def emit_tasks(
        self, emit: Emitter, variant: Variant, sizes: Sizes, buffers: Sequence[SSAValue]
    ) -> None:
        if not self.op.scales:
            return super().emit_tasks(emit, variant, sizes, buffers)
        shape = _STAGES * self.cores, variant.tile["m"], variant.tile["n"]
        products = emit.reinterpret(buffers[-1], shape, element=I32, name="products")
        block, blocks = grid_position(emit)
        with _on_vector_cores(emit):
            for stage in range(_STAGES):
                emit.insert(CrossCoreSetOp(Pipe.MTE2, known(_is_free(stage))))
        counter = Carried("stage")
        tasks = emit.name(self.tasks(variant, sizes), "tasks")
        for task in emit.range(block, tasks, blocks, "task", [counter]):
            a, b, scale, per_token, d = self.tiles(emit, variant, sizes, buffers, task)
            stage, (m, n) = counter.value % _STAGES, emit.view(d).shape
            product = emit.slice(products, stage * self.cores + block, (0, m), (0, n), name="acc")
            is_full, is_free = emit.mixed(_is_full(stage)), emit.mixed(_is_free(stage))
            emit.insert(CrossCoreWaitOp(is_free))
            emit.insert(BlockMmadOp.on([a, b], [product], dict(variant.clauses or {})))
            emit.insert(CrossCoreSetOp(Pipe.FIX, is_full))
            with _on_vector_cores(emit) as half:
                emit.insert(CrossCoreWaitOp(is_full))
                self._emit_epilogue(emit, half, product, scale, per_token, d)
                emit.insert(CrossCoreSetOp(Pipe.MTE2, is_free))
            counter.value = (counter.value + 1) % _STAGES
        for stage in range(_STAGES):
            emit.insert(CrossCoreWaitOp(known(_is_free(stage))))

    def _emit_epilogue(self, emit: Emitter, half: Index, *tiles: SSAValue) -> None:
        """The vector cores take the sub-tiles in turn."""
        product, scale, per_token, d = tiles
        shape = emit.view(d).shape
        counts = [ceil_div(size, side) for size, side in zip(shape, SUB_TILE)]
        turn = self.chip.family.vector_cores_per_core
        for sub_tile in emit.range(half, counts[0] * counts[1], turn, "sub_tile"):
            rows, columns = (
                (at * side, edge_size(size, at * side, side))
                for at, side, size in zip(unravel(sub_tile, counts), SUB_TILE, shape)
            )
            inputs = emit.slice(product, rows, columns), emit.slice(scale, columns)
            output = emit.slice(d, rows, columns)
            emit.insert(DequantOp.on([*inputs, emit.slice(per_token, rows)], [output]))


def _is_full(stage: Index) -> Index:
    return 2 * stage


def _is_free(stage: Index) -> Index:
    return 2 * stage + 1


@contextmanager
def _on_vector_cores(emit: Emitter) -> Generator[Index]:
    body = emit.insert(OnVectorCoresOp()).body.block
    with emit.at(InsertPoint.at_end(body)):
        yield emit.trace(named(body.args[0], "half"))
