"""The cube's two products in a step, which share its buffers in L0."""

from __future__ import annotations

from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Carried
from ascend_dialect.core.elements import F32, FRACTAL_ROWS
from ascend_dialect.core.index import Index, equal, round_up
from ascend_dialect.core.layout import NZ_16X16, Layout, Order
from ascend_dialect.hardware.chips import Space
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.passes.tiling.attention.blocking import Blocking
from ascend_dialect.passes.tiling.attention.steps import Step
from ascend_dialect.passes.tiling.staging import Span, Staging, flip

_SIDE = 128
"""The most N and K of one Mmad: two such tiles fit each part of L0."""


class Products:
    def __init__(self, staging: Staging, blocking: Blocking) -> None:
        self.staging, self.emit, self.blocking = staging, staging.emit, blocking
        self.depth, self.width = blocking.op.head_sizes
        element, rows = blocking.element, blocking.rows
        self.l1 = {
            name: staging.alloc(
                f"{name}_l1", element, shape, NZ_16X16, Space.L1, blocking.l1_copies
            )
            for name, shape in blocking.l1_shapes.items()
        }
        a, b = (Layout.of(order, element) for order in (staging.chip.family.l0a_order, Order.ZN))
        self.a_l0 = staging.alloc("a_l0", element, (rows, _SIDE), a, Space.L0A)
        self.b_l0 = staging.alloc("b_l0", element, (_SIDE, _SIDE), b, Space.L0B)
        self.c_l0 = staging.alloc("c_l0", F32, (rows, _SIDE), NZ_16X16, Space.L0C)

    def load_queries_and_keys(self, step: Step) -> None:
        staging, task, heads = self.staging, step.task, self.blocking.heads
        q, columns = self._in_l1("q", step), (0, self.depth)
        with self.emit.when(step.has_keys):
            at_once = 1 if self.blocking.is_packed else self.blocking.rows
            for first, count in staging.pieces(task.queries, at_once, "query"):
                to = staging.part(q, (first * heads, count * heads), columns)
                staging.copy(to, task.matrix(task.q, (first, count), columns))
            staging.load(self.l1["k"], step.slot, staging.part(task.k, 0, 0, step.keys))

    def score(self, step: Step, to: SSAValue) -> None:
        keys = self._in_l1("k", step)
        transposed = self.emit.reinterpret(
            keys, self.staging.shape(keys)[::-1], NZ_16X16.transposed()
        )
        sizes = step.task.rows, step.width, self.depth
        self._multiply(to, self._in_l1("q", step), transposed, sizes, first_slot=0)

    def load_values(self, step: Step) -> None:
        values = self.staging.part(step.task.v, 0, 0, step.keys)
        with self.emit.when(step.has_keys):
            self.staging.load(self.l1["v"], step.slot, values)

    def load_weights(self, step: Step, source: SSAValue) -> None:
        weights = self.staging.corner(source, step.task.rows, step.width)
        with self.emit.when(step.has_keys):
            self.staging.load(self.l1["weights"], step.slot, weights)

    def weigh_values(self, step: Step, to: SSAValue) -> None:
        factors = self._in_l1("weights", step), self._in_l1("v", step)
        with self.emit.when(step.has_keys):
            self._multiply(to, *factors, (step.task.rows, self.width, step.width), first_slot=1)

    def _in_l1(self, name: str, step: Step) -> SSAValue:
        return self.emit.slot(self.l1[name], step.slot)

    def _multiply(
        self, to: SSAValue, a: SSAValue, b: SSAValue, sizes: tuple[Index, ...], first_slot: int
    ) -> None:
        staging, emit, (m, n, k) = self.staging, self.emit, sizes
        factor_slot, sum_slot = Carried("l0_slot", first_slot), Carried("c_slot", first_slot)
        for columns in staging.pieces(n, _SIDE, "column_piece", factor_slot, sum_slot):
            c = emit.slot(self.c_l0, sum_slot.value)
            for part in staging.pieces(k, _SIDE, "part", factor_slot):
                emit.instruction(
                    MmadOp,
                    c,
                    self._to_l0(self.a_l0, factor_slot, a, (0, m), part),
                    self._to_l0(self.b_l0, factor_slot, b, part, columns),
                    m=_in_fractals(m),
                    n=_in_fractals(columns[1]),
                    k=part[1],
                    init=equal(part[0], 0),
                )
                flip(factor_slot)
            staging.copy(staging.part(to, (0, m), columns), self._packed(c, m, columns[1]))
            flip(sum_slot)

    def _to_l0(self, buffer: SSAValue, slot: Carried, source: SSAValue, *spans: Span) -> SSAValue:
        l0, sizes = self.emit.slot(buffer, slot.value), (size for _, size in spans)
        self.staging.copy(self._packed(l0, *sizes), self.staging.part(source, *spans))
        return l0

    def _packed(self, buffer: SSAValue, *sizes: Index) -> SSAValue:
        """An Mmad's operands have no gaps between their fractals, whatever their sizes."""
        packed = self.emit.reinterpret(buffer, list(map(_in_fractals, sizes)))
        return self.staging.corner(packed, *sizes)


def _in_fractals(size: Index) -> Index:
    return round_up(size, FRACTAL_ROWS)
