"""A matmul whose weights are widened on the way: CATLASS's BlockMmad with a prologue.

The ring runs from the vector cores to the cube. They widen one slice of K into a slot, and the cube
loads that to L1 in place of a slice of B. A slot of the ring always goes to the same slot in L1.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.core.index import Index, product
from ascend_dialect.errors import CompileError
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, static_bytes
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.widening import WideningMmadOp
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.ops.structure.launch import BlockIdxOp
from ascend_dialect.passes.tiling.block_mmad import BlockMmad, Operand
from ascend_dialect.passes.tiling.cube_epilogue import CubeEpilogue
from ascend_dialect.passes.tiling.matmul_variants import Schedules
from ascend_dialect.passes.tiling.plan import PING_PONG, GridPlan, Sizes, Variant, grid_position
from ascend_dialect.passes.tiling.ring import TO_CUBE, Ring, RingLayout
from ascend_dialect.passes.tiling.staging import Span, Staging
from ascend_dialect.passes.tiling.widener import Widener


def _ring_layout(op: WideningMmadOp, schedule: MatmulClauses) -> RingLayout:
    assert schedule.l1 is not None
    (_, n, k), (a, weights) = schedule.l1, op.factors
    cores, order = chip_of(op).cores, layout_of(weights)
    return RingLayout(element_of(a), (k, n), cores, PING_PONG, flow=TO_CUBE, order=order)


class WideningPlan(GridPlan[WideningMmadOp]):
    KIND: ClassVar = KernelKind.MIX

    def describe(self, shapes: Sequence[Shape]) -> None:
        op = self.op
        a, weights = op.factor_shapes(shapes)
        table = ["n"] if op.group is None else ["groups", "n"]
        tables, result = shapes[2:-1], (product(shapes[-1][:-1]), shapes[-1][-1])
        axes = ["m", "k"], ["k", "n"], *[table] * len(tables), ["m", "n"]
        self.name_axes([a, weights, *tables, result], *axes)
        self._schedules = Schedules(op)

    def shape(self, operand: int, sizes: Sizes) -> Shape:
        """W is seen as its bytes."""
        shape = super().shape(operand, sizes)
        return tuple(x // n for x, n in zip(shape, self.op.packing)) if operand == 1 else shape

    def variants(self, sizes: Sizes) -> list[Variant]:
        schedules = self._schedules.by_key([self.shape(operand, sizes) for operand in (0, 1)])
        return [self._variant(condition, schedule) for condition, schedule in schedules]

    def _variant(self, condition: Index, schedule: MatmulClauses) -> Variant:
        written = self.op.schedule.properties()
        weights = {name: x for name, x in self.op.clauses.items() if name not in written}
        assert schedule.l1 is not None
        return Variant(
            dict(zip("mn", schedule.l1)),
            swizzle=schedule.swizzle,
            clauses=weights | schedule.properties(),
            condition=condition,
            workspace_bytes=_ring_layout(self.op, schedule).byte_count,
        )

    def emit_tasks(
        self, emit: Emitter, variant: Variant, sizes: Sizes, buffers: Sequence[SSAValue]
    ) -> None:
        a, weights, *tables, c, workspace = buffers
        block, blocks = grid_position(emit)
        tasks = emit.name(self.tasks(variant, sizes), "tasks")
        for task in emit.range(block, tasks, blocks, "task"):
            windows = self.windows(emit, variant, sizes, task)
            rows, columns, per_byte = windows["m"], windows["n"], self.op.packing[1]
            assert isinstance(columns, tuple)
            stored = columns[0] // per_byte, columns[1] // per_byte
            inputs = [
                emit.slice(a, rows, (0, sizes["k"]), name="a_tile"),
                _columns(emit, weights, stored),
                *(_columns(emit, table, columns) for table in tables),
            ]
            outputs = [emit.slice(c, rows, columns, name="c_tile"), workspace]
            emit.insert(self.op.on(inputs, outputs, variant.clauses))


def _columns(emit: Emitter, buffer: SSAValue, columns: Span) -> SSAValue:
    whole = [(0, size) for size in emit.view(buffer).shape[:-1]]
    return emit.slice(buffer, *whole, columns, name=f"{buffer.name_hint}_tile")


def expand(staging: Staging, op: WideningMmadOp) -> None:
    if len(shape_of(op.output)) != 2:
        raise CompileError("in a kernel, A must be a matrix", op)
    _WideningMmad(staging, op).emit_all()


class _WideningMmad(BlockMmad):
    def __init__(self, staging: Staging, op: WideningMmadOp) -> None:
        super().__init__(staging, op, CubeEpilogue())
        layout, emit = _ring_layout(op, self.schedule), self.emit
        if len(op.outputs) < 2 or (static_bytes(op.outputs[1]) or 0) < layout.byte_count:
            needed = f"a workspace of {layout.byte_count} bytes"
            raise CompileError(f"in a kernel, this op needs {needed} as a second buffer", op)
        self.widener = Widener(staging, op, self.k1, self.n1)
        self.columns: Span = 0, 0
        """Those of the tile that is being emitted."""
        self.outermost = staging.task_loop or op
        with emit.at(InsertPoint.before(self.outermost)):
            self.core = emit.trace(emit.value(BlockIdxOp(), "core"))
            self.ring = Ring(emit, layout, op.outputs[1], "widened")
            self.ring.open()

    def emit_tiles(self) -> None:
        staging, counters = self.staging, (self.l1_slot, self.l0_slot)
        (a, weights), c = self.op.factors, self.op.output
        m, n = staging.shape(c)
        for rows in staging.pieces(m, self.m1, "row_piece", *counters):
            for columns in staging.pieces(n, self.n1, "column_piece", *counters):
                self.columns, tiles = columns, (staging.part(a, rows), weights)
                self.load_first(tiles, self.l1_slot.value)
                self.multiply(*tiles, staging.part(c, rows, columns), preloads=False)
        with self.emit.at(InsertPoint.after(self.outermost)):
            self.ring.close()

    def load_slice(self, operand: Operand, tile: SSAValue, span: Span, slot: Index) -> None:
        if operand is self.a:
            return super().load_slice(operand, tile, span, slot)
        ring = self.ring
        ring.counter.value = slot
        widened = ring.tile(self.core, span[1], self.columns[1], name="widened_tile")
        with ring.filling() as half:
            self.widener.widen(widened, span, self.columns, half)
        with ring.emptying():
            self.staging.load(operand.l1, slot, widened)
